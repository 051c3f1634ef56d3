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
from pcatool.results.figures.figure_data import Subject
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.options import Drawing
from pcatool.results.figures.page import markup
from pcatool.results.figures.page.contributions import Blamed, blamed_rows, outlier_list
from pcatool.results.figures.page.data import Figure, figures_of, page_data
from pcatool.results.figures.page.provenance import Provenance
from pcatool.results.figures.points import Wanted
from pcatool.results.summary import summary_line

_SCRIPTS = ("data", "traces", "flatten", "layout", "names", "figures", "rows", "controls")
_COLOURING_CELLS, _COLOURING_FEATURES = 240_000, 200
_LISTED_COMPONENTS, _LISTED_FEATURES = 6, 8


def report(fit: Fit, drawing: Drawing, written: Sequence[str]) -> bytes:
    subject, provenance = Subject(fit, drawing, is_judged=True), Provenance(fit, written)
    if "rows" not in subject.lacks:
        subject.more_features = _colouring_features(subject)
    figures, blamed = figures_of(subject), blamed_rows(subject)
    body = list(_topics(subject, figures, blamed))
    data = page_data(subject, figures, blamed)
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


def _colouring_features(subject: Subject) -> Sequence[int]:
    """Those that a reader can colour by: all, unless the page would grow too heavy."""
    rows = min(subject.fit.prepared.rows, Wanted.most_rows)
    most = min(_COLOURING_CELLS // rows, _COLOURING_FEATURES)
    if "model" in subject.lacks:
        return range(min(most, len(subject.heading.features)))
    return in_turns(list(map(abs, subject.loadings)), most)


def _topics(subject: Subject, figures: Sequence[Figure], blamed: Sequence[Blamed]) -> Iterator[str]:
    fit, has_rows = subject.fit, "rows" not in subject.lacks
    associations = association_section(fit) if has_rows else None
    sections = [fit.variance_section(), *fit.sections(), *filter(None, [associations])]
    tables: dict[str, list[str]] = defaultdict(list)
    # A short table of all the loadings needs no extract.
    is_short = len(subject.heading.features) <= _LISTED_FEATURES
    if "model" not in subject.lacks and not (
        is_short and "Loadings" in {s.topic for s in sections}
    ):
        tables["Loadings"].append(_strongest_loadings(subject))
    for section in sections:
        tables[section.topic].append(markup.section(section))
    if subject.has_verdicts:
        tables["Outliers"].append(outlier_list(subject, blamed))
    # What the command was run for comes first.
    first = KINDS[fit.method.charts[0]].topic
    topics = sorted(dict.fromkeys(k.topic for k in KINDS.values()), key=lambda t: t != first)
    for topic in topics:
        parts = [markup.figure(f.kind, at) for at, f in enumerate(figures) if f.topic == topic]
        if parts := parts + tables.get(topic, []):
            yield from (markup.heading(topic), *parts)


def _strongest_loadings(subject: Subject) -> str:
    lists = []
    for title, loadings in zip(subject.titles[:_LISTED_COMPONENTS], subject.loadings, strict=False):
        shown = sorted(in_turns([abs(loadings)], _LISTED_FEATURES), key=lambda f: -loadings[f])
        rows = list(zip(subject.feature_names(shown, 40), loadings[shown], strict=True))
        lists.append(markup.table(Section(title, [title, "loading"], rows, ("+#.3g",))))
    features, components = len(subject.heading.features), len(subject.fit.names)
    scope = (
        f"The strongest {min(features, _LISTED_FEATURES)} of {features:,} features, for "
        f"{len(lists)} of {components:,} components; --loadings FILE writes them all."
    )
    is_cut = features > _LISTED_FEATURES or len(lists) < components
    notes = [markup.paragraph(scope, "note")] if is_cut else []
    return f'<h3>Strongest loadings</h3><div class="lists">{"".join(lists)}</div>{"".join(notes)}'
