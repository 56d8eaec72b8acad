"""Scenario files as trees of plain values that remember their lines."""
