"""The page's text and tables. Everything that goes in is escaped here."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape

from pcatool.errors import printable
from pcatool.methods.base import Section

TERMS = {
    "cumulative": "the running total of the ratios, which are shares of all the variance.",
    "k": "the number of components that a rule would keep. A + means at least so many.",
    "kaiser": "keeps the components that hold more variance than the average one.",
    "broken-stick": "keeps those that hold more than they would if the variance were split at "
    "random.",
    "communality": "the share of a feature's variance that the kept components or factors explain.",
    "uniqueness": "the share of a feature's variance that they leave unexplained.",
    "KMO": "how far the correlations are shared among many features, not only by pairs.",
    "Bartlett": "tests whether the features are correlated at all; a small p says that they are.",
    "p_value": "how often chance alone would give a relation this strong.",
}

# By kind of figure.
OF_FIGURES = {
    "scores": "Each point is a row, and rows that lie close are alike on these components. An "
    "axis gives its component's share of the variance.",
    "biplot": "A feature is high in the rows that lie in the direction of its arrow.",
    "loadings": "A loading says how much a feature rises with a component, in the feature's "
    "units after any scaling.",
    "circle": "An arrow's tip is at the feature's correlations with the two components. The "
    "nearer it is to the circle, the better they show it.",
    "outliers": "T² is high for a row that follows the usual pattern but goes too far. Q is high "
    "for a row that breaks the pattern.",
}
_FIRST_ROWS, _MOST_ROWS = 30, 1000
_NUMBER = re.compile(r"[<+−-]?[\d.,]+(e[+-]?\d+)?[%+]?|nan|")


def text(words: str) -> str:
    return escape(printable(words))


def heading(words: str) -> str:
    return f"<h2>{text(words)}</h2>"


def paragraph(words: str, kind: str = "") -> str:
    return f'<p class="{kind}">{"<br>".join(map(text, words.splitlines()))}</p>'


def figure(kind: str, index: int) -> str:
    """The script fills it."""
    note = paragraph(OF_FIGURES[kind], "note") if kind in OF_FIGURES else ""
    plot = f'<div class="plot" id="figure{index}"></div>'
    return f'<figure data-kind="{kind}"><figcaption></figcaption>{plot}{note}</figure>'


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], starts: Sequence[str] = ()) -> str:
    """`starts` is markup for a first cell of each row, which the header names too."""
    kinds = [
        ' class="number"' if all(map(_NUMBER.fullmatch, column)) else ""
        for column in zip(*rows, strict=True)
    ]

    def cells(tag: str, row: Sequence[str], kinds: Sequence[str]) -> str:
        return "".join(f"<{tag}{k}>{text(c)}</{tag}>" for c, k in zip(row, kinds, strict=False))

    head = cells("th", header, ["", *kinds] if starts else kinds)
    firsts = [f"<td>{start}</td>" for start in starts] or [""] * len(rows)
    body = (f"<tr>{f}{cells('td', row, kinds)}</tr>" for f, row in zip(firsts, rows, strict=True))
    whole = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"
    return f'<div class="table">{whole}</div>'


def table(content: Section) -> str:
    """A long one says so, and unfolds."""
    header, *rows = content.texts(_MOST_ROWS)
    if len(rows) <= _FIRST_ROWS:
        return grid(header, rows)
    total, rest = len(content.rows), rows[_FIRST_ROWS:]
    summary = (
        f"These are the first {_FIRST_ROWS} of {total:,} rows."
        f'<span class="screen"> Show the {"other" if total == len(rows) else "next"} '
        f"{len(rest):,}.</span>"
    )
    more = f"<details><summary>{summary}</summary>{grid(header, rest)}</details>"
    return grid(header, rows[:_FIRST_ROWS]) + more


def section(content: Section) -> str:
    """With its remarks, and the meaning of the terms that it uses."""
    first_cells = (str(row[0]) for row in content.rows[:_FIRST_ROWS])
    words = " ".join([content.title, *content.header, *first_cells, *content.remarks]).lower()
    used = set(re.findall(r"[\w-]+", words))
    notes = [*content.remarks, *(f"{t}: {m}" for t, m in TERMS.items() if t.lower() in used)]
    remarks = "".join(paragraph(note, "note") for note in notes)
    return f"<section><h3>{text(content.title)}</h3>{table(content)}{remarks}</section>"


def facts(rows: Sequence[Sequence[str]]) -> str:
    items = (f"<dt>{text(name)}</dt><dd>{text(value)}</dd>" for name, value in rows)
    return f"<dl>{''.join(items)}</dl>"
