"""A label as levels or as numbers, for categories, covariates, associations and colours alike.

Cells are one level if they differ only in padding, or spell one whole number or truth value in two
ways, as 3 and 3.0 do. Every mark for missing is the empty level.

Tests: tests/preparing/test_categories.py, tests/preparing/test_label_numbers.py.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, listed, quoted
from pcatool.reading.scan.numbers import MISSING_LEVELS, NumberStyle, label_numbers

MOST_LEVELS, _MOST_AUTO_LEVELS = 1000, 20
# A column with so many more spellings than it may have levels is given up at a glance.
_SPELLINGS, _PROBED_ROWS = 3, 4000
# As a float is written. 01 and 1E5 may be codes, and 1.000 a thousand.
_FLOAT = re.compile(r"-?(0|[1-9]\d{0,20})([.,](?!\d{3}$)\d+)?([eE]\+\d\d)?")
# By each level's plain spelling: its shortest spelling so far, and its sums. None is too many.
LevelSums = dict[str, tuple[str, Array]] | None


def levels_of(column: Labels, na: Sequence[str]) -> tuple[list[str], Array]:
    """Its distinct cells, with any mark for missing as empty; and each row's index among them."""
    cells, codes = column.as_text().coded()
    marks = MISSING_LEVELS.union(token.lower() for token in na)
    texts = [cell.decode().strip() for cell in cells]
    return ["" if text.lower() in marks else text for text in texts], codes


def number_styles(columns: Columns, label: int) -> list[NumberStyle]:
    """The decimal marks that a label may have, the likelier first. --metadata has its own."""
    is_own = 0 <= columns.label_positions[label] < columns.width
    marks = ",." if is_own and columns.notation.decimal == "," else ".,"
    return [NumberStyle(mark, columns.label_na) for mark in marks]


def numbers_of(column: Labels, columns: Columns) -> Array:
    """A label's cells as numbers, shape (n,), with NaN for any other.

    They have the table's decimal mark, unless the other reads more of them, as in --metadata.
    """
    marks = ",." if columns.notation.decimal == "," else ".,"
    first = label_numbers(column, NumberStyle(marks[0], columns.label_na))[0]
    if not np.isnan(first).any():
        return first
    second = label_numbers(column, NumberStyle(marks[1], columns.label_na))[0]
    better, worse = sorted([first, second], key=lambda numbers: int(np.isnan(numbers).sum()))
    return np.where(np.isnan(better), worse, better)


def plainly(level: str) -> str:
    """The one spelling of a whole number or a boolean, which each format writes its own way."""
    if level.lower() in ("true", "false"):
        return level.lower()
    if _FLOAT.fullmatch(level) and (number := Decimal(level.replace(",", "."))) == int(number):
        return str(int(number))
    return level


def level_names(cells: Iterable[str]) -> dict[str, str]:
    """Each cell's level, by its shortest spelling among the `cells`."""
    texts = {
        cell: "" if (t := cell.strip()).lower() in MISSING_LEVELS else t for cell in set(cells)
    }
    names = {plainly(text): text for text in sorted(texts.values(), key=_brevity, reverse=True)}
    return {cell: names[plainly(text)] for cell, text in texts.items()}


def sums_by_level(column: Labels, na: Sequence[str], terms: Array, most: int) -> LevelSums:
    """The sums of the rows of `terms`, shape (n, m), at each of up to `most` levels."""
    probe = column.cut([0, min(len(terms), _PROBED_ROWS)])[0].cells()
    if len(set(probe)) > _SPELLINGS * most:
        return None
    levels, codes = levels_of(column, na)
    if len(levels) > _SPELLINGS * most or not levels:
        return None if levels else {}
    order = np.argsort(codes.astype(np.int16), kind="stable")  # a radix sort, for so narrow a type
    firsts = np.searchsorted(codes[order], np.arange(len(levels)))
    sums = np.add.reduceat(terms.take(order, axis=0), firsts)
    return _summed(zip(levels, sums, strict=True), most)


def merge_level_sums(first: LevelSums, second: LevelSums, most: int) -> LevelSums:
    if first is None or second is None:
        return None
    return _summed([*first.values(), *second.values()], most)


def _summed(parts: Iterable[tuple[str, Array]], most: int) -> LevelSums:
    found: dict[str, tuple[str, Array]] = {}
    for level, sums in parts:
        name, total = found.get(key := plainly(level), (level, 0 * sums))
        found[key] = min(name, level, key=_brevity), total + sums
    return found if len(found) <= most else None


def _brevity(spelling: str) -> tuple[int, str]:
    return len(spelling), spelling


def weigh_levels(
    table: Table, named: Sequence[int], others: Sequence[int]
) -> dict[int, dict[str, float]]:
    """The weight at each level: of the `named` labels, and of the `others` that are categories.

    One of the `others` is a category if it is text with 2 to 20 values that repeat.
    """
    columns = table.columns
    limits = dict.fromkeys(others, _MOST_AUTO_LEVELS + 1) | dict.fromkeys(named, MOST_LEVELS)

    def weigh(block: Block) -> list[LevelSums]:
        weights = block.weights_or_ones[:, None]
        return [
            sums_by_level(block.labels[label], columns.na, weights, most)
            if label in named or not block.labels[label].is_number
            else None
            for label, most in limits.items()
        ]

    found = table.store.fold(weigh, lambda a, b: list(map(merge_level_sums, a, b, limits.values())))
    chosen = {}
    for label, sums in sorted(zip(limits, found, strict=True)):
        name = quoted(columns.labels[label])
        if label in named and sums is None:
            raise PcaError(
                f"{name} has over {MOST_LEVELS:,} levels, too many for a category.\n"
                "If it names the rows, carry it with -l; else merge its rare levels."
            )
        levels = {level: float(weight[0]) for level, weight in (sums or {}).values()}
        count, most = len(levels.keys() - {""}), min(_MOST_AUTO_LEVELS, 2 * table.store.rows / 3)
        if levels and (label in named or 2 <= count <= most):
            chosen[label] = levels
            spellings = Counter(map(str.casefold, levels))
            if alike := [level for level in levels if spellings[level.casefold()] > 1]:
                table.store.job.warn_once(
                    f"{name}: {listed(alike)} differ only in letter case, but are separate levels"
                )
    return chosen
