"""The hardware and its routes, which are fixed before a run."""
