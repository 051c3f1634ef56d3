"""The tests of --where and --fit-where, such as `sex=Female` or `age>=18`.

A missing cell equals only NA, and is neither less nor greater than anything.

Tests: tests/preparing/test_choosing.py.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.dates import date_readings
from pcatool.data.labels import naturally
from pcatool.data.store import Store
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, RowFault, UsageError, counted, listed, quoted
from pcatool.options import require
from pcatool.preparing.levels import levels_of, numbers_of, plainly
from pcatool.reading.columns.matching import find_names
from pcatool.reading.scan.numbers import MISSING_LEVELS

_SIGN = re.compile(r"[!<>=]=|[<>=]")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FLOAT32_EPSILON = float(np.finfo(np.float32).eps)


class Condition(NamedTuple):
    flag: str
    column: str
    sign: str
    value: str

    def __str__(self) -> str:
        return f"{self.flag} {quoted(self.column + self.sign + self.value)}"

    @property
    def values(self) -> list[str]:
        """The items of a list such as `0,8,NA`, with any mark for missing as an empty text."""
        items = [item.strip() for item in self.value.split(",")]
        return ["" if item.lower() in MISSING_LEVELS else item for item in items]


def readings(text: str, flag: str) -> list[Condition]:
    """Each way to split a test into column, sign and value, as a name may hold a sign too."""
    found = [
        Condition(flag, text[: sign.start()].strip(), sign[0], text[sign.end() :].strip())
        for sign in _SIGN.finditer(text)
        if sign.start()
    ]
    require(
        found,
        f"{flag} is a test such as sex=Female, day=0,8 or 'age>=18', not {quoted(text)}.\n"
        "Put the test in quotes, or the shell takes < and > as redirections.",
    )
    return found


def passing(table: Table, texts: Iterable[str], flag: str) -> Array:
    """For each row of a table that has all its rows, whether it passes all the tests."""
    passes = np.ones(table.store.rows, bool)
    for text in texts:
        condition, at = _resolved(readings(text, flag), table.columns)
        labels = len(table.columns.labels)
        if at < labels:
            passes &= _of_label(condition, table, at)
        else:
            passes &= _of_feature(condition, table, at - labels)
    return passes


def _resolved(conditions: Sequence[Condition], columns: Columns) -> tuple[Condition, int]:
    """The first reading whose column exists, and its place among the labels, then features."""
    names = [*columns.labels, *columns.features]
    places = [str(place + 1) for place in (*columns.label_positions, *columns.feature_positions)]
    for known in (names, places):
        for condition in conditions:
            if (at := find_names([condition.column], known)[0]) is not None:
                return _in_codes(condition, columns.value_labels.get(names[at], {})), at
    first = conditions[0]
    hint = _nearest(first.column, names) or f"The table has {listed(names, 12)}."
    raise UsageError(f"{first.flag}: there is no column {quoted(first.column)}.\n{hint}").lacking(
        [first.column]
    )


def _in_codes(condition: Condition, value_labels: Mapping[str, str]) -> Condition:
    """A survey's answers may be given by their value labels. A code stands for itself."""
    codes = {text: code for code, text in value_labels.items() if text not in value_labels}
    if not codes:
        return condition
    items = [condition.value] if condition.value in codes else condition.value.split(",")
    return condition._replace(value=",".join(codes.get(item.strip(), item) for item in items))


def _nearest(text: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    folded = {name.casefold(): name for name in known}
    near = get_close_matches(text.casefold(), folded, 1)
    return f"Did you mean {quoted(folded[near[0]])}?" if near else ""


def _by_row(store: Store, test: Callable[[Block], Array]) -> Array:
    return np.concatenate(list(store.map(test)))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _of_feature(condition: Condition, table: Table, at: int) -> Array:
    order = _ORDERS.get(condition.sign)
    texts = [condition.value] if order else list(filter(None, condition.values))
    numbers = np.array(list(map(_number, texts)))
    require(
        not np.isnan(numbers).any(),
        f"{condition}: the column holds numbers, so compare it with one, such as 2.5",
    )
    if (
        table.epsilon is not None
        and _FLOAT32_EPSILON / 4 < table.epsilon[at] < 2 * _FLOAT32_EPSILON
    ):
        with np.errstate(over="ignore"):
            numbers = numbers.astype(np.float32)  # as the cells were rounded
    store = table.store.only_columns([at]).unlabelled()
    if order:
        return _by_row(store, lambda block: order(block.dense[:, 0], numbers[0]))
    names_gaps = "" in condition.values

    def is_named(block: Block) -> Array:
        cells = block.dense[:, 0]
        return np.asarray(np.isin(cells, numbers) | (np.isnan(cells) & names_gaps))

    return _by_row(store, is_named) ^ (condition.sign == "!=")


def _of_label(condition: Condition, table: Table, at: int) -> Array:
    store, columns = table.store.only_columns(), table.columns
    na, order = columns.label_na, _ORDERS.get(condition.sign)
    if not order:
        return _of_levels(condition, store, at, na) ^ (condition.sign == "!=")
    if np.isnan(bound := _number(condition.value)):
        return _of_dates(condition, store, at, na)

    def compared(block: Block) -> Array:
        numbers = numbers_of(block.labels[at], columns)
        if (unread := np.isnan(numbers)).any():
            levels, codes = levels_of(block.labels[at].where(unread), na)
            if (is_text := np.array(list(map(bool, levels)))[codes]).any():
                raise RowFault(
                    block.positions[unread][is_text][0],
                    condition.column,
                    f"{condition} compares numbers, but this is "
                    f"{quoted(levels[codes[is_text][0]])}.\n"
                    "Test text with = or !=, and dates with a whole date, such as 2030-01-31.",
                )
        return np.asarray(order(numbers, bound))

    return _by_row(store, compared)


def _key(level: str) -> str:
    """One spelling for 3 and 3.0, and for 0.5 and 0.50. Codes such as 007 stay as they are."""
    plain = plainly(level)
    return plain.rstrip("0") if re.fullmatch(r"-?\d+\.\d*[1-9]0+", plain) else plain


def _of_levels(condition: Condition, store: Store, at: int, na: Sequence[str]) -> Array:
    """Whether each cell is one that the test names. A level may hold commas itself."""
    whole, wanted = condition.value, set(map(_key, condition.values))
    named = wanted | {whole}

    def is_named(block: Block) -> tuple[Array, set[str]]:
        levels, codes = levels_of(block.labels[at], na)
        keys = list(map(_key, levels))
        hits = np.array([key in named for key in keys], bool)
        return hits[codes], (named | {""}).intersection(keys)

    hits, seen = zip(*store.map(is_named), strict=True)
    found = set[str]().union(*seen)
    if whole not in found and (absent := sorted(wanted - found - {""})):
        levels = sorted(filter(None, _distinct(store, at, na)), key=naturally)
        hint = _nearest(absent[0], levels) or f"The column has {listed(levels, 8)}."
        if condition.sign != "!=" and not wanted & found:
            raise PcaError(f"{condition} leaves no rows: none has {listed(absent)}.\n{hint}")
        store.job.warn(f"{condition}: no row has {listed(absent)}. {hint}")
    if condition.sign == "!=" and "" in found - wanted:
        store.job.note(f"rows in which the cell is missing pass {condition}; add ,NA to stop them")
    return np.concatenate(hits)


def _distinct(store: Store, at: int, na: Sequence[str]) -> set[str]:
    return store.fold(lambda block: set(levels_of(block.labels[at], na)[0]), operator.ior)


def _of_dates(condition: Condition, store: Store, at: int, na: Sequence[str]) -> Array:
    """The test's date is written as the column's are, or as 2030-01-31."""
    bounds = date_readings([condition.value])
    require(
        bounds,
        f"{condition}: {condition.sign} needs a number, or a date such as 2030-01-31; "
        "text is tested with = or !=",
    )
    cells = sorted(_distinct(store, at, na) - {""})
    outcomes = {
        _ORDERS[condition.sign](days, bound[0]).tobytes()
        for form, days in date_readings(cells).items()
        if (bound := bounds.get(form, bounds.get("ISO"))) is not None
    }
    if len(outcomes) != 1:
        problem = "can be read in two ways" if outcomes else "are not all dates of that form"
        raise PcaError(
            f"{condition}: the {counted(len(cells), 'value')} of the column, such as "
            f"{listed(cells[:1])}, {problem}.\nWrite the dates as 2030-01-31."
        )
    chosen = {cell for cell, passes in zip(cells, outcomes.pop(), strict=True) if passes}

    def is_chosen(block: Block) -> Array:
        levels, codes = levels_of(block.labels[at], na)
        return np.asarray(np.array([level in chosen for level in levels], bool)[codes])

    return _by_row(store, is_chosen)
