"""The HTML report: one page that needs no network, and whose policy forbids it one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from pcatool.methods.base import Fit
from pcatool.methods.interpret.association import association_section
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.options import Drawing
from pcatool.results.figures.page import markup, tables
from pcatool.results.figures.page.contributions import outlier_opening, outlier_tables
from pcatool.results.figures.page.data import Figure, figures_of, page_data
from pcatool.results.figures.page.features import held_features
from pcatool.results.figures.page.provenance import Provenance
from pcatool.results.figures.page.wording import Wording, wording_of
from pcatool.results.summary import summary_line

_HERE = Path(__file__).parent
_SCRIPTS = (
    *("data", "traces", "outlines", "flatten", "layout", "names", "saving", "figures"),
    *("card", "selection", "search", "tables", "controls"),
)
_TOPICS = ("Ranks", "Scores", "Associations", "Variance", "Loadings", "Outliers")


def report(fit: Fit, drawing: Drawing, written: Sequence[str]) -> bytes:
    figure_data, provenance = FigureData(fit, drawing, tests_rows=True), Provenance(fit, written)
    figure_data.more_features = held_features(figure_data)
    figures, first = figures_of(figure_data), _first_topic(fit)
    wording = wording_of(fit, first)
    body = list(_topics(figure_data, figures, first, wording))
    data = page_data(figure_data, figures)
    opening = [markup.paragraph(wording.lead, "lead"), markup.paragraph(summary_line(fit))]
    opening += [markup.paragraph(provenance.bare(text), "warning") for text in fit.job.warnings]
    opening += [markup.paragraph(provenance.bare(text), "note") for text in fit.job.notes]
    subject = f"{fit.method.title} of {provenance.inputs()}"
    if fit.is_saved_model:
        subject = f"{provenance.inputs()} under a saved model"
    parts = {
        b"title": markup.text(drawing.title or subject).encode(),
        b"style": (_HERE / "page.css").read_bytes(),
        b"opening": "\n".join(opening).encode(),
        b"body": "\n".join([*body, *provenance.markup()]).encode(),
        b"data": data,
        b"plotly": _plotly_script(),
        b"script": b"\n".join((_HERE / "script" / f"{name}.js").read_bytes() for name in _SCRIPTS),
    }
    return re.sub(rb"\$(\w+)", lambda slot: parts[slot[1]], (_HERE / "page.html").read_bytes())


def _plotly_script() -> bytes:
    """Found without importing the package, which is slow."""
    spec = find_spec("plotly")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("No module named 'plotly'", name="plotly")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()


def _first_topic(fit: Fit) -> str:
    """What the command was run for."""
    if tables.has_ranks(fit):
        return "Ranks"
    return "Associations" if "associations" in fit.own_tables else KINDS[fit.method.charts[0]].topic


def _topics(
    data: FigureData, figures: Sequence[Figure], first: str, wording: Wording
) -> Iterator[str]:
    fit, parts = data.fit, defaultdict[str, list[str]](list)
    if data.has_outlier_scores:
        parts["Outliers"].append(outlier_opening(data))
    for at, (kind, topic, _) in enumerate(figures):
        parts[topic].append(markup.figure(kind, at, wording.notes.get(kind, "")))
    if first == "Ranks":
        parts[first].append(tables.ranks(data))
    if "rows" not in data.lacks and (associations := association_section(fit)):
        parts["Associations"].append(markup.section(associations))
    sections = [tables.variance_section(fit), *fit.sections()]
    # A short table of all the loadings needs no extract.
    is_short = len(data.columns.features) <= markup.UNFOLDED_ROWS
    if "model" not in data.lacks and not (is_short and "Loadings" in {s.topic for s in sections}):
        parts["Loadings"].append(tables.strongest_loadings(data))
    for section in sections:
        parts[section.topic].append(tables.section_markup(fit, section))
    if data.has_outlier_scores:
        parts["Outliers"] += outlier_tables(data)
    for topic in dict.fromkeys([first, *_TOPICS, *parts]):
        if parts[topic]:
            yield from (markup.heading(wording.headings.get(topic, topic)), *parts[topic])
