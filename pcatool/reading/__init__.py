"""A path or stream in; names, labels and blocks of numbers out. Nothing here knows of PCA."""
