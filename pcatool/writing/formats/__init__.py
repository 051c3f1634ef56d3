"""One module a table format, each with an `encoding` function."""
