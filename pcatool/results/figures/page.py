"""The HTML report: one page that needs no network, and whose policy forbids it one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template

import orjson

from pcatool.errors import printable
from pcatool.methods.fit import Fit, LinearFit
from pcatool.results import views
from pcatool.results.figures.charts import Chart, Charts
from pcatool.results.figures.options import Drawing
from pcatool.results.figures.plotly_spec import plain, plotly_spec
from pcatool.results.figures.points import ODDEST_ROWS
from pcatool.results.summary import summary_line

_TABLE_ROWS = 50
_COMPONENTS, _FEATURES = 6, 8


def report(fit: Fit, drawing: Drawing, written: Sequence[str]) -> bytes:
    charts = Charts(fit, range(1, min(3, len(fit.names)) + 1), drawing.color)
    points, heading = charts.points, fit.prepared.table.heading
    hovers = [plain(views.shortened(name, 80)) for name in points.names]
    for title, cells in zip(heading.labels, points.labels, strict=True):
        if cells is not points.names:
            prefix = f"<br>{plain(views.shortened(title))}: "
            hovers = [
                h + prefix + plain(views.shortened(c, 80))
                for h, c in zip(hovers, cells, strict=True)
            ]
    body: list[str] = []
    figures: list[object] = []
    for item in _sections(fit, charts):
        if isinstance(item, Chart):
            caption = ": ".join(filter(None, (item.title, item.caption)))
            plot = f'<div class="plot" id="figure{len(figures)}"></div>'
            body.append(f"<figure><figcaption>{escape(caption)}</figcaption>{plot}</figure>")
            figures.append(plotly_spec(item, hovers))
        else:
            body.append(item)
    # Inside a script, "<" could close it.
    data = orjson.dumps(figures, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"<", b"\\u003c")
    title = f"{fit.method.title} of {_file_name(fit)}"
    text = Template((files(__package__) / "page.html").read_text("utf-8")).substitute(
        title=escape(printable(title)),
        body="\n".join(body),
        figures=data.decode(),
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
    )
    return text.encode()


def _file_name(fit: Fit) -> str:
    """Without its folders, as the page is made to be passed on."""
    return os.path.basename(os.path.normpath(str(fit.prepared.table.layout["file"])))


def _table(rows: Sequence[Sequence[str]], has_header: bool = True, kind: str = "numbers") -> str:
    def line(index: int, row: Sequence[str]) -> str:
        tag = "th" if has_header and not index else "td"
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    return f'<table class="{kind}">{"".join(line(*row) for row in enumerate(rows))}</table>'


def _paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(printable(text))}</p>'


def _sections(fit: Fit, charts: Charts) -> Iterator[str | Chart]:
    prepared = fit.prepared
    heading = prepared.table.heading
    yield _paragraph(summary_line(fit))
    yield from (_paragraph(warning, "warning") for warning in fit.job.warnings)
    yield "<h2>Scores</h2>"
    yield charts.scores(2)
    if len(charts.axes) == 3:
        yield charts.scores(3)._replace(title="Scores in three dimensions (drag to turn)")
    if charts.model and len(heading.features) == 2:
        yield charts.reconstruction()
    yield "<h2>Variance</h2>"
    yield charts.scree()
    yield _table(fit.variance_section().texts(_TABLE_ROWS))
    for section in fit.sections():
        yield _table(section.texts())
        yield from map(_paragraph, section.remarks)
    if isinstance(fit, LinearFit):
        yield "<h2>Strongest loadings</h2>"
        yield charts.loadings()
        if len(charts.axes) > 1:
            yield charts.biplot()
        yield from _loading_tables(fit)
    if charts.limits:
        yield "<h2>Outliers</h2>"
        yield charts.outliers()
        yield from _outlier_table(fit, charts)
    yield "<h2>How the file was read</h2>"
    facts = {
        **{
            k: v
            for k, v in prepared.table.layout.items()
            if k not in ("inputs", "passed_over", "defaults")
        },
        "file": _file_name(fit),
        "features": list(map(views.shortened, heading.features[:6]))
        + [f"{len(heading.features):,} in all"][: len(heading.features) > 6],
        "labels": list(heading.labels),
        "missing cells": prepared.missing_cells,
        "steps": [step.description for step in prepared.recipe.steps],
    }
    yield _table(views.layout_rows(facts), has_header=False, kind="")


def _loading_tables(fit: LinearFit) -> Iterator[str]:
    features = fit.prepared.table.heading.features
    for name, column in zip(fit.names[:_COMPONENTS], fit.model.loadings().T, strict=False):
        rows = [
            [views.shortened(features[i]), f"{column[i]:+.3g}"]
            for i in views.strongest(column, _FEATURES)
        ]
        yield _table([[name, "loading"], *rows])


def _outlier_table(fit: Fit, charts: Charts) -> Iterator[str]:
    assert charts.limits
    points, facts = charts.points, charts.points.facts
    yield _paragraph(
        f"{points.flagged:,} of {fit.prepared.rows:,} rows pass a limit "
        f"(T² {charts.limits.t2:.4g}, "
        f"Q {charts.limits.q:.4g}). "
        f"About {charts.limits.alpha:.0%} of Gaussian rows would by chance."
    )
    rows = [
        [
            views.shortened(points.names[i]),
            f"{facts['t2'][i]:.4g}",
            f"{facts['q'][i]:.4g}",
            views.shortened(charts.features[int(facts["worst"][i])]),
        ]
        for i in views.strongest(facts["oddness"], min(ODDEST_ROWS, points.flagged))
    ]
    if rows:
        yield _table([["row", "T²", "Q", "most to blame"], *rows])
