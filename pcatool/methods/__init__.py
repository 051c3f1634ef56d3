"""The reductions, and the questions that follow them. Nothing here knows of files."""
