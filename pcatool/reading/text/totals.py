"""Summary rows, known by their arithmetic."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pcatool.data.block import Block
from pcatool.data.packing import unpacked
from pcatool.data.values import Array
from pcatool.reading.columns.words import WORDS, says, words_of
from pcatool.reading.text.findings import Edge

_SEARCHED_ROWS = 25_000  # for subtotals; a table that has any shows one by then
_PLACES = 9
_EXACT = 1e-6
# Rounding explains a miss of up to this share of a sum. A label that says "total" allows more.
_ROUNDING, _LABELLED_ROUNDING, _LABELLED_MISS = 0.02, 0.05, 0.005
_LEAST_ROWS = 3
_SMALLEST_TELLING = 4  # 1 + 0 + 1 = 2 comes by chance
_MOST_UNNAMED_STATISTICS = 2
# A cell runs to the next delimiter or number, so that spaces may part the cells too.
_WORDED_CELL = re.compile(r'(?<![\w.])[^\W\d](?:(?! +[-+.]?\d)[^,;|\t"])*')
_TERSE_STATISTIC = re.compile(r'"?((25|50|75)%|[nN]["\s]*[,;|\t])')


class Subtotals:
    """Finds, among a table's first rows, those labelled as totals that sum the run before them."""

    def __init__(self) -> None:
        self.found: list[tuple[int, str]] = []  # each one's row and label
        self._refuted = 0  # are labelled so, but are no sums
        self._sums: Array | float = 0.0  # of the current run: each feature's sum and count

    def proven(self) -> list[tuple[int, str]]:
        """In a class that is merely called total, a row is a sum only now and then."""
        return self.found if len(self.found) > self._refuted else []

    def search(self, block: Block) -> None:
        if block.start >= _SEARCHED_ROWS or not block.labels or not block.values.shape[1]:
            return
        values, first = block.dense, 0
        for row, label in _labelled_as_totals(block):
            sums = np.asarray(self._sums + _sums_of(values[first:row]))
            if (rows := int(sums[1].max())) > 1:
                cells = unpacked(values[row]).astype(np.float64)
                with np.errstate(over="ignore", invalid="ignore"):
                    is_sum = _is_sum(cells, sums, rows, is_labelled=True)
                self.found += [(block.start + row, label)] * is_sum
                self._refuted += not is_sum
            self._sums, first = 0.0, row + 1
        self._sums = self._sums + _sums_of(values[first:])


def _labelled_as_totals(block: Block) -> list[tuple[int, str]]:
    """The rows with a label such as Total, North total or Subtotal."""
    endings, found = tuple(WORDS["total"]), dict[int, str]()
    for column in block.labels:
        cells = column.cells()
        lowered = b" ".join(cells).lower()
        if any(word.encode() in lowered for word in endings):
            named = {
                c for c in set(cells) if any(w.endswith(endings) for w in words_of(c.decode()))
            }
            found |= {row: cell.decode() for row, cell in enumerate(cells) if cell in named}
    return sorted(found.items())


def _sums_of(rows: Array) -> Array:
    numbers = unpacked(rows).astype(np.float64, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.array([np.nansum(numbers, axis=0), np.count_nonzero(numbers == numbers, axis=0)])


def kept_rows(first: Sequence[Edge], last: Sequence[Edge], sums: Array, rows: int) -> range:
    """The rows that are data, of a table that starts with `first` and ends with `last`."""
    with np.errstate(over="ignore", invalid="ignore"):
        ending = _summaries(last, sums, rows)
        if not ending:
            # A total may stand at both ends.
            again = _summaries([e for e in last if e.row], _without(sums, first[:1]), rows - 1)
            if again and _summaries(first[:1], _without(sums, last[-again:]), rows - again):
                ending = again
        stop = rows - ending
        opening = [edge for edge in reversed(first) if edge.row < stop]
        sums = _without(sums, last[len(last) - ending :])
        return range(_summaries(opening, sums, stop, is_end=False), stop)


def may_be_total(edge: Edge, sums: Array) -> bool:
    """Whether a first row may yet be the sum of the rest, given the `sums` so far with it."""
    with np.errstate(over="ignore", invalid="ignore"):
        reached = abs(sums[0] - edge.values) <= (1 + _LABELLED_ROUNDING) * abs(edge.values)
    return bool(2 * reached.sum() >= np.count_nonzero(~np.isnan(edge.values)) > 0)


def is_grand_total(edge: Edge, sums: Array, rows: int) -> bool:
    """Whether the other rows sum to twice this one, because their subtotals stand among them."""
    with np.errstate(over="ignore", invalid="ignore"):
        halves = _without(sums, [edge]) * [[0.5], [1]]
        has_room = rows > 2 * _LEAST_ROWS and np.count_nonzero(~np.isnan(edge.values)) > 1
        return bool(has_room) and _says(edge, "total") and _is_total(edge, halves, rows)


def summary_label(edge: Edge) -> str:
    """The cell that calls the row a total or a mean in so many words, if any."""
    for cell in _cells(edge):
        words = [word for word in words_of(cell) if word != "grand"]
        if len(words) == 1 and words[0] in (WORDS["total"] | WORDS["mean"]) - {"media"}:
            return cell
    return ""


def _summaries(edges: Sequence[Edge], sums: Array, rows: int, is_end: bool = True) -> int:
    """How many of the last of `edges` are a total or a mean of the rest, or go with one."""
    are_unnamed = [not _says(edge, "total", "mean", "statistic") for edge in edges]
    for size in range(min(len(edges), rows - 2), 0, -1):
        run = edges[-size:]
        if sum(are_unnamed[-size:]) > _MOST_UNNAMED_STATISTICS:
            continue
        rest = _without(sums, run)
        # A label that the rows before have too, such as a rating of "average", is a class.
        if any(says(label, "mean") for label in _labels(run) & _labels(edges[:-size])):
            continue
        proven = [e for e in run if _is_total(e, rest, rows - size) or _is_mean(e, rest)]
        if proven and all(_goes_with(e, proven, is_end) for e in run):
            return size
    return 0


def _goes_with(edge: Edge, proven: Sequence[Edge], is_end: bool) -> bool:
    label, first = summary_label(edge), proven[0]
    if any(edge is other for other in proven):
        return True
    if label:
        return label not in _labels(proven)  # or else both are subtotals
    # What follows a row that is plainly the mean is its spread, under whatever name.
    follows_mean = is_end and edge.row > first.row and says(summary_label(first), "mean")
    return follows_mean or _says(edge, "statistic", "total", "mean")


def _labels(edges: Sequence[Edge]) -> set[str]:
    return set(filter(None, map(summary_label, edges)))


def _cells(edge: Edge) -> list[str]:
    """Those that start with a word."""
    return [cell.strip() for cell in _WORDED_CELL.findall(edge.text)]


def _says(edge: Edge, *meanings: str) -> bool:
    cells = _cells(edge)
    is_terse = "statistic" in meanings and _TERSE_STATISTIC.match(edge.text) is not None
    return is_terse or any(says(cell, *meanings) for cell in cells if not cell[-1].isdigit())


def _without(sums: Array, edges: Sequence[Edge]) -> Array:
    for edge in edges:
        sums = sums - np.array([np.nan_to_num(edge.values), ~np.isnan(edge.values)])
    return sums


def _last_digits(row: Array) -> Array:
    """The size of each number's last digit."""
    steps = 10.0 ** -np.arange(_PLACES)[:, None]
    multiples = row / steps
    return np.asarray((steps * (abs(multiples - multiples.round()) < _EXACT)).max(axis=0))


def _is_total(edge: Edge, sums: Array, rows: int) -> bool:
    """In half of its cells, since a total row often averages its rates."""
    return _is_sum(edge.values, sums, rows, _says(edge, "total"))


def _is_sum(values: Array, sums: Array, rows: int, is_labelled: bool) -> bool:
    given = ~np.isnan(values) & ((values != 0) | (sums[0] != 0))
    row, (total, counts) = values[given], sums[:, given]
    miss = abs(row - total)
    if not len(row) or 2 * (miss <= _LABELLED_ROUNDING * abs(total)).sum() < len(row):
        return False
    rounding = _last_digits(row) * np.sqrt(counts + 1) + _EXACT * abs(total)
    if is_labelled:
        slack = np.minimum(rounding, _LABELLED_ROUNDING * abs(total)) + _LABELLED_MISS * abs(total)
        return bool(2 * (miss <= slack).sum() >= len(row))
    matches = (miss <= np.minimum(rounding, _ROUNDING * abs(total))) & (counts > 1)
    telling = matches & ((abs(row) >= _SMALLEST_TELLING) | (row % 1 > 0))
    return bool(rows >= _LEAST_ROWS and 2 * matches.sum() >= len(row) and telling.sum() > 1)


def _is_mean(edge: Edge, sums: Array) -> bool:
    """Any row is near the mean, so it must say so, and be that in every digit shown."""
    given = ~np.isnan(edge.values)
    if not (given.any() and _says(edge, "mean")):
        return False
    row, means = edge.values[given], (sums[0] / np.maximum(sums[1], 1))[given]
    return bool((abs(row - means) <= 0.501 * _last_digits(row) + _EXACT * abs(means)).all())
