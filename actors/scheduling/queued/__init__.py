"""The resource broker, which sends jobs to queues, and its policies."""
