"""The filter of Savitzky and Golay (1964), as SciPy's savgol_filter with mode="interp".

Each cell becomes the value, or a derivative, of the least-squares polynomial through the window
around it. Derivatives are per column. Where the features' names are an axis with a cut in it, each
stretch is filtered by itself.

Tests: tests/preparing/test_steps.py, tests/preparing/test_premises.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.errors import counted, listed, quoted
from pcatool.options import Option, require
from pcatool.preparing.premises import AXIS_POINT, is_one_spectrum
from pcatool.preparing.step import Preparation, Step

_PANEL = 64  # columns that one product with the band of weights gives
_CUT = 3  # a step of the axis that is so many times both its neighbours


def _parse(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) not in (2, 3) or not all(part.isdecimal() for part in parts):
        raise ValueError("a window, an order and a derivative, such as 15,2,1")
    window, order, derivative = map(int, [*parts, "0"][:3])
    require(window % 2, f"--savgol needs an odd window, which has a middle; try {window + 1}")
    require(order < window, "--savgol needs an order below the window")
    require(derivative <= order, "--savgol needs a derivative no higher than the order")
    return [window, order, derivative]


SAVGOL = Option(
    "--savgol",
    "W,O,D",
    "Savitzky-Golay filter along each row: window, order and derivative.",
    parse=_parse,
)


def _cuts(names: Sequence[str]) -> list[int]:
    """The features that start a new stretch, if the names are the points of an axis."""
    found = [match for name in names if (match := AXIS_POINT.fullmatch(name.strip()))]
    if len(found) < len(names) or len(names) < 4 or len({m.group(1, 3) for m in found}) > 1:
        return []
    steps = np.diff([float(match[2].replace(",", ".")) for match in found])
    # Points that are rounded until they repeat show no true steps.
    if max(np.mean(steps > 0), np.mean(steps < 0)) < 0.9 or not steps.all():
        return []
    sizes = np.pad(abs(steps), 1, constant_values=np.inf)
    return list(
        (np.flatnonzero(sizes[1:-1] > _CUT * np.maximum(sizes[:-2], sizes[2:])) + 1).tolist()
    )


def _window_fits(state: Preparation) -> str | None:
    names = state.table.columns.features
    window, width = state.given[SAVGOL][0], len(names)
    if window > width:
        return (
            f"--savgol's window of {window:,} is wider than the rows, which have "
            f"{counted(width, 'feature')}.\nGive a window of {width - 1 | 1:,} or less."
        )
    start, stop = min(pairwise([0, *_cuts(names), width]), key=lambda ends: ends[1] - ends[0])
    if window > stop - start:
        smaller = (
            f"Give a window of {stop - start - 1 | 1}, or drop" if stop > start + 2 else "Drop"
        )
        return (
            f"the axis has cuts, and its stretch from {quoted(names[start])} to "
            f"{quoted(names[stop - 1])} is shorter than --savgol's window of {window:,}.\n"
            f"{smaller} that stretch with -x."
        )
    return None


class SavitzkyGolay(Step):
    name = "savgol"
    options = (SAVGOL,)
    makes_dense = is_costly = True
    gap_spoils = "neighbours"
    premises = (is_one_spectrum, _window_fits)

    window: int
    order: int
    derivative: int
    cuts: Sequence[int] = ()  # the features that start a new stretch

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        names, (window, order, derivative) = state.table.columns.features, state.given[SAVGOL]
        if cuts := _cuts(names):
            state.job.note(
                f"the axis jumps before {listed([names[at] for at in cuts])}, so --savgol filters "
                f"each of its {len(cuts) + 1} stretches by itself"
            )
        return state.then(cls(window, order, derivative, cuts))

    def reach(self) -> int:
        return self.window - 1

    @property
    def description(self) -> str:
        return (
            f"the Savitzky-Golay filter (window {self.window}, order {self.order}, "
            f"derivative {self.derivative})"
        )

    def fits(self, columns: Columns) -> bool:
        is_valid = 0 <= self.derivative <= self.order < self.window and self.window % 2 == 1
        shortest = np.diff([0, *self.cuts, len(columns.features)]).min()
        return is_valid and self.window <= int(shortest)

    def can_undo(self, has_input: bool) -> bool:
        return False

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        """From a window to its polynomial's m coefficients, (w, m), and from those back, (m, w).

        Legendre's polynomials keep the least squares well conditioned.
        """
        from numpy.polynomial import legendre

        half = max(self.window // 2, 1)
        places = (np.arange(self.window) - self.window // 2) / half
        slopes = legendre.legder(np.eye(self.order + 1), self.derivative, 1 / half)
        fitting = np.linalg.pinv(legendre.legvander(places, self.order)).T
        return fitting, legendre.legval(places, slopes)

    def apply(self, block: Block, columns: Columns) -> Block:
        rows = block.dense.astype(np.float64, copy=False)
        smooth = np.empty(rows.shape)
        for start, stop in pairwise([0, *self.cuts, rows.shape[1]]):
            self._filter(rows[:, start:stop], smooth[:, start:stop])
        return block.with_values(smooth)

    def _filter(self, rows: Array, smooth: Array) -> None:
        """One stretch of `rows`, into `smooth` of the same shape."""
        window, half, width = self.window, self.window // 2, rows.shape[1]
        (fitting, results), band = self._weights, np.zeros((_PANEL + window - 1, _PANEL))
        for column in range(_PANEL):
            band[column : column + window, column] = fitting @ results[:, half]
        for start in range(half, width - half, _PANEL):
            count = min(_PANEL, width - half - start)
            around = rows[:, start - half : start + count + half]
            smooth[:, start : start + count] = around @ band[: count + window - 1, :count]
        # The ends lie on the polynomials of the first and the last window.
        smooth[:, :half] = rows[:, :window] @ fitting @ results[:, :half]
        smooth[:, width - half :] = rows[:, -window:] @ fitting @ results[:, half + 1 :]


STEP = SavitzkyGolay
