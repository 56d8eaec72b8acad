"""The resource broker and its policies."""
