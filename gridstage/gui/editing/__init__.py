"""A scenario as it is being edited. Nothing in this folder knows of the page."""
