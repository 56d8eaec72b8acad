"""Planning workflows, and seeing them through."""
