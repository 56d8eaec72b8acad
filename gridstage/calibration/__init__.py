"""Scoring a scenario against observed times, and fitting its settings to them."""
