"""The errors that users see."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Self


class PcaError(Exception):
    """Bad data or a failed write. The message says what, where and which option helps."""

    exit_code = 1
    absent: Sequence[str] = ()  # the columns that were looked for in vain

    def lacking(self, names: Sequence[str]) -> Self:
        self.absent = names
        return self

    def among_rows(self, row_names: Iterable[str], is_turned: bool) -> PcaError:
        """With that for its remedy, if most of the absent columns are among the names of rows."""
        names = set(row_names)
        if 2 * len(found := names.intersection(self.absent)) <= min(len(self.absent), len(names)):
            return self
        change = "leave out -T" if is_turned else "give -T"
        return type(self)(
            f"{str(self).splitlines()[0]}\nThe table has a row {quoted(min(found))} instead, so it "
            f"seems to be the wrong way round: {change}."
        )


class UsageError(PcaError):
    """A wrong call."""

    exit_code = 2


class PcaWarning(UserWarning):
    """How the Python API gives the warnings that the command line prints."""


class Place(NamedTuple):
    """A spot in an input. Blocks are read in parallel, so `line` starts out block-relative."""

    line: int
    column: str = ""
    file: str = ""
    unit: str = "line"

    def __str__(self) -> str:
        parts = (self.file, f"{self.unit} {self.line}", self.column and f"column {self.column}")
        return ", ".join(part for part in parts if part)

    def within(self, file: str, lines_before: int) -> Place:
        return self._replace(file=self.file or file, line=self.line + lines_before)


class PlacedError(PcaError):
    """A fault at a known spot in an input."""

    def __init__(self, place: Place, problem: str) -> None:
        super().__init__(place, problem)
        self.place = place
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"

    def within(self, file: str, lines_before: int) -> PlacedError:
        return PlacedError(self.place.within(file, lines_before), self.problem)


class RowFault(PcaError):
    """A fault in a row that is known by its position. Whoever read the table knows its line."""

    def __init__(self, position: int, column: str, problem: str) -> None:
        super().__init__(position, column, problem)
        self.position, self.column, self.problem = int(position), column, problem

    def __str__(self) -> str:
        return str(self.at(Place(self.position + 1, unit="row")))

    def at(self, row: Place) -> PlacedError:
        return PlacedError(row._replace(column=self.column and quoted(self.column)), self.problem)


def quoted(text: str, limit: int = 60) -> str:
    """Users' text as a message shows it: short, and with control codes spelled out."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(names: Sequence[str], limit: int = 5) -> str:
    shown = ", ".join(quoted(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """`text` with everything that could act on a terminal or a figure spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\xa0\u3000" else repr(c)[1:-1] for c in text)


def import_extra(module: str, extra: str, reason: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise PcaError(
            f'{reason}, which needs {module}.\nIn pcatool\'s folder, run: pip install ".[{extra}]"'
        ) from None
