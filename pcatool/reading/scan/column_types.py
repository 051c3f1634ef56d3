"""What a column of text holds. The rules are the same in a text file and in a typed table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from pcatool.data import bits
from pcatool.data.values import Array, gather
from pcatool.reading.columns.words import is_stray_mark
from pcatool.reading.scan.cells import Spans
from pcatool.reading.scan.numbers import DOUBTFUL, MISSING, NUMBER, PERCENT, TEXT, parse_number

# Whole numbers are codes beside the likes of "PC 17599" or "3+". A typo or two do not count.
_LEAST_CODES, LEAST_SHARE_OF_CODES = 4, 0.08
_BIN = re.compile(r"\d+ ?(\+|(-|–|to|and|or) ?\w+)")
_BAND = re.compile(r"\d+ ?[-–] ?\d+")
_AMOUNT = re.compile(
    r"[-+]?(?:\d*[.,]\d+ ?|\d+ )([^\W\d_]{1,5}(?:/\w{1,3})?|°[CF]?)"  # 1.5 kg
    r"|[-+]?\d*[.,]\d+ ?[;±(*].*"  # with its error, or a mark
    r"|\[+[-+.\de]+|[-+.\de]+\]+,?|=\"-?\d+\.\d+\""  # in brackets, or as a formula
)
_MARKED_CELLS = 200
# What few cells vouch for may be a typo, and must not change how the others are read.
_LEAST_EVIDENCE = 0.05


def are_numbers(values: Array, kinds: Array, texts: Iterable[str]) -> bool:
    """Whether the numbers outvote the words among the `texts`. A mark such as - has no vote."""
    words = {text: count for text, count in Counter(texts).items() if not is_stray_mark(text)}
    are_bins = any(count > 1 and _BIN.fullmatch(text) for text, count in words.items())
    are_codes = not (values % 1 > 0).any() and (are_bins or len(words) >= _LEAST_CODES)
    share = LEAST_SHARE_OF_CODES if are_codes else 1
    return bool(sum(words.values()) < share * np.count_nonzero(kinds <= DOUBTFUL))


def may_be_measured(kinds: Array, texts: set[str]) -> bool:
    """Whether a label may be a measurement with flaws. One name that is a number is no sign."""
    if len(texts) > 1 and all(map(_BAND.fullmatch, texts)):
        return False  # beside 25-44 and 45-59, +60 is a band too
    numbers = (kinds <= DOUBTFUL).sum()
    amounts = filter(None, map(_AMOUNT.fullmatch, sorted(texts)[:: len(texts) // 20 + 1]))
    units = Counter(match[1] for match in amounts)
    are_amounts = 2 * max(units.values(), default=0) > min(len(texts), 20)
    return are_amounts or bool(numbers > 1 and 10 * numbers > (kinds != MISSING).sum())


def have_percent(values: Array, kinds: Array) -> Array:
    """For each column. A zero needs no %."""
    with_sign, without = kinds == PERCENT, (kinds == NUMBER) & (values != 0)
    return np.asarray(with_sign.sum(axis=0) > without.sum(axis=0))


def are_padded(cells: Spans) -> Array:
    """Which of the trimmed `cells` start with a zero that no number needs, as 007 does."""
    data, starts, ends = cells
    is_digit_next = gather(data, starts + 1) - ord("0") < 10
    return np.asarray((gather(data, starts) == ord("0")) & is_digit_next & (ends - starts > 1))


def have_padding(is_padded: Array) -> Array:
    """For each column. One 07 among many numbers is a slip of the hand."""
    return np.asarray(is_padded.sum(axis=0) > _LEAST_EVIDENCE * len(is_padded))


def choose_decimal(spans: Spans) -> str | None:
    """None where nothing settles it, as with 1,234 alone."""
    only: Counter[str] = Counter()
    either: Counter[str] = Counter()
    is_in_a_cell = np.ones(len(spans.data), bool)
    is_in_a_cell[spans.ends] = False
    for mark in ".,":
        offsets = bits.where(spans.data == ord(mark))
        offsets = offsets[is_in_a_cell[offsets]]
        step = len(offsets) // _MARKED_CELLS + 1 | 1
        for text in spans.at(np.searchsorted(spans.ends, offsets[::step])).trimmed().texts():
            fits = [m for m in ".," if parse_number(text, m)[1] != TEXT]
            if len(fits) == 1:
                only[fits[0]] += step
            elif fits:
                either[mark] += step
    mark, other = ".," if only["."] >= only[","] else ",."
    return mark if only[mark] > _LEAST_EVIDENCE * either[other] else None
