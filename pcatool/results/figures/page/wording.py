"""What the page says of each method, of each figure and of the tables' terms."""

from __future__ import annotations

from typing import NamedTuple

from pcatool.methods.base import Fit
from pcatool.methods.embedding.pcoa import METRIC

TERMS = {
    "cumulative": "the running total of the ratios, which are shares of the whole.",
    "k": "the number of components that a rule would keep. A + means at least so many.",
    "kaiser": "keeps the components that hold more variance than the average one.",
    "broken-stick": "keeps those that hold more than they would if the variance were split at "
    "random.",
    "communality": "the share of a feature's variance that the kept components or factors explain.",
    "uniqueness": "the share of a feature's variance that they leave unexplained.",
    "KMO": "how far the correlations are shared among many features, not only by pairs.",
    "Bartlett": "tests whether the features are correlated at all; a small p says that they are.",
    "mass": "a column's share of the table's total.",
    "quality": "the share of a column's inertia that the kept axes show.",
    "congruence": "how alike a component's loadings stay over the resamples; 1 is the same.",
    "adjusted_ratio": "Greenacre's share, which leaves out each category's tie with itself.",
    "p_value": "how often chance alone would give a relation this strong.",
}

# By kind of figure.
_NOTES = {
    "scores": "Each point is a row, and rows that lie close are alike on these components. An "
    "axis gives its component's share of the variance.",
    "biplot": "A feature is high in the rows that lie in the direction of its arrow.",
    "loadings": "A loading says how much a feature rises with a component, in the feature's "
    "units after any scaling.",
    "circle": "An arrow's tip is at the feature's correlations with the two components. The "
    "nearer it is to the rim, the better they show it.",
    "scree": "Components to the right of the bend, where the bars level off, are mostly noise.",
    "outliers": "T² is high for a row that follows the usual pattern but goes too far. Q is high "
    "for a row that breaks the pattern.",
    "contributions": "A feature's contribution is its share of a row's T² or Q, whichever is "
    "higher against its limit. It says where to look, and is not always the cause.",
}


class Wording(NamedTuple):
    lead: str  # what the method shows, and how to judge it
    notes: dict[str, str] = {}  # noqa: RUF012
    headings: dict[str, str] = {}  # noqa: RUF012


_OF_MAPS = {"Scores": "Map", "Variance": "Eigenvalues and fit"}
_LEVELLING = "Dimensions to the right of the bend, where the bars level off, add little to the map."
_WORDINGS = {
    "pca": Wording(
        "Principal components are the directions in which the rows differ most. Judge a picture by "
        "the share of the variance on its axes: the less it is, the more the picture hides."
    ),
    "factor": Wording(
        "Factor analysis explains the features' correlations by a few common factors. A good "
        "solution has each feature load above about 0.3 on one factor and little on the others, "
        "and three or more features to a factor.",
        {
            "scores": "Each point is a row, at its estimated factor scores.",
            "loadings": "A loading says how much a standardised feature rises with a factor.",
            "circle": "An arrow's tip is at the feature's correlations with the two factors.",
            "scree": "The factors are counted from these eigenvalues.",
        },
    ),
    "ica": Wording(
        "Independent component analysis separates mixed signals into sources that are as "
        "independent as it can make them. Judge each source by its shape: one that looks like "
        "Gaussian noise is not identified, and the signs and the order mean nothing.",
        {
            "series": "Each line is one source, along the rows.",
            "scores": "Each point is a row. Independent sources fill a box or a cross that lies "
            "along the axes.",
            "loadings": "A loading says how strongly a source is mixed into a feature.",
            "scree": "A bar is the variance that a source adds to the features. A small source "
            "can be the one that matters.",
        },
        {"Scores": "Sources", "Loadings": "Mixing"},
    ),
    "isomap": Wording(
        "Isomap unrolls a curved surface: its map keeps the distances along chains of neighbouring "
        "rows. Judge it by the residual variance, which is 0 for a perfect map, and by whether "
        "another --neighbors gives the same shape.",
        {
            "scores": "Each point is a row. Distances stand for paths through neighbours, and the "
            "axes have no meaning of their own.",
            "scree": _LEVELLING,
        },
        _OF_MAPS,
    ),
    "pcoa": Wording(
        "Principal coordinates place the rows so that the distances between the points come as "
        "near as they can to {distances}. Judge the map by the eigenvalues' shares, and by the "
        "residual variance, which is 0 for a perfect map.",
        {
            "scores": "Each point is a row, and rows that lie close have a small distance. An axis "
            "gives its eigenvalue's share of their sum.",
            "scree": _LEVELLING,
        },
        _OF_MAPS,
    ),
    "ca": Wording(
        "Correspondence analysis shows how rows and columns depart from independence. Judge the "
        "map by the share of the inertia on its axes; points near the centre are either average or "
        "badly shown.",
        {
            "map": "Rows that lie close have like profiles, and so have columns. A row goes with "
            "the columns in its direction from the centre, but the distance from a row to a column "
            "means nothing.",
            "scores": "Each point is a row, and rows that lie close have like profiles.",
            "loadings": "A bar is a column's principal coordinate.",
            "scree": "An axis's eigenvalue is its inertia.",
        },
        {"Scores": "Map", "Variance": "Inertia", "Loadings": "Columns"},
    ),
}
_OF_ROTATION = (
    "Rotated components span the same space as the principal ones, turned so that each has a few "
    "strong features. Judge them by whether each feature loads on one alone, and by the share of "
    "the variance that they retain."
)
# By the topic that a command opens on.
_OF_TOPICS = {
    "Outliers": "Each row is tested against the principal components: by T² within them, and by Q "
    "beyond them. Judge a flag by how far the row is past its limit, as chance alone flags a few.",
    "Associations": "This relates the principal components to labels that took no part in the fit. "
    "Judge a relation by its strength (r or R2) as well as its p-value.",
    "Ranks": "The composite adds up a row's standardised components, each weighted by its "
    "variance. A component's sign is arbitrary, so check below what rank 1 is high in.",
}


def wording_of(fit: Fit, first_topic: str) -> Wording:
    wording, metric = _WORDINGS[fit.method.name], fit.prepared.given[METRIC]
    distances = f"their {metric} distances" if metric else "the distances in the table"
    is_rotated = fit.method.prefix == "RC"
    lead = _OF_ROTATION if is_rotated else wording.lead.format(distances=distances)
    return wording._replace(lead=_OF_TOPICS.get(first_topic, lead), notes=_NOTES | wording.notes)
