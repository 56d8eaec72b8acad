"""Storage elements and their eviction policies."""
