"""The services that admit jobs and transfers by advance reservation."""
