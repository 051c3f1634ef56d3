"""Which columns are features and which are labels, and finding them in another input."""
