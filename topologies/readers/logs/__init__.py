"""The logs of real systems, each read into the same kind of record."""
