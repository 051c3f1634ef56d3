"""The one place where text becomes a number.

`read_cell` defines what a number is. `read_numbers` gives the same answers for many cells at once:
each of its stages settles the cells that it is quick at, and leaves the rest to the next.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from pcatool.data import bits
from pcatool.data.labels import Labels, TextLabels
from pcatool.data.packing import patched, unpacked
from pcatool.data.spans import starts_of
from pcatool.data.values import Array, gather
from pcatool.reading.scan.cells import Spans
from pcatool.reading.scan.long_decimals import long_decimals
from pcatool.reading.scan.short_decimals import (
    SHORT,
    any_decimals,
    exponent_decimals,
    exponent_places,
    fixed_decimals,
)

# What a cell holds. DOUBTFUL is meant as a number but cannot be taken as one: infinite, or written
# with a decimal mark that is not the file's.
NUMBER, PERCENT, DOUBTFUL, MISSING, TEXT = range(5)
MISSING_MARKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?")
# Among categories, "none" is an answer, or the controls.
MISSING_LEVELS = frozenset(MISSING_MARKS) - {"none"}

_TRUTHS = {"true": 1.0, "false": 0.0}

_PROBE = 24
_FEW = 48  # cells, which are read one by one sooner than by any stage
_GROUPERS = " \xa0\u202f\u2009'’"
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．＋－％", "0123456789.+-%")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[¢-¥₠-₿￥])"


class NumberStyle(NamedTuple):
    decimal: str | None = "."  # None: nothing in the file says which, so a comma is doubtful
    na: Sequence[str] = ()


class _Stage(NamedTuple):
    # Gives values, and says which cells they are right for.
    convert: Callable[[Spans, NumberStyle], tuple[Array, Array]]
    kind: int = NUMBER
    trims: bool = False  # padding and quotes are rare, so the first stage does not look for them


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
    if word in _TRUTHS:
        return _TRUTHS[word], NUMBER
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


def read_numbers(spans: Spans, style: NumberStyle, may_pack: bool = False) -> tuple[Array, Array]:
    """The values and kinds of a flat run of cells, which are in the order of their bytes."""
    values, kinds = _settle(spans, style, _STAGES)
    if style.na:
        values = mark_missing(unpacked(values), style.na, style.decimal)
        kinds[np.isnan(values) & (kinds < DOUBTFUL)] = MISSING
    return values if may_pack else unpacked(values), kinds


def _settle(spans: Spans, style: NumberStyle, stages: Sequence[_Stage]) -> tuple[Array, Array]:
    if not stages or len(spans.starts) < _FEW:
        return _one_by_one(spans, style)
    stage, *later = stages
    if stage.trims and (spans.starts < spans.ends).any():
        spans = spans.trimmed()
    values, settled = stage.convert(spans, style)
    if not settled.any():
        return _settle(spans, style, later)
    kinds = np.full(len(values), stage.kind, np.uint8)
    if settled.all():
        return values, kinds
    left = bits.where(~settled)
    found, kinds[left] = _settle(spans.at(left), style, later)
    return patched(values, left, found), kinds


def _one_by_one(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
    cells = TextLabels.of_spans(*spans.trimmed()).cells()
    known = {cell: read_cell(cell.decode(), style) for cell in set(cells)}
    pairs = np.array([known[cell] for cell in cells]).reshape(-1, 2)
    return pairs[:, 0].copy(), pairs[:, 1].astype(np.uint8)


def _missing_marks(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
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


def _truths(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
    values, found = np.zeros(len(spans.starts), np.uint8), np.zeros(len(spans.starts), bool)
    for word in _TRUTHS.keys() - _missing_words(tuple(style.na)):
        matching = np.flatnonzero(spans.ends - spans.starts == len(word))
        for place, letter in enumerate(word.encode()):
            matching = matching[gather(spans.data, spans.starts[matching] + place) | 32 == letter]
        values[matching], found[matching] = _TRUTHS[word], True
    return values, found


def _words(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
    """Cells that start with a letter, and unlike any missing mark or number."""
    first, second, third = (gather(spans.data, spans.starts + place) for place in range(3))
    is_free = np.zeros((256, 256), bool)
    is_free[list(ascii_lowercase.encode())] = True
    for word in filter(None, (*MISSING_MARKS, *_TRUTHS, "inf", *_missing_words(tuple(style.na)))):
        start = word.encode()
        is_free[start[0] | 32, start[1] | 32 if start[1:] and word.isascii() else slice(None)] = (
            False
        )
    found = is_free[first | 32, second | 32] & (second != ord("$")) & (third != ord("$"))
    return np.full(len(found), np.nan), found & (spans.starts < spans.ends)


def _likeliest(spans: Spans, style: NumberStyle) -> tuple[Array, Array]:
    """The conversion that suits most of a probe of the cells."""
    data, starts, ends = spans.at(slice(None, None, len(spans.starts) // _PROBE | 1))
    view, mark = data.data, style.decimal or "."
    cells = [bytes(view[a:b]) for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
    allowed = b"-0123456789" + mark.encode()
    short = [cell for cell in cells if len(cell) <= SHORT and not cell.translate(None, allowed)]
    if 2 * len(short) <= len(cells):
        places = exponent_places(cells)
        return exponent_decimals(spans, mark, places) if places else long_decimals(spans, mark)
    places, *others = {cell[::-1].find(ord(mark)) for cell in short if cell} or [0]
    if others or places < 1:
        return any_decimals(spans, mark)
    return fixed_decimals(spans, mark, places)


_STAGES = (
    _Stage(_likeliest),
    _Stage(_missing_marks, MISSING, trims=True),
    _Stage(_truths),
    _Stage(_likeliest),  # of what is left, now that it is trimmed
    _Stage(_words, TEXT),
    _Stage(lambda spans, style: long_decimals(spans, style.decimal or ".")),
)


def label_numbers(column: Labels, style: NumberStyle) -> tuple[Array, Array]:
    """Each cell's value (NaN if it has none) and its kind, as `read_cell` has them."""
    values, kinds = read_numbers(label_spans(column), style)
    return values.astype(np.float64), kinds


def label_spans(column: Labels) -> Spans:
    data, ends = column.as_text().spans()
    lines = data.copy()
    lines[ends] = ord("\n")
    return Spans(lines, starts_of(ends), ends)
