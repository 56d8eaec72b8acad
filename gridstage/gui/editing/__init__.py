"""Holds, checks and changes a scenario while it is edited. Nothing in this folder knows of the page."""
