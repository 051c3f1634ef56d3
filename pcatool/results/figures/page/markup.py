"""The page's text and tables. Everything that goes in is escaped here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from html import escape

from pcatool.errors import printable
from pcatool.methods.base import Section
from pcatool.results.figures.page.wording import TERMS

UNFOLDED_ROWS, MOST_ROWS = 30, 1000
_WRAPPED = 24  # letters, at which a column of text breaks its lines on paper
_NUMBER = re.compile(r"([+−-]?[\d.]+ to )?[<+−-]?[\d.,]+(e[+-]?\d+)?[%+]?|nan|")  # or an interval
_OPTION = re.compile(r"(?<!\S)--?[A-Za-z]\S*")


def text(words: str) -> str:
    return escape(printable(words))


def prose(words: str) -> str:
    """A browser would break a line after an option's hyphens."""
    return _OPTION.sub(r'<span class="option">\g<0></span>', text(words))


def heading(words: str) -> str:
    return f"<h2>{text(words)}</h2>"


def paragraph(words: str, kind: str = "") -> str:
    return f'<p class="{kind}">{"<br>".join(map(prose, words.splitlines()))}</p>'


def figure(kind: str, index: int, note: str) -> str:
    """The script fills it."""
    plot = f'<div class="plot" id="figure{index}"></div>'
    foot = paragraph(note, "note") if note else ""
    return f'<figure data-kind="{kind}"><figcaption></figcaption>{plot}{foot}</figure>'


def row_button(name: str, point: int | None) -> str:
    """Plain text for a row that is not drawn."""
    if point is None:
        return text(name)
    return f'<button class="row" data-point="{point}">{text(name)}</button>'


def grid(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    starts: Sequence[str] = (),
    looks: Sequence[Sequence[str]] = (),
    total: int = 0,
) -> str:
    """One table, which the script folds on a screen if it is long.

    `starts` is markup for a first cell of each row, which the header names too. `looks` has a class
    for each cell, and `total` counts the rows that are left out too.
    """
    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    kinds = list(map(_kind_of, columns))

    def cells(tag: str, row: Sequence[str], classes: Iterable[str]) -> str:
        marks = (f' class="{names.strip()}"' if names.strip() else "" for names in classes)
        return "".join(f"<{tag}{m}>{text(c)}</{tag}>" for c, m in zip(row, marks, strict=False))

    def line(at: int) -> str:
        classes = map("{} {}".format, kinds, looks[at]) if looks else kinds
        first = f"<td>{starts[at]}</td>" if starts else ""
        return f"<tr>{first}{cells('td', rows[at], classes)}</tr>"

    head = cells("th", header, ["", *kinds] if starts else kinds)
    body = "".join(map(line, range(len(rows))))
    # On paper the type shrinks until so many letters fit across the sheet.
    named = zip(reversed(header), reversed(columns), strict=False)
    widths = [min(max(map(len, [name, *column])), _WRAPPED) + 1 for name, column in named]
    letters = sum(widths) + _WRAPPED * bool(starts)
    whole = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    cut = f"These are the first {len(rows):,} of {total:,} rows." if total > len(rows) else ""
    rest = paragraph(cut, "note") if cut else ""
    return f'<div class="table" style="--letters: {letters}">{whole}</div>{rest}'


def _kind_of(column: Sequence[str]) -> str:
    if all(map(_NUMBER.fullmatch, column)):
        return "number"
    return "long" if max(map(len, column)) > _WRAPPED else ""


def table(content: Section, looks: Sequence[Sequence[str]] = ()) -> str:
    header, *rows = content.texts(MOST_ROWS)
    return grid(header, rows, looks=looks, total=len(content.rows))


def section(content: Section, looks: Sequence[Sequence[str]] = ()) -> str:
    """With its remarks, and the meaning of the terms that it uses."""
    first_cells = (str(row[0]) for row in content.rows[:UNFOLDED_ROWS])
    words = " ".join([content.title, *content.header, *first_cells, *content.remarks]).lower()
    used = set(re.findall(r"[\w-]+", words))
    notes = [*content.remarks, *(f"{t}: {m}" for t, m in TERMS.items() if t.lower() in used)]
    remarks = "".join(paragraph(note, "note") for note in notes)
    return f"<section><h3>{text(content.title)}</h3>{table(content, looks)}{remarks}</section>"


def facts(rows: Sequence[Sequence[str]]) -> str:
    items = (f"<dt>{text(name)}</dt><dd>{text(value)}</dd>" for name, value in rows)
    return f"<dl>{''.join(items)}</dl>"
