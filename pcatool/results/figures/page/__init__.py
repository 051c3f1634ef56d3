"""The HTML report: one page that needs no network, and whose policy forbids it one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template

from pcatool.errors import printable
from pcatool.methods.base import Fit, Section
from pcatool.methods.interpret.association import association_section
from pcatool.results.figures.chart import in_turns
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.options import Drawing
from pcatool.results.figures.page import markup
from pcatool.results.figures.page.contributions import Contributing, contributing_rows, outlier_list
from pcatool.results.figures.page.data import Figure, figures_of, page_data
from pcatool.results.figures.page.provenance import Provenance
from pcatool.results.figures.points import Wanted
from pcatool.results.summary import summary_line

_SCRIPTS = ("data", "traces", "flatten", "layout", "names", "figures", "rows", "controls")
_COLOURING_CELLS, _COLOURING_FEATURES = 240_000, 200
_LISTED_COMPONENTS, _LISTED_FEATURES = 6, 8


def report(fit: Fit, drawing: Drawing, written: Sequence[str]) -> bytes:
    figure_data, provenance = FigureData(fit, drawing, tests_rows=True), Provenance(fit, written)
    if "rows" not in figure_data.lacks:
        figure_data.more_features = _colouring_features(figure_data)
    figures, contributing = figures_of(figure_data), contributing_rows(figure_data)
    body = list(_topics(figure_data, figures, contributing))
    data = page_data(figure_data, figures, contributing)
    opening = [markup.paragraph(summary_line(fit))]
    opening += [markup.paragraph(provenance.bare(text), "warning") for text in fit.job.warnings]
    opening += [markup.paragraph(provenance.bare(text), "note") for text in fit.job.notes]
    here = files(__package__)
    text = Template((here / "page.html").read_text("utf-8")).substitute(
        title=escape(printable(drawing.title or f"{fit.method.title} of {provenance.inputs()}")),
        style=(here / "page.css").read_text("utf-8"),
        opening="\n".join(opening),
        body="\n".join([*body, *provenance.markup()]),
        data=data,
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        script="\n".join((here / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
    )
    return text.encode()


def _colouring_features(data: FigureData) -> Sequence[int]:
    """Those that a reader can colour by: all, unless the page would grow too heavy."""
    rows = min(data.fit.prepared.rows, Wanted.most_rows)
    most = min(_COLOURING_CELLS // rows, _COLOURING_FEATURES)
    if "model" in data.lacks:
        return range(min(most, len(data.columns.features)))
    return in_turns(list(map(abs, data.loadings)), most)


def _topics(
    data: FigureData, figures: Sequence[Figure], contributing: Sequence[Contributing]
) -> Iterator[str]:
    fit, has_rows = data.fit, "rows" not in data.lacks
    associations = association_section(fit) if has_rows else None
    sections = [fit.variance_section(), *fit.sections(), *filter(None, [associations])]
    tables: dict[str, list[str]] = defaultdict(list)
    # A short table of all the loadings needs no extract.
    is_short = len(data.columns.features) <= _LISTED_FEATURES
    if "model" not in data.lacks and not (is_short and "Loadings" in {s.topic for s in sections}):
        tables["Loadings"].append(_strongest_loadings(data))
    for section in sections:
        tables[section.topic].append(markup.section(section))
    if data.has_outlier_scores:
        tables["Outliers"].append(outlier_list(data, contributing))
    # What the command was run for comes first.
    first = KINDS[fit.method.charts[0]].topic
    topics = sorted(dict.fromkeys(k.topic for k in KINDS.values()), key=lambda t: t != first)
    for topic in topics:
        parts = [markup.figure(f.kind, at) for at, f in enumerate(figures) if f.topic == topic]
        if parts := parts + tables.get(topic, []):
            yield from (markup.heading(topic), *parts)


def _strongest_loadings(data: FigureData) -> str:
    lists = []
    for title, loadings in zip(data.titles[:_LISTED_COMPONENTS], data.loadings, strict=False):
        shown = sorted(in_turns([abs(loadings)], _LISTED_FEATURES), key=lambda f: -loadings[f])
        rows = list(zip(data.feature_names(shown, 40), loadings[shown], strict=True))
        lists.append(markup.table(Section(title, [title, "loading"], rows, ("+#.3g",))))
    features, components = len(data.columns.features), len(data.fit.names)
    scope = (
        f"The strongest {min(features, _LISTED_FEATURES)} of {features:,} features, for "
        f"{len(lists)} of {components:,} components; --loadings FILE writes them all."
    )
    is_cut = features > _LISTED_FEATURES or len(lists) < components
    notes = [markup.paragraph(scope, "note")] if is_cut else []
    return f'<h3>Strongest loadings</h3><div class="lists">{"".join(lists)}</div>{"".join(notes)}'
