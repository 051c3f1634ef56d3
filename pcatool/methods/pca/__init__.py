"""Principal component analysis: the fit, its result, its scores, and imputation by it."""
