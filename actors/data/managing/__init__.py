"""What the grid's replica catalog does beyond listing copies: protecting them, and following rules."""
