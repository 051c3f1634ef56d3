"""Columns that were analysed as categories, whose levels are features named column=level."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array, Values, to_dense
from pcatool.preparing.recipe import Recipe


class Category(NamedTuple):
    title: str
    features: list[int]
    levels: list[str]
    centres: Array  # of its features; only a row that has the level lies above one

    def codes(self, values: Values) -> Array:
        """Each row's level, or -1 for one that the fit did not see."""
        excess = to_dense(values[:, self.features]) - self.centres
        return np.where(excess.max(axis=1) > 1e-9, excess.argmax(axis=1), -1)

    def texts(self, codes: Array) -> list[str]:
        return [self.levels[code] if code >= 0 else "" for code in codes.astype(int).tolist()]


def categories_of(recipe: Recipe) -> list[Category]:
    """They went in as labels, and came out as the last features."""
    stop, found = len(recipe.scaling.center), list[Category]()
    for title, _, levels in reversed(recipe.categories):
        features = list(range(stop - len(levels), stop))
        names = [level or "NA" for level in levels]
        found.insert(0, Category(title, features, names, recipe.scaling.center[features]))
        stop -= len(levels)
    return found
