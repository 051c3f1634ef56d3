"""How consistently each factor's items measure it, as a scale that adds them up.

Cronbach's (1951) α = m / (m - 1) (1 - trace C / Σ C), for the covariances C of m items in their own
units. McDonald's (1999) ω = (Σ|l|)² / ((Σ|l|)² + Σ(1 - l²)), for the loadings l of one factor.

Tests: tests/methods/factor/test_write_up.py.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.base import Section
from pcatool.methods.factor.one_factor import one_factor
from pcatool.methods.interpret.adequacy import Correlations
from pcatool.model.linear import LinearModel

SALIENT = 0.3  # a smaller loading is by custom not read


def reliability(model: LinearModel, correlations: Correlations) -> dict[str, dict[str, Any]]:
    """For each component, its `items`, those that are `reversed`, `alpha` and `omega`.

    Alpha needs two items and omega three; they are None otherwise.
    """
    pattern = model.standardised(model.loadings())[correlations.active]
    sizes, found = abs(pattern), {}
    names = np.array(model.recipe.columns_out.written_features, object)[correlations.active]
    for at, name in enumerate(model.names):
        is_item = (sizes.argmax(axis=1) == at) & (sizes[:, at] >= SALIENT)
        items, count = np.ix_(is_item, is_item), int(is_item.sum())
        # Only the ratios of the units count, and their squares might overflow.
        units = correlations.units[is_item] / correlations.units[is_item].max(initial=0)
        keys = np.sign(pattern[is_item, at]) * units
        found[name] = {
            "items": names[is_item].tolist(),
            "reversed": names[is_item & (pattern[:, at] < 0)].tolist(),
            "alpha": _alpha(correlations.covariances[items], keys) if count > 1 else None,
            "omega": _omega(correlations.matrix[items]) if count > 2 else None,
        }
    return found


def _alpha(covariances: Array, keys: Array) -> float | None:
    """α of the items, each multiplied by its key: its unit, negative if it is reversed."""
    total, count = float(keys @ covariances @ keys), len(keys)
    own = float(keys**2 @ covariances.diagonal())
    return count / (count - 1) * (1 - own / total) if total > 0 else None


def _omega(correlations: Array) -> float:
    loadings = one_factor(correlations[None])[0]
    common = abs(loadings).sum() ** 2
    return float(common / (common + (1 - loadings**2).sum()))


def reliability_section(
    scales: Mapping[str, Mapping[str, Any]], shown: Mapping[str, str] | None = None
) -> Section:
    """It lists the items if `shown` has their names for people to read."""
    header, rows = ["scale", "items", "reversed", "alpha", "omega", *["names"] * bool(shown)], []
    for name, scale in scales.items():
        items, turned = scale["items"], scale["reversed"]
        measures = ["" if scale[key] is None else scale[key] for key in ("alpha", "omega")]
        rows.append([name, len(items), len(turned), *measures])
        if shown:
            rows[-1].append("; ".join(shown[item] + " (R)" * (item in turned) for item in items))
    remark = (
        f"An item goes where it loads most, by {SALIENT} or more, and is reversed if that is "
        "negative. A scale should reach 0.7."
    )
    return Section("Reliability", header, rows, ("d", "d", ".3f"), [remark], "Loadings")
