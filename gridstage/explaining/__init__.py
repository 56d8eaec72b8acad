"""Tells one job's story, from the records of a run and from its tokens."""

from gridstage.explaining.story import Story, explain

__all__ = ["Story", "explain"]
