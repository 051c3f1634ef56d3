"""Decimals of up to 15 digits, converted exactly by vector arithmetic.

Row d of a byte matrix holds every cell's d-th digit from its end, so each step is one operation.
Each function gives values, and says which cells they are right for.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pcatool.data.packing import PACKED_DIGITS, packed
from pcatool.data.values import Array, gather
from pcatool.reading.scan.cells import Spans

SHORT = 16  # characters: 15 digits and a mark, which a float holds exactly
_DIVISORS = np.append(10.0 ** np.arange(SHORT), 1)
_EXACT_POWER = 22  # of ten, in a float
_DOWN = np.array([float(10 ** max(-power, 0)) for power in range(-_EXACT_POWER, _EXACT_POWER + 1)])
_WITH_EXPONENT = re.compile(rb"-?\d[.,](\d{1,14})[eE]([-+]?\d\d?)")
_PLACES = np.arange(SHORT, dtype=np.uint8)[:, None]


def any_decimals(spans: Spans, mark: str) -> tuple[Array, Array]:
    """Cells such as -12.5 and 7. Whole numbers come back in the narrowest type that holds them."""
    cells = _Characters(spans)
    digits = cells.digits(list(range(SHORT)))
    decimals = _remove_marks(digits, _code(mark))
    if decimals is not None:
        cells.sizes -= (decimals < SHORT).view(np.uint8)
    whole, settled = cells.joined(digits)
    if decimals is not None:
        return whole / gather(_DIVISORS, decimals), settled
    if cells.negative.any():
        return whole.astype(np.float64, copy=False), settled
    whole *= settled
    largest = int(whole.max())
    return whole.astype(np.min_scalar_type(largest) if largest < 2**32 else np.float64), settled


def fixed_decimals(spans: Spans, mark: str, places: int) -> tuple[Array, Array]:
    """Cells with so many `places`, as %f writes them. Up to nine digits come back packed."""
    whole, settled = _Characters(spans).without_mark(mark, places)
    if whole.dtype == np.float64:
        return whole / _DIVISORS[places], settled
    return packed(whole, places), settled


def exponent_places(cells: Sequence[bytes]) -> int:
    """The places that these cells share, if `exponent_decimals` would take them all; else 0."""
    places = set()
    for cell in filter(None, cells):
        match = _WITH_EXPONENT.fullmatch(cell)
        if not match or abs(int(match[2]) - len(match[1])) > _EXACT_POWER:
            return 0
        places.add(len(match[1]))
    return places.pop() if len(places) == 1 else 0


def exponent_decimals(spans: Spans, mark: str, places: int) -> tuple[Array, Array]:
    """Cells with so many `places` and then an exponent, as %e writes them."""
    cells = _Characters(spans)
    exponents = cells.cut_exponents()
    whole, settled = cells.without_mark(mark, places)
    shifts = exponents.astype(np.intp)  # as places in _DOWN
    shifts += _EXACT_POWER - places
    settled &= shifts.view(np.uintp) <= 2 * _EXACT_POWER
    values = whole / _DOWN.take(shifts, mode="clip")
    if exponents.max() > places:
        values *= _DOWN[::-1].take(shifts, mode="clip")
    return values, settled


def _code(character: str) -> int:
    return (ord(character) - ord("0")) % 256


class _Characters:
    """The cells' characters after any minus sign, as codes in which a digit is its own value."""

    def __init__(self, spans: Spans) -> None:
        data, starts, self._ends = spans
        self.negative = (gather(data, starts) == ord("-")).view(np.uint8)
        lengths = self._ends - starts
        self.sizes = (lengths if lengths.max() < 256 else np.minimum(lengths, 255)).astype(np.uint8)
        self.sizes -= self.negative
        self._codes = np.empty(SHORT + len(data), np.uint8)
        np.subtract(data, ord("0"), out=self._codes[SHORT:])

    def from_end(self, place: int, out: Array | None = None) -> Array:
        return gather(self._codes[SHORT - 1 - place :], self._ends, out)

    def cut_exponents(self) -> Array:
        """Take the likes of e5, E-7 and e+03 off the cells. One with none is left empty."""
        units, *before = (self.from_end(place) for place in range(4))
        is_e = [(codes == _code("e")) | (codes == _code("E")) for codes in before]
        is_minus = [codes == _code("-") for codes in before[:2]]
        is_sign = [is_minus[at] | (before[at] == _code("+")) for at in range(2)]
        has_tens = before[0] < 10
        is_longest = has_tens & is_sign[1] & is_e[2]
        is_longer = (has_tens | is_sign[0]) & is_e[1]
        lengths = is_e[0] * np.uint8(2) + is_longer * np.uint8(3) + is_longest * np.uint8(4)
        fits = (units < 10) & (lengths > 0) & (self.sizes > lengths)
        self._ends = self._ends - lengths
        self.sizes = (self.sizes - lengths) * fits
        is_negative = is_minus[0] | (is_minus[1] & is_longest)
        sizes = units + before[0] * np.uint8(10) * has_tens
        return np.asarray((sizes * (1 - 2 * is_negative.view(np.uint8))).view(np.int8))

    def without_mark(self, mark: str, places: int) -> tuple[Array, Array]:
        """As `joined`, of cells that have the mark before so many `places`."""
        fits = (self.from_end(places) == _code(mark)) & (self.sizes > places)
        self.sizes -= 1
        self.sizes *= fits
        return self.joined(self.digits([p for p in range(SHORT) if p != places], places))

    def digits(self, places: list[int], least: int = 0) -> Array:
        """A row for each place in use, then zeros. No cell has under `least` digits."""
        width = min(max(int(self.sizes.max()), 1), len(places))
        digits = np.empty((width + 1, len(self.sizes)), np.uint8)
        digits[width] = 0
        for row in range(width):
            self.from_end(places[row], digits[row])
        shortest = min(max(int(self.sizes.min()), least), width)
        digits[shortest:width] *= (_PLACES[shortest:width] < self.sizes).view(np.uint8)
        return digits

    def joined(self, digits: Array) -> tuple[Array, Array]:
        """The signed whole numbers, and which cells held only digits, and not too many."""
        digits = digits[: min(max(int(self.sizes.max()), 1), len(digits) - 1)]
        settled = (digits.max(axis=0) < 10) & (self.sizes - 1 < SHORT - 1)
        whole = _join_digits(digits)
        if self.negative.any():
            whole = whole if whole.itemsize > 2 else whole.astype(np.int32)
            whole *= (1 - 2 * self.negative).view(np.int8).astype(whole.dtype)
        return whole, settled


def _remove_marks(digits: Array, code: int) -> Array | None:
    """Close up each cell's decimal mark, and give its place: SHORT for a cell with none."""
    is_mark = digits == code
    marked = np.flatnonzero(is_mark.any(axis=1))
    if not len(marked):
        return None
    rows = slice(marked[0], marked[-1] + 1)
    decimals: Array = SHORT - (is_mark[rows].view(np.uint8) * (SHORT - _PLACES[rows])).max(axis=0)
    moving = digits[rows.start :]
    steps = moving[1:] - moving[:-1]
    steps *= (_PLACES[rows.start : len(digits) - 1] >= decimals).view(np.uint8)
    moving[:-1] += steps
    return decimals


def _join_digits(digits: Array) -> Array:
    """Join neighbouring rows pairwise, each time in the narrowest type that holds the result."""
    last = np.int32 if len(digits) <= PACKED_DIGITS else np.float64
    for dtype, factor in ((np.uint8, 10), (np.uint16, 100), (np.int32, 10**4), (last, 10**8)):
        if len(digits) == 1:
            break
        digits = digits.astype(dtype, copy=False)
        high = digits[1::2]
        high *= factor
        digits = digits[0::2]
        digits[: len(high)] += high
    return np.asarray(digits[0])
