"""Runs the variants of a scenario many times on shared seeds, and says what can be concluded from them."""
