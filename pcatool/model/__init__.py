"""The frozen result of a linear method, and its file."""
