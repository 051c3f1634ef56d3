"""The one place where text becomes a number.

`read_cell` defines what a number is. `read_numbers` gives the same answers for many cells at once:
each of its stages settles the cells that it is quick at, and leaves the rest to the next.
"""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pcatool.blocks import Array, gather, gather_labels, split_labels
from pcatool.reading.cells import Spans

# What a cell holds. DOUBTFUL is meant as a number but cannot be taken as one: infinite, or written
# with a decimal mark that is not the file's.
NUMBER, PERCENT, DOUBTFUL, MISSING, TEXT = range(5)
MISSING_MARKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?")

_SHORT = 16  # characters: 15 digits and a mark, which a float holds exactly
_DIVISORS = np.append(10.0 ** np.arange(_SHORT), 1)
_PLACES = np.arange(_SHORT, dtype=np.uint8)[:, None]
_PROBE = 24
_FEW = 48  # cells, which are read one by one sooner than by any stage
# Python's float() is through with this many before Arrow is imported.
_FEW_FOR_IMPORT = 30_000
_GROUPERS = " \xa0\u202f\u2009'’"
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．＋－％", "0123456789.+-%")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[¢-¥₠-₿￥])"
# Gives values, and says which cells they are right for.
Stage = Callable[[Spans, str], tuple[Array, Array]]


class NumberStyle(NamedTuple):
    decimal: str | None = "."  # None: nothing in the file says which, so a comma is doubtful
    na: Sequence[str] = ()


@cache
def _pattern(decimal: str | None) -> re.Pattern[str]:
    mark = re.escape(decimal or ".")
    grouper = f"[{_GROUPERS}{ {'.': ',', ',': '.', None: ''}[decimal] }]"
    whole = rf"[1-9][0-9]{{0,2}}(?P<by>{grouper})(?:[0-9]{{2,3}}(?P=by))*[0-9]{{3}}(?![0-9])|[0-9]+"
    return re.compile(
        rf"(?P<bracket>\()?(?P<sign>[-+−])?(?:{_CURRENCY}\s*(?(sign)|(?P<inner>[-+−])?))?"
        rf"(?={mark}?[0-9])(?P<whole>{whole})?(?:{mark}(?P<fraction>[0-9]*))?"
        r"(?:(?:[eE]|[dD](?=[-+]))(?P<power>[-+]?[0-9]+))?"
        rf"\s*(?:(?P<percent>%)|{_CURRENCY})?(?(bracket)\))"
    )


def parse_number(text: str, decimal: str | None) -> tuple[float, int]:
    """The value of trimmed `text` under one decimal mark, and NUMBER, PERCENT or TEXT."""
    match = _pattern(decimal).fullmatch(text)
    if not match:
        return math.nan, TEXT
    whole = match["whole"] or "0"
    if match["by"]:
        whole = whole.replace(match["by"], "")
    value = float(f"{whole}.{match['fraction'] or ''}e{match['power'] or 0}")
    negative = match["bracket"] or (match["sign"] or match["inner"] or "+") != "+"
    return -value if negative else value, PERCENT if match["percent"] else NUMBER


def read_cell(text: str, style: NumberStyle) -> tuple[float, int]:
    """A cell's value (NaN if it has none) and its kind."""
    text = text.strip() if text.isascii() else text.strip().translate(_FULL_WIDTH)
    word = text.lower()
    if word in MISSING_MARKS or (style.na and word in _missing_words(tuple(style.na))):
        return math.nan, MISSING
    value, kind = parse_number(text, style.decimal)
    if kind != TEXT:
        return (value, kind) if math.isfinite(value) else (math.nan, DOUBTFUL)
    if word.lstrip("+-") in ("inf", "infinity", "∞"):
        return math.nan, DOUBTFUL
    has_mark = "," in text or "." in text
    if has_mark and any(parse_number(text, mark)[1] != TEXT for mark in ".,"):
        return math.nan, DOUBTFUL
    return math.nan, TEXT


@cache
def _missing_words(na: tuple[str, ...]) -> set[str]:
    return {token.strip().lower() for token in na}


def mark_missing(values: Array, na: Sequence[str], decimal: str | None = ".") -> Array:
    """`values` with NaN wherever a numeric --na token matches by value."""
    for token in na:
        value, kind = parse_number(token.strip(), ".")
        if kind == TEXT or (decimal == "," and "," in token):
            value, kind = parse_number(token.strip(), decimal)
        if kind != TEXT and (matches := values == value).any():
            values = np.where(matches, np.nan, values)
    return values


def read_numbers(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
    """The values and kinds of a flat run of cells, which are in the order of their bytes."""
    values, kinds = _settle(spans, style, (_likeliest, _missing_marks, _likeliest, _long_decimals))
    if style.na:
        values = mark_missing(values, style.na, style.decimal)
        kinds[np.isnan(values) & (kinds < DOUBTFUL)] = MISSING
    return values, kinds


def _settle(spans: Spans, style: NumberStyle, stages: Sequence[Stage]) -> tuple[Array, Array]:
    if not stages or len(spans.starts) < _FEW:
        return _one_by_one(spans, style)
    stage, *later = stages
    if stage is _missing_marks and (spans.starts < spans.ends).any():
        spans = spans.trimmed()
    values, settled = stage(spans, style.decimal or ".")
    if not settled.any():
        return _settle(spans, style, later)
    kinds = np.full(len(values), MISSING if stage is _missing_marks else NUMBER, np.uint8)
    if not settled.all():
        values, left = values.astype(np.float64, copy=False), np.flatnonzero(~settled)
        values[left], kinds[left] = _settle(spans.at(left), style, later)
    return values, kinds


def _one_by_one(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
    cells = split_labels(gather_labels(*spans.trimmed()))
    known = {cell: read_cell(cell.decode(), style) for cell in set(cells)}
    pairs = np.array([known[cell] for cell in cells]).reshape(-1, 2)
    return pairs[:, 0].copy(), pairs[:, 1].astype(np.uint8)


def _missing_marks(spans: Spans, mark: str) -> tuple[Array, Array]:
    """Each mark fits four bytes, so it is compared as one integer."""
    sizes = spans.ends - spans.starts
    found: Array = sizes == 0
    short = np.flatnonzero((sizes <= 4) & ~found)
    if len(short):
        places = np.arange(4)
        letters = spans.data.take(spans.starts[short, None] + places, mode="clip")
        letters |= (letters - np.uint8(ord("A")) < 26) * np.uint8(32)
        letters *= places < sizes[short, None]
        keys = np.array(MISSING_MARKS, "S4").view(np.uint32)
        found[short] = (letters.view(np.uint32) == keys).any(axis=1)
    return np.full(len(found), np.nan), found


def _short_decimals(spans: Spans, mark: str, place: int | None) -> tuple[Array, Array]:
    """Cells such as -12.345, and which of them were of that form, with `place` decimals if given.

    Row d of a byte matrix holds every cell's d-th character from its end, so each step is one
    vector operation. Digits and divisor are exact, so the quotient is correctly rounded.
    Whole numbers come back in the narrowest type that holds them.
    """
    data, starts, ends = spans
    negative = (gather(data, starts) == ord("-")).view(np.uint8)
    lengths = ends - starts
    sizes = (lengths if lengths.max() < 256 else np.minimum(lengths, 255)).astype(np.uint8)
    sizes -= negative
    codes = np.empty(_SHORT + len(data), np.uint8)
    np.subtract(data, ord("0"), out=codes[_SHORT:])
    code, fits, places = (ord(mark) - ord("0")) % 256, np.True_, list(range(_SHORT))
    if place is not None:
        fits = (gather(codes[_SHORT - 1 - places.pop(place) :], ends) == code) & (sizes > place)
        sizes -= 1
        sizes *= fits
    width = min(max(int(sizes.max()), 1), len(places))
    digits = np.empty((width + 1, len(starts)), np.uint8)
    digits[width] = 0
    for row in range(width):
        gather(codes[_SHORT - 1 - places[row] :], ends, digits[row])
    shortest = min(max(int(sizes.min()), place or 0), width)
    digits[shortest:width] *= (_PLACES[shortest:width] < sizes).view(np.uint8)
    decimals = _remove_marks(digits, code) if place is None else place
    if isinstance(decimals, np.ndarray):
        sizes -= (decimals < _SHORT).view(np.uint8)
        width = min(max(int(sizes.max()), 1), width)
    settled = (digits[:width].max(axis=0) < 10) & (sizes - 1 < _SHORT - 1)
    whole = _join_digits(digits[:width])
    if decimals is None and not negative.any():
        whole *= settled
        largest = int(whole.max())
        return whole.astype(np.min_scalar_type(largest) if largest < 2**32 else np.float64), settled
    signed = whole if whole.itemsize > 2 else whole.astype(np.int32)
    signed *= (1 - 2 * negative).view(np.int8).astype(signed.dtype)
    values = signed.astype(np.float64, copy=False)
    if decimals is not None:
        values /= _DIVISORS.take(decimals, mode="wrap")
    return values, settled


def _remove_marks(digits: Array, code: int) -> Array | None:
    """Close up each cell's decimal mark, and give its place: _SHORT for a cell with none."""
    is_mark = digits == code
    marked = np.flatnonzero(is_mark.any(axis=1))
    if not len(marked):
        return None
    rows = slice(marked[0], marked[-1] + 1)
    decimals: Array = _SHORT - (is_mark[rows].view(np.uint8) * (_SHORT - _PLACES[rows])).max(axis=0)
    moving = digits[rows.start :]
    steps = moving[1:] - moving[:-1]
    steps *= (_PLACES[rows.start : len(digits) - 1] >= decimals).view(np.uint8)
    moving[:-1] += steps
    return decimals


def _join_digits(digits: Array) -> Array:
    """Join neighbouring rows pairwise, each time in the narrowest type that holds the result."""
    last = np.int32 if len(digits) < 10 else np.float64
    for dtype, factor in ((np.uint8, 10), (np.uint16, 100), (np.int32, 10**4), (last, 10**8)):
        if len(digits) == 1:
            break
        digits = digits.astype(dtype, copy=False)
        high = digits[1::2]
        high *= factor
        digits = digits[0::2]
        digits[: len(high)] += high
    return np.asarray(digits[0])


def _likeliest(spans: Spans, mark: str) -> tuple[Array, Array]:
    """The stage that suits a probe of the cells."""
    data, starts, ends = spans.at(slice(None, None, len(spans.starts) // _PROBE | 1))
    view, allowed = data.data, b"-0123456789" + mark.encode()
    cells = [bytes(view[a:b]) for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
    short = [cell for cell in cells if len(cell) <= _SHORT and not cell.translate(None, allowed)]
    if 2 * len(short) <= len(cells):
        return _long_decimals(spans, mark)
    place, *others = {cell[::-1].find(ord(mark)) for cell in short if cell} or [-1]
    return _short_decimals(spans, mark, None if others or place < 0 else place)


def _long_decimals(spans: Spans, mark: str) -> tuple[Array, Array]:
    """Full precision and exponents, and which cells were of that form."""
    data, starts, ends = spans
    # A cell that the conversion rejects fails the rest too, so evident ones are left out.
    plain = gather(data, ends - 1) - np.uint8(ord("0")) < 10
    plain &= gather(data, starts) - np.uint8(ord("+")) <= ord("9") - ord("+")
    plain &= starts < ends
    if not plain.any():
        return np.empty(len(plain)), plain
    if mark == ",":
        data = data ^ ((data | 2) == ord(".")) * np.uint8(2)  # swaps commas and points
    is_few = np.count_nonzero(plain) < (
        _FEW if "pyarrow.compute" in sys.modules else _FEW_FOR_IMPORT
    )
    try:
        values = (_by_python if is_few else _by_arrow)(Spans(data, starts, ends), plain)
    except ValueError:
        return np.empty(len(starts)), np.zeros(len(starts), bool)
    return values, plain & np.isfinite(values)


def _by_python(spans: Spans, plain: Array) -> Array:
    column = gather_labels(*spans.at(plain))
    if b"_" in column:
        raise ValueError("float() would take 1_000")
    values = np.zeros(len(plain))
    values[plain] = list(map(float, split_labels(column)))
    return values


def _by_arrow(spans: Spans, plain: Array) -> Array:
    """The cells are cast where they lie, with a null for each gap between them."""
    import pyarrow

    data, starts, ends = spans
    count = 2 * len(starts)
    offsets = np.empty(count + 1, np.int32)
    offsets[0:-1:2], offsets[1::2], offsets[-1] = starts, ends, ends[-1]
    validity = np.packbits(plain.astype("<u2").view(np.uint8), bitorder="little")
    buffers = [pyarrow.py_buffer(array) for array in (validity, offsets, data)]
    cast = pyarrow.Array.from_buffers(pyarrow.string(), count, buffers).cast(pyarrow.float64())
    return np.frombuffer(cast.buffers()[1], np.float64, count)[::2].copy()
