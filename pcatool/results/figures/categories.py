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
    """They went in as labels, and came out as features."""
    before, after, found = recipe.heading_in, recipe.heading_out, []
    for title in (label for label in before.labels if label not in after.labels):
        start = f"{title}="
        features = [at for at, name in enumerate(after.features) if name.startswith(start)]
        levels = [after.features[feature].removeprefix(start) for feature in features]
        if features:
            found.append(Category(title, features, levels, recipe.scaling.center[features]))
    return found
