"""Reads and writes scenario files as documents: trees of plain values that remember their lines."""
