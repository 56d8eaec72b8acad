"""The replica catalog and the information service."""
