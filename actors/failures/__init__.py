"""Failures, their detection, and recovery from them."""
