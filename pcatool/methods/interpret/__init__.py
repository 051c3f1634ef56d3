"""What the components mean: loadings, rotation, sampling adequacy and associations."""
