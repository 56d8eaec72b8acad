"""Compute elements and their queue policies."""
