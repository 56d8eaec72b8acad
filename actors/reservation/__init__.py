"""Advance reservation, and the services that schedule jobs and data with it."""
