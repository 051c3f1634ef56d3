"""Lists of columns as users type them: names, positions, ranges, patterns and files of names."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import UsageError, counted, listed, quoted
from pcatool.options import require

_NUMERIC_NAME = re.compile(r"(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(?: ?(?:[^\W\d]{1,3}|cm-1))?")
_TAKE_PUBLISHED_LISTS = ("-x", "--keep")
_PIPED_LISTS: dict[str, list[str]] = {}


class ColumnLists:
    """Resolves names, 1-based positions, ranges, * patterns and @FILE."""

    def __init__(
        self,
        names: Sequence[str],
        groups: Mapping[str, range] | None = None,
        takes_positions: bool = True,
    ) -> None:
        self.names, self.groups, self._takes_positions = names, groups or {}, takes_positions

    @cached_property
    def _by_name(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact: dict[str, list[int]] = {name: list(items) for name, items in self.groups.items()}
        loose: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            exact.setdefault(name, []).append(position)
            loose.setdefault(loosely(name), []).append(position)
        return exact, loose

    def positions(self, lists: Sequence[str], option: str, may_lack: bool = False) -> list[int]:
        entries = self._entries(lists, option)
        found = {item: self._found(item) for entry in entries for item in entry}
        if not may_lack and (lacking := self.lacking(lists, option, lambda x: bool(found[x]))):
            raise UsageError(
                f"{option}: there is no column {quoted(lacking[0])}.\nThe input has "
                f"{counted(len(self.names), 'column')}: {listed(self.names, 12)}."
            ).lacking(lacking[:1])
        return [at for entry in entries for item in entry for at in found[item]]

    def split(self, lists: Sequence[str], option: str) -> tuple[list[str], list[str]]:
        """The items of the `lists` that name a column, and those that name none."""
        items = [item for entry in self._entries(lists, option) for item in entry]
        found = [bool(self._found(item)) for item in items]
        return list(compress(items, found)), list(compress(items, map(operator.not_, found)))

    def lacking(
        self, lists: Sequence[str], option: str, is_found: Callable[[str], bool]
    ) -> list[str]:
        """The items whose absence is a mistake.

        A published list of genes or variants always has some that a table lacks.
        """
        entries = self._entries(lists, option)
        if option in _TAKE_PUBLISHED_LISTS:
            entries = [entry for entry in entries if not any(map(is_found, entry))]
        return [item for entry in entries for item in entry if not is_found(item)]

    def _entries(self, lists: Sequence[str], option: str) -> list[list[str]]:
        """Each item that was typed by itself, and the items of each @FILE together."""
        return [
            _listed_in(item[1:], option)
            if item.startswith("@") and not self._named(item)
            else [item]
            for text in lists
            for item in ([text] if self._named(text) else text.split(","))
        ]

    def _found(self, item: str) -> list[int]:
        return self._named(item) or self._span(item.strip())

    def _named(self, item: str) -> list[int]:
        exact, loose = self._by_name
        return exact.get(item) or loose.get(loosely(item), [])

    def _single(self, item: str) -> list[int]:
        is_position = item.isdecimal() and len(item) < 10 and 1 <= int(item) <= len(self.names)
        is_position &= self._takes_positions
        return (item and self._named(item)) or ([int(item) - 1] if is_position else [])

    def _span(self, item: str) -> list[int]:
        if single := self._single(item):
            return single
        for dash in re.finditer("-", item):
            first, last = item[: dash.start()].strip(), item[dash.end() :].strip()
            if by_value := self._by_value(first, last):
                return by_value
            start = self._single(first) if first else [0]
            stop = self._single(last) if last else [len(self.names) - 1]
            if start and stop and (first or last):
                return list(range(min(start + stop), max(start + stop) + 1))
        pattern = ".*".join(map(re.escape, item.split("*")))
        for flags in (re.DOTALL, re.DOTALL | re.IGNORECASE) if "*" in item else ():
            if found := [i for i, n in enumerate(self.names) if re.fullmatch(pattern, n, flags)]:
                return found
        return []

    @cached_property
    def _numbers(self) -> Array:
        return np.array(list(map(as_number, self.names)))

    def _by_value(self, first: str, last: str) -> list[int]:
        """Where most names are numbers, those in a range, unless its ends can only be positions."""
        ends = np.array([as_number(end) for end in (first, last) if end])
        if not len(ends) or np.isnan(ends).any() or np.isnan(self._numbers).mean() > 0.5:
            return []
        numbers = self._numbers
        are_positions = (ends % 1 == 0) & (ends >= 1) & (ends <= len(numbers))
        are_outside = (ends < np.nanmin(numbers)) | (ends > np.nanmax(numbers))
        has_units = not any(name.strip()[-1:].isdigit() for name in self.names[-2:])
        if (are_positions & (are_outside | has_units)).all():
            return []
        low, high = ends.min() if first else -np.inf, ends.max() if last else np.inf
        return list(np.flatnonzero((numbers >= low) & (numbers <= high)).tolist())


def as_number(name: str) -> float:
    """Of a name such as 900 or 900 nm; NaN for any other."""
    match = _NUMERIC_NAME.fullmatch(name.strip())
    return float(match[1].replace(",", ".")) if match else np.nan


def _listed_in(path: str, option: str) -> list[str]:
    """A name a line. A pipe can be read only once, so its names are kept."""
    if path in _PIPED_LISTS:
        return _PIPED_LISTS[path]
    try:
        with open(path, encoding="utf-8-sig") as file:
            names = [line.strip() for line in file if line.strip()]
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(f"{option}: cannot read the list {quoted(path)}: {reason}.") from None
    require(names, f"{option}: the list {quoted(path)} is empty")
    if not os.path.isfile(path):
        _PIPED_LISTS[path] = names
    return names


def loosely(name: str) -> str:
    """Without letter case, spacing, or the apostrophe that keeps a spreadsheet from running it."""
    return " ".join(name.removeprefix("'").casefold().split())
