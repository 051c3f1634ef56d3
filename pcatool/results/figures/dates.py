"""Labels that are dates, as days since 1970."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from pcatool.data.values import Array

_START = datetime(1970, 1, 1, tzinfo=UTC)
_DAYS = (
    *("%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%Y/%m/%d", "%Y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%Y年%m月%d日"),
)
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y")


def days_of(cells: Sequence[str]) -> dict[str, float]:
    """For each of the distinct `cells`, if all are dates of one form."""
    if not cells or not any(map(str.isdecimal, cells[0])):
        return {}
    with suppress(ValueError):
        return _read(cells, datetime.fromisoformat)
    clock = {0: "", 1: " %H:%M"}.get(cells[0].count(":"), " %H:%M:%S")
    readings = []
    # Every form has a mark or a word in it.
    for form in () if cells[0].isdecimal() else (*_DAYS, *_MONTHS):
        with suppress(ValueError):
            readings.append(_read(cells, partial(_in_form, form + clock)))
    return min(readings, key=_unevenness, default={})


def _in_form(form: str, cell: str) -> datetime:
    return datetime.strptime(cell, form)


def _read(cells: Sequence[str], read: Callable[[str], datetime]) -> dict[str, float]:
    moments = (read(cell.strip()) for cell in cells)
    days = ((m.replace(tzinfo=m.tzinfo or UTC) - _START) / timedelta(1) for m in moments)
    return dict(zip(cells, days, strict=True))


def _unevenness(days: dict[str, float]) -> float:
    """With day and month mistaken for each other, regular dates come in bursts."""
    steps = np.diff(np.unique(list(days.values())))
    return round(float(steps.std() / steps.mean()), 1) if len(steps) else 0


def date_ticks(days: Array) -> list[tuple[float, str]]:
    first, last = np.nanmin(days), np.nanmax(days)
    is_short = 0 < last - first < 4 and bool((days % 1 > 0).any())
    ticks = np.linspace(first, last, 5)
    if not is_short:
        ticks = np.clip(np.floor(ticks), first, last)
    form = "%Y-%m-%d %H:%M" if is_short else "%Y-%m-%d"
    return [(day, f"{_START + timedelta(day):{form}}") for day in np.unique(ticks).tolist()]
