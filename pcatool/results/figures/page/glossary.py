"""What the page's terms and figures mean, for a reader who did not run the analysis."""

TERMS = {
    "cumulative": "the running total of the ratios, which are shares of all the variance.",
    "k": "the number of components that a rule would keep. A + means at least so many.",
    "kaiser": "keeps the components that hold more variance than the average one.",
    "broken-stick": "keeps those that hold more than they would if the variance were split at "
    "random.",
    "communality": "the share of a feature's variance that the kept components or factors explain.",
    "uniqueness": "the share of a feature's variance that they leave unexplained.",
    "KMO": "how far the correlations are shared among many features, not only by pairs.",
    "Bartlett": "tests whether the features are correlated at all; a small p says that they are.",
    "p_value": "how often chance alone would give a relation this strong.",
}

# By kind of figure.
OF_FIGURES = {
    "scores": "Each point is a row, and rows that lie close are alike on these components. An "
    "axis gives its component's share of the variance.",
    "biplot": "A feature is high in the rows that lie in the direction of its arrow.",
    "loadings": "A loading says how much a feature rises with a component, in the feature's "
    "units after any scaling.",
    "circle": "An arrow's tip is at the feature's correlations with the two components. The "
    "nearer it is to the circle, the better they show it.",
    "outliers": "T² is high for a row that follows the usual pattern but goes too far. Q is high "
    "for a row that breaks the pattern.",
}
