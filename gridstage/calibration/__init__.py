"""Scores a scenario against observed times, and fits its settings to them."""
