"""The information service."""
