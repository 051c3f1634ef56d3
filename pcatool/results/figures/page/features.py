"""The features that the page holds: to colour by, to compare a selection on, and to search."""

from __future__ import annotations

from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import printable
from pcatool.methods.embedding.pcoa import METRIC, PCOA
from pcatool.results.figures.chart import in_turns
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.points import Wanted

# With these, a page of the most rows and very many features weighs about 9 MB.
_HELD_CELLS, _HELD_FEATURES, _ROWS_AND_NAMES = 1_200_000, 3000, 30_000
_COLOURING_CELLS, _COLOURING_FEATURES = 240_000, 200
_SHADES, _MOST_SHADES, _SHADES_TO_A_DEVIATION = 32, 250, 4


def held_features(data: FigureData) -> list[int]:
    """Those whose rounded values it holds: all, unless the page would grow too heavy."""
    are_distances = data.fit.method.name == PCOA.name and not data.fit.prepared.given[METRIC]
    if "rows" in data.lacks or are_distances:
        return []
    return _strongest(data, min(_HELD_CELLS // _drawn(data), _HELD_FEATURES))


def colouring_features(data: FigureData) -> list[int]:
    """Those in the list of colours. A search reaches the other held ones."""
    most = min(_COLOURING_CELLS // _drawn(data), _COLOURING_FEATURES)
    return _strongest(data, most) if data.more_features else []


def _drawn(data: FigureData) -> int:
    return min(data.fit.prepared.rows, Wanted.most_rows) if "rows" not in data.lacks else 1


def _strongest(data: FigureData, count: int) -> list[int]:
    if count >= len(data.columns.features):
        return list(range(len(data.columns.features)))
    if "model" in data.lacks:
        return in_turns([data.fit.prepared.scaling.prepared_spread], count)
    # A feature in small units has small loadings, but may still mark a cluster.
    pairs = zip(data.loadings, data.correlations, strict=True)
    return in_turns([abs(measure) for pair in pairs for measure in pair], count)


def features_record(data: FigureData, has_profile: bool) -> dict[str, Any]:
    """`named` are the positions of those that a search finds, and `held` of those with values."""
    held = [] if "rows" in data.lacks else sorted({*data.more_features, *data.chosen_features})
    count, has_model = len(data.columns.features), "model" not in data.lacks
    most = count if has_profile else _ROWS_AND_NAMES - _drawn(data)
    named = np.union1d(_strongest(data, most) if has_model else [], held).astype(int)
    shown, own = data.shown_features, data.columns.features
    record = {
        "count": count,
        "named": named,
        "names": [printable(shown[at]) for at in named.tolist()],
        # A survey's items are shown by their labels, but are known by their names too.
        "own_names": [] if shown is own else [printable(own[at]) for at in named.tolist()],
        "loadings": [
            axis[named] if len(named) < count else axis
            for axis in (has_model and data.loadings) or ()
        ],
        "held": held,
        "is_prepared": data.is_changed,
    }
    if held:
        record |= _shades(np.array([data.points.features[at].cells for at in held]))
    return record


def _shades(values: Array) -> dict[str, Array]:
    """Each row of `values` as least + step × shade, so that the page does not pass on the table.

    A few far values would leave all the others in one shade, so a long tail gets more shades.
    """
    least, span = values.min(axis=1), np.ptp(values, axis=1)
    shares = (values - least[:, None]) / np.where(span > 0, span, 1)[:, None]
    steps = span * np.clip(
        shares.std(axis=1) / _SHADES_TO_A_DEVIATION, 1 / _MOST_SHADES, 1 / _SHADES
    )
    # Whole numbers stay whole, or the means of answers and counts would be biased.
    steps = np.where((values == values.round()).all(axis=1), np.ceil(steps), steps)
    shades = ((values - least[:, None]) / np.where(steps > 0, steps, 1)[:, None]).round()
    return {
        "least": least.tolist(),
        "steps": steps.tolist(),
        "shades": shades.astype(np.uint8).ravel(),
    }
