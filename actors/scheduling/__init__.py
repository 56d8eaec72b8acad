"""Deciding where jobs and tasks run."""
