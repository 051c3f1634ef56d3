"""Which kinds of figure a fit can have, and which suit it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType

from pcatool.errors import UsageError
from pcatool.results.figures.chart import Chart
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.kinds import KINDS

_SOME_AXES = 5


def _module(name: str) -> ModuleType:
    return import_module(f"{__package__}.kinds.{name}")


def _obstacle(name: str, data: FigureData) -> str:
    """Why the kind cannot be drawn, if it cannot."""
    kind = KINDS[name]
    if lacking := [data.lacks[need] for need in sorted(kind.needs) if need in data.lacks]:
        return lacking[-1]
    if len(data.fit.names) < kind.least_axes:
        return f"{kind.least_axes} components; give -k {kind.least_axes} or more"
    return ""


def _suits(name: str, data: FigureData) -> bool:
    suits = getattr(_module(name), "suits", None)
    return not suits or bool(suits(data))


def offered(data: FigureData) -> Iterator[str]:
    """The method's kinds that can be drawn, the most useful first."""
    for listed in data.fit.method.charts:
        before = [name for name, kind in KINDS.items() if kind.goes_before == listed]
        after = [name for name, kind in KINDS.items() if kind.goes_after == listed]
        for name in (*before, listed, *after):
            if not _obstacle(name, data) and (name == listed or _suits(name, data)):
                yield name


def most_useful(data: FigureData) -> str:
    count = len(data.drawing.axes)
    for name in offered(data):
        if (not count or KINDS[name].takes(count)) and _suits(name, data):
            return name
    raise UsageError("no usual picture of this fit shows those --axes; choose one with --kind")


def chart_of(name: str, data: FigureData, axes: Sequence[int] = ()) -> Chart:
    """`axes` are positions among `data.components`; by default, the first ones."""
    if obstacle := _obstacle(name, data):
        raise UsageError(f"--kind {name} needs {obstacle}")
    kind, asked = KINDS[name], len(data.drawing.axes)
    # A kind with a panel or a line for each component shows them all, unless there are many.
    usual, kept = kind.usual_axes, len(data.fit.names)
    if kind.most_axes > 3:
        usual = kept if kept <= kind.most_axes else _SOME_AXES
    count = asked if kind.takes(asked) else usual
    chart: Chart = _module(name).chart(data, axes or range(len(data.components))[:count])
    return chart
