"""Single cells and genotypes."""
