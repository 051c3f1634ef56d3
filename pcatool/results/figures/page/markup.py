"""The page's text and tables. Everything that goes in is escaped here."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape

from pcatool.errors import printable
from pcatool.methods.fit import Section
from pcatool.results.figures.page.glossary import OF_FIGURES, TERMS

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
