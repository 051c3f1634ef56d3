"""Reading labels as dates."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from pcatool.data.values import Array

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAYS = (
    *("%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%Y/%m/%d", "%Y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%Y年%m月%d日"),
    *("%d.%m.%y", "%d %B %Y", "%B %d, %Y", "%d%b%Y", "%Y.%m.%d"),
)
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y %b", "%YM%m", "%Y年%m月")
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])|Q([1-4])[- ](\d{4})", re.IGNORECASE)


def date_readings(cells: Sequence[str], may_be_years: bool = False) -> dict[str, Array]:
    """Days since 1970, under each form that all the `cells` fit. 01/02/2030 fits two.

    Bare years and the likes of 203001 are dates only if they `may_be_years`.
    """
    first = cells[0].strip() if cells else ""
    if not any(map(str.isdecimal, first)):
        return {}
    readers: dict[str, Callable[[str], datetime]] = {"ISO": datetime.fromisoformat}
    if first.isdecimal():
        readers |= {"year": _year_or_month} if may_be_years else {}
    else:
        clock = {0: "", 1: " %H:%M"}.get(first.count(":"), " %H:%M:%S")
        clock = clock.replace("%H", "%I") + " %p" if first[-2:].upper() in ("AM", "PM") else clock
        readers |= {form: partial(_in_form, form + clock) for form in (*_DAYS, *_MONTHS)}
        readers["quarter"] = _quarter
    found = {}
    for form, read in readers.items():
        with suppress(ValueError):
            days = {cell: _days(read(cell.strip())) for cell in _distinct(cells, read)}
            found[form] = np.array([days[cell] for cell in cells])
            if form == "ISO":
                break
    return found


def _distinct(cells: Sequence[str], read: Callable[[str], datetime]) -> set[str]:
    read(cells[0].strip())  # most forms fail here, before the work
    return set(cells)


def _days(moment: datetime) -> float:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / timedelta(1)


def _in_form(form: str, cell: str) -> datetime:
    return datetime.strptime(cell, form)


def _year_or_month(cell: str) -> datetime:
    if len(cell) not in (4, 6) or not 1500 <= int(cell[:4]) <= 2200:
        raise ValueError(cell)
    return datetime(int(cell[:4]), int(cell[4:] or 1), 1)


def _quarter(cell: str) -> datetime:
    if not (match := _QUARTER.fullmatch(cell)):
        raise ValueError(cell)
    return datetime(int(match["year"] or match[4]), 3 * int(match["quarter"] or match[3]) - 2, 1)
