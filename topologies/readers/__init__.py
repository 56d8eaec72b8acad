"""Readers for the formats of other tools."""
