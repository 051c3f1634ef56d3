"""Labels that are dates, as days since 1970."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from pcatool.data.dates import EPOCH, date_readings
from pcatool.data.values import Array


def days_of(cells: Sequence[str]) -> dict[str, float]:
    """For each of the distinct `cells`, if all are dates of one form."""
    readings = date_readings(cells).values()
    return (
        dict(zip(cells, min(readings, key=_unevenness).tolist(), strict=True)) if readings else {}
    )


def _unevenness(days: Array) -> float:
    """With day and month mistaken for each other, regular dates come in bursts."""
    steps = np.diff(np.unique(days))
    return round(float(steps.std() / steps.mean()), 1) if len(steps) else 0


def date_ticks(days: Array) -> list[tuple[float, str]]:
    first, last = np.nanmin(days), np.nanmax(days)
    is_short = 0 < last - first < 4 and bool((days % 1 > 0).any())
    ticks = np.linspace(first, last, 5)
    if not is_short:
        ticks = np.clip(np.floor(ticks), first, last)
    form = "%Y-%m-%d %H:%M" if is_short else "%Y-%m-%d"
    return [(day, f"{EPOCH + timedelta(day):{form}}") for day in np.unique(ticks).tolist()]
