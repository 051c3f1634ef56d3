"""Whether groups of rows differ in their centres or their spreads, by permutation tests."""
