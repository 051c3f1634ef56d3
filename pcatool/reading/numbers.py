"""The one place where text becomes a number.

`read_cell` defines what a number is. `read_numbers` gives the same answers for many cells at once:
each of its stages settles the cells that it is quick at, and leaves the rest to the next.
"""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pcatool.blocks import Array, gather_labels, split_labels
from pcatool.reading.cells import Spans

# What a cell holds. DOUBTFUL is meant as a number but cannot be taken as one: infinite, or written
# with a decimal mark that is not the file's.
NUMBER, PERCENT, DOUBTFUL, MISSING, TEXT = range(5)
MISSING_MARKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?")

_SHORT = 16  # characters: 15 digits and a mark, which a float holds exactly
_DIVISORS = np.concatenate([10.0 ** np.arange(_SHORT), -(10.0 ** np.arange(_SHORT))])
_PROBE = 48
# Fewer cells than this are read one by one sooner than Arrow is imported or called.
_FEW = 256
_FEW_FOR_IMPORT = 20_000
_GROUPERS = " \xa0\u202f\u2009'’"
_CURRENCY = r"(?:[A-Z]{0,2}\$|[¢-¥₠-₿￥])"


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
    text = text.strip()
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
    count = len(spans.starts)
    mark = style.decimal or "."
    kinds = np.zeros(count, np.uint8)
    values, settled = _short_decimals(spans, mark)
    if not settled.all():
        values = values.astype(np.float64, copy=False)
        left = np.flatnonzero(~settled) if settled.any() else slice(None)
        values[left], kinds[left] = _other_cells(spans.at(left).trimmed(), style)
    if style.na:
        values = mark_missing(values, style.na, style.decimal)
        kinds[np.isnan(values) & (kinds < DOUBTFUL)] = MISSING
    return values, kinds


def _other_cells(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
    mark = style.decimal or "."
    values = np.full(len(spans.starts), np.nan)
    kinds = np.full(len(values), MISSING, np.uint8)
    left = np.flatnonzero(~_are_missing_marks(spans))
    for stage in (_short_decimals, _long_decimals):
        if len(left) < _FEW:
            break
        found, settled = stage(spans if len(left) == len(values) else spans.at(left), mark)
        if len(left) == len(values) and settled.all():
            return found, np.zeros(len(values), np.uint8)
        values[left[settled]], kinds[left[settled]] = found[settled], NUMBER
        left = left[~settled]
    if len(left):
        cells = split_labels(gather_labels(*spans.at(left)))
        known = {cell: read_cell(cell.decode(), style) for cell in set(cells)}
        values[left], kinds[left] = zip(*map(known.__getitem__, cells), strict=True)
    return values, kinds


def _are_missing_marks(spans: Spans) -> Array:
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
    return found


def _short_decimals(spans: Spans, mark: str) -> tuple[Array, Array]:
    """Cells such as -12.345, and which of them were of that form.

    Row d of a byte matrix holds every cell's d-th character from its end, so each step is one
    vector operation. Digits and divisor are exact, so the quotient is correctly rounded.
    Whole numbers come back in the narrowest type that holds them.
    """
    data, starts, ends = spans
    count = len(starts)
    if not count or (count > _FEW and not _are_mostly_short(spans, mark)):
        return np.empty(count), np.zeros(count, bool)
    negative = data.take(starts) == ord("-")
    lengths = ends - starts
    longest = int(lengths.max())
    sizes = (lengths if longest < 256 else np.minimum(lengths, 255)).astype(np.uint8)
    sizes -= negative
    width = min(max(int(sizes.max()), 1), _SHORT)
    padded = np.concatenate([np.zeros(width, np.uint8), data])
    digits = np.empty((width, count), np.uint8)
    for place in range(width):
        padded[width - 1 - place :].take(ends, out=digits[place], mode="wrap")
    places = np.arange(width, dtype=np.uint8)[:, None]
    inside = places < sizes
    is_mark = digits == ord(mark)
    is_mark &= inside
    digits -= ord("0")
    inside &= digits < 10
    is_digit, is_mark = inside.view(np.uint8), is_mark.view(np.uint8)
    digits *= is_digit
    digit_count = is_digit.sum(axis=0, dtype=np.uint8)
    mark_count = is_mark.sum(axis=0, dtype=np.uint8)
    settled = (digit_count + mark_count == sizes) & (mark_count < 2) & (digit_count - 1 < 15)
    is_digit *= 9
    is_digit += 1
    whole = _join_digits(digits, is_digit)
    if not (mark_count.any() or negative.any()):
        narrow = np.min_scalar_type(whole.max())
        return whole.astype(narrow if narrow.itemsize < 8 else np.float64, copy=False), settled
    is_mark *= places
    divisor = is_mark.max(axis=0) + negative.view(np.uint8) * np.uint8(_SHORT)
    values = _DIVISORS.take(divisor)
    return np.divide(whole, values, out=values), settled


def _join_digits(digits: Array, factors: Array) -> Array:
    """Join neighbouring rows pairwise, in the narrowest types. A non-digit's factor is 1."""
    for dtype in (np.uint8, np.uint16, np.uint32, np.float64):
        if len(digits) == 1:
            break
        pairs = len(digits) // 2
        joined: Array = digits[0::2].astype(dtype)
        spanned: Array = factors[0::2].astype(dtype)
        joined[:pairs] += digits[1::2] * spanned[:pairs]
        if len(joined) > 1:
            spanned[:pairs] *= factors[1::2]
        digits, factors = joined, spanned
    return np.asarray(digits[0])


def _are_mostly_short(spans: Spans, mark: str) -> bool:
    data, starts, ends = spans.at(slice(None, None, len(spans.starts) // _PROBE | 1))
    view, allowed = data.data, b"-0123456789" + mark.encode()
    cells = [bytes(view[a:b]) for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
    return 3 * sum(len(c) <= _SHORT and not c.strip(allowed) for c in cells) > len(cells)


def _long_decimals(spans: Spans, mark: str) -> tuple[Array, Array]:
    """Full precision and exponents: Arrow casts the cells in place, with nulls between them."""
    data, starts, ends = spans
    count = len(starts)
    nothing = np.empty(count), np.zeros(count, bool)
    if count < _FEW_FOR_IMPORT and "pyarrow.compute" not in sys.modules:
        return nothing
    # A cell that the cast rejects is slow and fails the rest, so evident ones are left out.
    plain = (data.take(ends - 1) - np.uint8(ord("0")) < 10) & (
        data.take(starts) - np.uint8(ord("+")) <= ord("9") - ord("+")
    )
    if not plain.any():
        return nothing
    import pyarrow

    if mark == ",":
        data = data ^ ((data | 2) == ord(".")) * np.uint8(2)  # swaps commas and points
    offsets = np.empty(2 * count + 1, np.int32)
    offsets[0:-1:2], offsets[1::2], offsets[-1] = starts, ends, ends[-1]
    validity = np.packbits(plain.astype("<u2").view(np.uint8), bitorder="little")
    buffers = [pyarrow.py_buffer(array) for array in (validity, offsets, data)]
    try:
        cast = pyarrow.Array.from_buffers(pyarrow.string(), 2 * count, buffers).cast("float64")
    except pyarrow.ArrowInvalid:
        return nothing
    values = np.frombuffer(cast.buffers()[1], np.float64, 2 * count)[::2].copy()
    return values, plain & np.isfinite(values)
