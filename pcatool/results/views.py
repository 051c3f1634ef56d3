"""Results as aligned plain text, for a terminal or a .txt report."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import printable
from pcatool.methods.fit import Fit, LinearFit, Section
from pcatool.reading.options import DELIMITERS
from pcatool.results.figures.options import Drawing
from pcatool.results.summary import summary_line

BAR_CHARACTERS = "▏▎▍▌▋▊▉█"
_BAR_WIDTH = 28
_NAME_WIDTH = 40
_LISTED_FEATURES = 10


def _bar(share: float) -> str:
    whole, part = divmod(round(share * _BAR_WIDTH * 8), 8)
    return BAR_CHARACTERS[-1] * whole + (BAR_CHARACTERS[part - 1] if part else "")


def shortened(name: str, width: int = _NAME_WIDTH) -> str:
    name = printable(" ".join(name.split()))
    return name if len(name) <= width else name[: width - 1] + "…"


def display_width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """`sides` has < or > for each column."""
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - display_width(cell))
        return cell + gap if side == "<" else gap + cell

    return "".join("  ".join(map(padded, row, widths, sides)).rstrip() + "\n" for row in rows)


def section_view(section: Section) -> str:
    rows = [list(map(shortened, row)) for row in section.texts()]
    are_words = [
        all(isinstance(cell, str) and not cell.lstrip("<")[:1].isdigit() for cell in column)
        for column in zip(*section.rows, strict=True)
    ]
    sides = "<" + "".join("<" if is_words else ">" for is_words in are_words[1:])
    parts = [_aligned(rows, sides) if section.rows else "", *(f"{r}\n" for r in section.remarks)]
    return f"{section.title}\n" + "".join(parts)


def sections_view(fit: Fit) -> str:
    return "\n".join(map(section_view, fit.sections()))


def variance_view(fit: Fit, most: int | None = None) -> str:
    bars = ["", *map(_bar, fit.ratios[:most] / fit.ratios.max())]
    rows = [[*row, bar] for row, bar in zip(fit.variance_section().texts(most), bars, strict=True)]
    text = _aligned(rows, "<>>><")
    if hidden := len(fit.names) - len(rows) + 1:
        text += f"… and {hidden:,} more; a pipe or -o gets them all\n"
    return "\n".join(filter(None, [text, sections_view(fit)]))


def report(fit: Fit, drawing: Drawing, files: Sequence[str]) -> bytes:
    return f"{summary_line(fit)}\n\n{variance_view(fit)}".encode()


def strongest(values: Array, count: int) -> list[int]:
    return list(np.argsort(-abs(values), kind="stable")[:count].tolist())


def loadings_view(fit: LinearFit, form: str, components: int) -> str:
    values, names = fit.model.loadings(form), fit.prepared.table.heading.features
    sections = []
    for index, component in enumerate(fit.names[:components]):
        column, directions = values[:, index], fit.model.basis[:, index]
        rows = [
            [
                "  + " if directions[i] > 0 else "  - ",
                shortened(names[i]),
                f"{column[i]:.4g}{'%' if form == 'contribution' else ''}",
                _bar(abs(column[i]) / abs(column).max()),
            ]
            for i in strongest(column, _LISTED_FEATURES)
            if column[i]
        ]
        title = f"{component} ({fit.ratios[index]:.1%} of the variance), by {form}\n"
        sections.append(title + (_aligned(rows, "<<><") if rows else "  null\n"))
    if len(sections) < len(fit.names):
        sections.append(
            f"… and {len(fit.names) - len(sections):,} more; a pipe or -o gets them all\n"
        )
    return "\n".join(sections)


def layout_rows(layout: dict[str, Any]) -> list[list[str]]:
    delimiters = {character: name for name, character in DELIMITERS.items()}

    def shown(key: str, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, list):
            ends = [*value[:4], "…", value[-1]] if len(value) > 6 else value
            return ", ".join(map(str, ends)) or "none"
        return printable(str(delimiters.get(value, value) if key == "delimiter" else value))

    return [[k.replace("_", " "), shown(k, v)] for k, v in layout.items() if v is not None]


def inspection_view(record: dict[str, Any], most: int | None = None) -> str:
    facts = {key: value for key, value in record.items() if key not in ("columns", "problem")}
    rows = [
        [
            str(c["position"]),
            shortened(c["name"]),
            c["role"],
            "" if c["missing"] is None else f"{c['missing']:,}",
        ]
        for c in record["columns"][:most]
    ]
    text = _aligned([["#", "column", "role", "missing"], *rows], "><<>")
    if hidden := len(record["columns"]) - len(rows):
        text += f"… and {hidden:,} more; a pipe or --json gets them all\n"
    return _aligned(layout_rows(facts), "<<") + "\n" + text
