"""Loadings for a terminal: as a matrix where that fits, and else each component's strongest."""

from __future__ import annotations

from collections.abc import Callable
from os import terminal_size

from pcatool.methods.interpret.loadings import ExplainedFit, by_component, style_for
from pcatool.methods.interpret.reliability import SALIENT
from pcatool.results.views import (
    aligned,
    bar,
    display_width,
    more_line,
    section_view,
    shortened,
    strongest,
)

_MATRIX_FEATURES, _LISTED_FEATURES = 60, 10


def loadings_view(
    fit: ExplainedFit, form: str, components: int, screen: terminal_size, dim: Callable[[str], str]
) -> str:
    """`dim` sets a small loading back."""
    count, view = min(components, len(fit.names)), None
    if len(fit.features) <= max(_MATRIX_FEATURES, screen.lines - 8):
        view = _matrix(fit, form, count, screen.columns, dim)
    view = (view or _lists(fit, form, count)) + more_line(len(fit.names) - count)
    if ends := fit.form_intervals.get(form, fit.loading_intervals):
        view += "\n" + section_view(fit.intervals_section(ends, count))
    if fit.model.correlations is None:
        return view
    return f"{view}\n{section_view(fit.correlations_section(fit.model.correlations, count))}"


def _matrix(
    fit: ExplainedFit, form: str, count: int, width: int, dim: Callable[[str], str]
) -> str | None:
    """Features are grouped under the component on which they load most, the strongest first."""
    model = fit.model
    values = model.loadings(form)[:, :count]
    sizes = abs(model.standardised(model.loadings())[:, :count])
    style = ".1f" if form == "contribution" else style_for(values)
    order = by_component(sizes)
    has_shares = form == "loading" and count == len(fit.names) < fit.prepared.rank_limit
    shares = fit.shares()["communality"] if has_shares else None
    rows = [["feature", *fit.names[:count], "" if shares is None else "communality"]]
    for index in order:
        cells = [format(value, style) for value in values[index].tolist()]
        share = "" if shares is None else f"{shares[index]:.3f}"
        rows.append([shortened(fit.features[index]), *cells, share])
    rows.append(["of the variance", *(f"{ratio:.1%}" for ratio in fit.ratios[:count]), ""])
    sides = "<" + ">" * (count + 1)
    if max(map(display_width, aligned(rows, sides).splitlines())) > width:
        return None

    def paint(row: int, column: int, cell: str) -> str:
        is_loading = 0 < row <= len(order) and 0 < column <= count
        return dim(cell) if is_loading and sizes[order[row - 1], column - 1] < SALIENT else cell

    titles = {"loading": fit.loadings_title, "contribution": "Contributions, in %"}
    return f"{titles.get(form, f'By {form}')}\n{aligned(rows, sides, paint)}"


def _lists(fit: ExplainedFit, form: str, count: int) -> str:
    values, sections = fit.model.loadings(form), []
    directions = values if form in ("correlation", "coefficient") else fit.model.basis
    for index, component in enumerate(fit.names[:count]):
        column = values[:, index]
        rows = [
            [
                "  + " if directions[i, index] > 0 else "  - ",
                shortened(fit.features[i]),
                f"{column[i]:.4g}{'%' if form == 'contribution' else ''}",
                bar(abs(column[i]) / abs(column).max()),
            ]
            for i in strongest(column, _LISTED_FEATURES)
            if column[i]
        ]
        title = f"{component} ({fit.ratios[index]:.1%} of the variance), by {form}\n"
        sections.append(title + (aligned(rows, "<<><") if rows else "  null\n"))
    return "\n".join(sections)
