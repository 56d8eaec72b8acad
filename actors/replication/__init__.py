"""Copying files ahead of the jobs that will want them."""
