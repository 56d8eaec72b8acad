"""Where jobs enter the grid, and who keeps track of them."""
