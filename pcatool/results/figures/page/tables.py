"""The page's own tables: the ranks, the eigenvalues, and the loadings in order."""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.values import Array
from pcatool.methods.base import Embedding, Fit, Section
from pcatool.methods.interpret.loadings import ExplainedFit, by_component
from pcatool.methods.interpret.reliability import SALIENT
from pcatool.results.figures.abridging import abridged
from pcatool.results.figures.chart import in_turns, largest
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import components_caption, strongest_caption
from pcatool.results.figures.page import markup

_LISTED_COMPONENTS, _LISTED_FEATURES = 6, 8


def variance_section(fit: Fit) -> Section:
    section = fit.variance_section()
    if not isinstance(fit, Embedding):
        return section
    pairs = zip(section.rows, fit.scree(0).values.tolist(), strict=False)
    rows = [[name, eigenvalue, *rest] for (name, *rest), eigenvalue in pairs]
    header = ["axis", "eigenvalue", *section.header[1:]]
    return Section("Eigenvalues", header, rows, (".6g", *section.styles))


def section_markup(fit: Fit, section: Section) -> str:
    """Rotated loadings are grouped by the factor that each feature loads most on."""
    count = sum(name in fit.names for name in section.header)
    is_simple = isinstance(fit, ExplainedFit) and (fit.unrotated or fit.method.name == "factor")
    if not (is_simple and count and section.header[0] == "feature"):
        return markup.section(section)
    places = [at for at, name in enumerate(section.header) if name in fit.names]
    sizes = abs(np.array([[row[at] for at in places] for row in section.rows], float))
    main = sizes.argmax(axis=1)
    order = np.array(by_component(sizes))
    looks = np.full((len(sizes), len(section.header)), "", object)
    remark = "Features are grouped by their largest loading, which is bold."
    if np.isclose(fit.total_variance, fit.prepared.scaling.varies.sum()):  # as correlations are
        looks[:, places] = np.where(sizes < SALIENT, "weak", "")
        remark += f" Those under {SALIENT} are grey."
    looks[np.arange(len(main)), np.take(places, main)] += " main"
    looks[order[1:][np.diff(main[order]) > 0]] += " first"
    rows = [section.rows[at] for at in order]
    grouped = section._replace(rows=rows, remarks=[remark, *section.remarks])
    return markup.section(grouped, looks[order].tolist())


def strongest_loadings(data: FigureData) -> str:
    lists = []
    for title, loadings in zip(data.titles[:_LISTED_COMPONENTS], data.loadings, strict=False):
        shown = sorted(in_turns([abs(loadings)], _LISTED_FEATURES), key=lambda f: -loadings[f])
        rows = list(zip(data.feature_names(shown, 40), loadings[shown], strict=True))
        lists.append(markup.table(Section(title, [title, "loading"], rows, ("+#.3g",))))
    features, components = len(data.columns.features), len(data.fit.names)
    cuts = [
        strongest_caption(features, _LISTED_FEATURES),
        components_caption(components, len(lists)),
    ]
    scope = " ".join([*filter(None, cuts), "--loadings FILE writes them all."])
    note = markup.paragraph(scope, "note") if any(cuts) else ""
    return f'<h3>Strongest loadings</h3><div class="lists">{"".join(lists)}</div>{note}'


def has_ranks(fit: Fit) -> bool:
    scores = fit.own_tables.get("scores")
    return bool(scores and "composite" in scores.columns.features)


def ranks(data: FigureData) -> str:
    """The head of the ranking, from the very table that the command writes."""
    table = data.fit.own_tables["scores"]
    composite, own = table.columns.features.index("composite"), len(data.columns.labels)

    def leading(block: Block) -> Block:
        keep = np.zeros(block.rows, bool)
        keep[largest(block.dense[:, composite], markup.MOST_ROWS)] = True
        return block.where(keep)

    found = leading(stack_blocks(list(table.store.map(leading))))
    values: Array = found.dense[:, composite]
    labels, numbers, points = [c.texts() for c in found.labels], found.positions + 1, data.points
    naming = points.labels.index(points.naming) if points.naming in points.labels[:own] else None
    texts = [""] * found.rows if naming is None else labels[naming]
    names = abridged([t.strip() or f"row {n}" for t, n in zip(texts, numbers, strict=True)], 40)
    point_of = {number: point for point, number in enumerate(points.numbers.tolist())}
    order = np.argsort(-values, kind="stable").tolist()
    starts = [markup.row_button(names[at], point_of.get(numbers[at])) for at in order]
    rows = [[*(column[at] for column in labels[own:]), f"{values[at]:z.3f}"] for at in order]
    header = ["row", *table.columns.labels[own:], "composite"]
    return f"<section>{markup.grid(header, rows, starts, total=data.fit.prepared.rows)}</section>"
