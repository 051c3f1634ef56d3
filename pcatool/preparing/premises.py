"""Premises about what the cells are: counts, abundances, or amounts and not a survey's codes.

Tests: tests/preparing/test_premises.py.
"""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import compress, groupby

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import MEASURE, Columns
from pcatool.errors import listed, quoted
from pcatool.preparing.step import CellPremise, FilePremise, Preparation
from pcatool.reading.columns.selection import ColumnOptions

_MOST_CODES = 200  # a variable with more values is no scale of answers
AXIS_POINT = re.compile(r"(\D*?)(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(\D*|\D*-1\)?)")  # X900, 9 nm
_POINTS_PER_STRAY = 20


def counts(option: str) -> FilePremise:
    """For `file_premises`: the cells are counts, and not their logarithms."""

    def premise(columns: Columns) -> str | None:
        notation = columns.notation
        if notation.log_base is None:
            return None
        remedy = "No layer of it holds counts: leave out the normalising and the logarithm."
        if layers := notation.count_layers:
            others = f" (or {listed(layers[1:])})" if layers[1:] else ""
            remedy = (
                f"Give --layer {listed(layers[:1])}{others}, which holds counts; or leave out the "
                "normalising and the logarithm."
            )
        return (
            f"{option} needs counts, but the file says that it is logged already, and its cells "
            f"are not whole.\n{remedy}"
        )

    return premise


def no_negative_cells(option: str) -> CellPremise:
    """For `cell_premises`. A method calls its `check` on the blocks that it reads anyway."""
    return CellPremise(
        f"{option} needs counts or abundances of 0 or more",
        lambda cells: cells < 0,
        "Give the table as it was before any logarithm or centring, or drop the column with -x.",
    )


def is_one_spectrum(state: Preparation) -> str | None:
    """That no property, such as a concentration, stands among the points of an axis."""
    names = state.table.columns.features
    forms = [(match := AXIS_POINT.fullmatch(name.strip())) and match.group(1, 3) for name in names]
    if not forms or state.given.gather(ColumnOptions).columns:
        return None
    (form, points), *_ = Counter(forms).most_common(1)
    strays = [name for name, own in zip(names, forms, strict=True) if own != form]
    if form is None or not 0 < _POINTS_PER_STRAY * len(strays) <= points:
        return None
    return (
        f"{listed(strays)}: not a point of the spectrum's axis, but it would change every row's "
        "other cells.\nMake it a label with -l; or, if it is a point, confirm the features with -c."
    )


def codes_are_amounts(state: Preparation) -> str | None:
    """That a survey's codes are amounts, which a 9 for "no answer" on a scale of 1 to 5 is not.

    With -c the user has said that they are, so such a code only gets a warning.
    """
    columns, is_confirmed = state.table.columns, state.given.gather(ColumnOptions).columns
    is_nominal = [measure == "nominal" for measure in columns.annotations.get(MEASURE, ())]
    # SPSS declares any variable of few values nominal, so that counts only for a minority.
    if 0 < 2 * sum(is_nominal) < len(is_nominal) and not is_confirmed:
        state.job.warn(
            f"{listed(list(compress(columns.features, is_nominal)))}: declared nominal, but the "
            "codes are analysed as amounts; carry it with -l, or analyse it with --categorical"
        )
    if not (strays := _stray_codes(state)):
        return None
    name, (code, *_) = next(iter(strays.items()))
    others = f", as in {listed(list(strays)[1:], 3)}" if len(strays) > 1 else ""
    problem = (
        f"in {quoted(name)}, the code {code} ({quoted(columns.shown_level(name, str(code)))}) lies "
        f"beyond the scale of the other answers{others}"
    )
    marks = " ".join(f"--na={code}" for code in sorted(set().union(*strays.values())))
    if is_confirmed:
        state.job.warn(f"{problem}; if it is no answer, give {marks}")
        return None
    return (
        f"{problem}.\nIf it is no answer, give {marks} and a --missing; if it is an amount, "
        "confirm the features with -c."
    )


def _stray_codes(state: Preparation) -> dict[str, list[int]]:
    """By feature, the labelled codes that occur outside its scale."""
    columns, suspects = state.table.columns, {}
    for at, name in enumerate(columns.features if columns.value_labels else ()):
        texts = columns.value_labels.get(name, ())
        codes = {int(text) for text in texts if text.removeprefix("-").isdecimal()}
        low, high = state.moments.low[at], state.moments.high[at]
        # The extremes spare most surveys the pass: they show which codes can occur at all.
        if len(codes) > 2 and len(consecutive_runs(x for x in codes if low <= x <= high)) > 1:
            suspects[at] = codes
    if not suspects:
        return {}

    def tally(block: Block) -> list[Counter[float]]:
        found = (np.unique(cells[~np.isnan(cells)], return_counts=True) for cells in block.dense.T)
        return [
            Counter(dict(zip(x[:_MOST_CODES].tolist(), n.tolist(), strict=False))) for x, n in found
        ]

    store = state.table.store.unlabelled().with_columns(np.array(list(suspects)))
    tallies = store.fold(tally, lambda a, b: list(map(operator.add, a, b)))
    strays = map(_beyond_scale, suspects.values(), tallies)
    return {columns.features[at]: own for at, own in zip(suspects, strays, strict=True) if own}


def _beyond_scale(codes: Collection[int], tally: Counter[float]) -> list[int]:
    """The labelled codes outside the scale, which is the run of whole numbers with most answers.

    Only the scale's ends need labels.
    """
    runs = consecutive_runs({*codes, *(int(value) for value in tally if value % 1 == 0)})
    scale = max(runs, key=lambda run: (len(run) > 1, sum(tally[code] for code in run)))
    outside = [value for value in tally if not scale[0] <= value <= scale[-1]]
    # Such as -2, -1, 1, 2: a scale without its middle.
    is_half = any(len(run) == len(scale) == abs(run[0] - scale[0]) - 1 for run in runs)
    if len(scale) < 2 or is_half or any(x not in codes for x in (scale[0], scale[-1], *outside)):
        return []
    return sorted(map(int, outside))


def consecutive_runs(numbers: Iterable[int]) -> list[list[int]]:
    """Such as [1, 2, 3] and [9], from 9, 1, 2 and 3."""
    groups = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in groups]
