"""Rows in blocks, under a heading, and the stores that replay them."""
