"""Telling the lines that people write around a table from the table's own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

# "#N/A" and "#DIV/0!" are cells, and "%" may be a unit.
_COMMENT = re.compile(r'[ \t"]*(#(?![A-Z/0]+[!?]|(?i:N/A))|//|![A-Za-z ]|%[ %A-Za-z]|\* )')
_KEYED = re.compile(r"[^\d,;|\t]*[^\W\d][ ]?(:(\W|$)|：)")
_SENTENCE = re.compile(r"[^\W\d]\S* +\S+ +\S+")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,6}[/%°^²³µμ$€£].{0,6}|-+"
    r"|[kcmnu]?(m|g|s|l|v|a|w|pa|hz|mol)\d?|units?|deg ?[cf]?",
    re.IGNORECASE,
)
_MEANS = "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|平均值?"
_SUMMARY = re.compile(
    r"((grand|overall) )?(totals?|totale|sum|summe|gesamt|somme|suma|合计|总计|合計|all|"
    rf"(?P<mean>{_MEANS})|median|sd|std|stdev)\W*",
    re.IGNORECASE,
)
_CORNER = re.compile(
    r"(sample|gene|compound|protein|name|id|label|country|species)s?"
    r"([ _]?(id|name))?",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"\[+[-+.\de]+|[-+.\de]+\]+,?|=\"-?\d+\.\d+\"")
_AMOUNT = re.compile(r"[-+]?(?:\d*[.,]\d+ ?|\d+ )([^\W\d_]{1,5}(?:/\w{1,3})?|°[CF]?)")
_FAILED = re.compile(r"[<>]|#\w|(n\.?\s?[da]\.?|nan|inf|err(or)?|bdl|lo[dq])$", re.IGNORECASE)
_SMALL_WORDS = frozenset(
    ["by", "of", "the", "is", "are", "on", "for", "from", "with", "this", "my", "comment"]
)


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def is_keyed(line: str) -> bool:
    """Such as "Source: survey of 2020"."""
    return _KEYED.match(line) is not None


def is_sentence(cell: str) -> bool:
    return _SENTENCE.search(cell[:200]) is not None


def are_words_of_a_sentence(cells: Sequence[str]) -> bool:
    return any(cell.lower() in _SMALL_WORDS or cell.endswith((":", ",", "=")) for cell in cells)


def are_in_sentence_case(cells: Sequence[str]) -> bool:
    first, *others = [cell for cell in cells if cell] or [""]
    return first.istitle() and bool(others) and all(c.isalpha() and c.islower() for c in others)


def are_known_units(cells: Sequence[str]) -> bool:
    return 2 * sum(_UNIT.fullmatch(cell) is not None for cell in cells) > len(cells) and any(
        cell.strip("-") for cell in cells
    )


def are_units(cells: Sequence[str]) -> bool:
    """Names differ, and every column has one; units repeat, and some columns have none."""
    return are_known_units([cell for cell in cells if cell]) or len({"", *cells}) <= len(cells)


def heads_units(label: str) -> bool:
    return label.lower().startswith(("unit", "einheit", "单位", "(", "[", "-"))


def is_failed_value(cell: str) -> bool:
    """Such as <0.1, n.d. or #DIV/0!, which stand for a measurement and are no unit."""
    return _FAILED.match(cell) is not None


def are_numbers_in_text(cells: Sequence[str]) -> bool:
    """Such as "1.5 kg" or "[1.5" all down a column, which "12A" and "7B" are not."""
    units = Counter(match[1] for match in map(_AMOUNT.fullmatch, cells) if match)
    bracketed = sum(_BRACKETED.fullmatch(cell) is not None for cell in cells)
    return 2 * max([bracketed, *units.values()]) > len(cells)


def names_a_summary(cell: str) -> bool:
    return _SUMMARY.fullmatch(cell.strip()) is not None


def names_a_mean(cell: str) -> bool:
    match = _SUMMARY.fullmatch(cell.strip())
    return bool(match and match["mean"])


def names_the_rows(cell: str) -> bool:
    """Such as "gene", which heads a column of names more often than it is one."""
    return _CORNER.fullmatch(cell.strip()) is not None
