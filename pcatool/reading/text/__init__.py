"""The layout of delimited text: its delimiter, header, remarks and summaries."""
