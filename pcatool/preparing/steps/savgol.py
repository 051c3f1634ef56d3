"""The filter of Savitzky and Golay (1964), as SciPy's savgol_filter with mode="interp".

Each cell becomes the value, or a derivative, of the least-squares polynomial through the window
around it. Derivatives are per column.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.errors import counted
from pcatool.options import Option, require
from pcatool.preparing.step import Preparation, Step

_PANEL = 64  # columns that one product with the band of weights gives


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


def _window_fits(state: Preparation) -> str | None:
    window, width = state.given[SAVGOL][0], len(state.table.columns.features)
    if window > width:
        return (
            f"--savgol's window of {window:,} is wider than the rows, which have "
            f"{counted(width, 'feature')}.\nGive a window of {width - 1 | 1:,} or less."
        )
    return None


class SavitzkyGolay(Step):
    name = "savgol"
    options = (SAVGOL,)
    makes_dense = is_costly = True
    gap_spoils = "neighbours"
    premises = (_window_fits,)

    window: int
    order: int
    derivative: int

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        return state.then(cls(*state.given[SAVGOL]))

    def reach(self) -> int:
        return self.window - 1

    @property
    def description(self) -> str:
        return (
            f"the Savitzky-Golay filter (window {self.window}, order {self.order}, "
            f"derivative {self.derivative})"
        )

    def fits(self, columns: Columns) -> bool:
        is_sound = 0 <= self.derivative <= self.order < self.window and self.window % 2 == 1
        return is_sound and self.window <= len(columns.features)

    def can_undo(self, has_input: bool) -> bool:
        return False

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        """From a window to its polynomial, (w, order + 1), and on to each of its places."""
        from numpy.polynomial import legendre

        half = max(self.window // 2, 1)
        places = (np.arange(self.window) - self.window // 2) / half
        slopes = legendre.legder(np.eye(self.order + 1), self.derivative, 1 / half)
        fitting = np.linalg.pinv(legendre.legvander(places, self.order)).T
        return fitting, legendre.legval(places, slopes)

    def apply(self, block: Block, columns: Columns) -> Block:
        rows, window, half = (
            block.dense.astype(np.float64, copy=False),
            self.window,
            self.window // 2,
        )
        (fitting, results), width = self._weights, len(columns.features)
        smooth, band = np.empty(rows.shape), np.zeros((_PANEL + window - 1, _PANEL))
        for column in range(_PANEL):
            band[column : column + window, column] = fitting @ results[:, half]
        for start in range(half, width - half, _PANEL):
            count = min(_PANEL, width - half - start)
            around = rows[:, start - half : start + count + half]
            smooth[:, start : start + count] = around @ band[: count + window - 1, :count]
        # The ends lie on the polynomials of the first and the last window.
        smooth[:, :half] = rows[:, :window] @ fitting @ results[:, :half]
        smooth[:, width - half :] = rows[:, -window:] @ fitting @ results[:, half + 1 :]
        return block.with_values(smooth)


STEP = SavitzkyGolay
