"""NumPy's and SciPy's arrays, in files and in memory."""
