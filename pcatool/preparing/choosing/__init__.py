"""Choosing rows and features, before every step."""
