"""Bytes to lines, lines to cells, cells to numbers."""
