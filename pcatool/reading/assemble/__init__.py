"""Making one table of the inputs: stacking, transposing, and counting their lines."""
