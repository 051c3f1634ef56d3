"""Correlations that are not the rows' own Gram matrix: pairwise, Spearman's and polychoric ones."""
