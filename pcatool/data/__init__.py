"""Rows in blocks, their columns, and the stores that replay them."""
