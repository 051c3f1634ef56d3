"""Results as aligned plain text, for a terminal or a .txt report."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import printable
from pcatool.methods.base import Fit, Section
from pcatool.methods.pca.result import PcaFit
from pcatool.reading.options import DELIMITERS
from pcatool.results.figures.options import Drawing
from pcatool.results.summary import summary_lines

BAR_CHARACTERS = "▏▎▍▌▋▊▉█"
_BAR_WIDTH = 20
_NAME_WIDTH = 40


def bar(share: float) -> str:
    whole, part = divmod(round(share * _BAR_WIDTH * 8), 8)
    return BAR_CHARACTERS[-1] * whole + (BAR_CHARACTERS[part - 1] if part else "")


def shortened(name: str, width: int = _NAME_WIDTH) -> str:
    name = printable(" ".join(name.split()))
    return name if len(name) <= width else name[: width - 1] + "…"


def display_width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def aligned(
    rows: Sequence[Sequence[str]], sides: str, paint: Callable[[int, int, str], str] | None = None
) -> str:
    """`sides` has < or > for each column. `paint` styles a cell, given its row and column."""
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]

    def padded(row: int, column: int) -> str:
        cell = rows[row][column]
        gap = " " * (widths[column] - display_width(cell))
        cell = paint(row, column, cell) if paint else cell
        return cell + gap if sides[column] == "<" else gap + cell

    lines = ([padded(row, column) for column in range(len(widths))] for row in range(len(rows)))
    return "".join("  ".join(cells).rstrip() + "\n" for cells in lines)


def more_line(hidden: int, way: str = "-o") -> str:
    return f"… and {hidden:,} more; a pipe or {way} gets them all\n" if hidden else ""


def section_view(section: Section) -> str:
    rows = [list(map(shortened, row)) for row in section.texts()]
    are_words = [
        all(isinstance(cell, str) and not cell.lstrip("<")[:1].isdigit() for cell in column)
        for column in zip(*section.rows, strict=True)
    ]
    sides = "<" + "".join("<" if is_words else ">" for is_words in are_words[1:])
    remarks = "".join(printable(remark) + "\n" for remark in section.remarks)
    return f"{section.title}\n{aligned(rows, sides) if section.rows else ''}{remarks}"


def sections_view(fit: Fit) -> str:
    return "\n".join(map(section_view, fit.sections()))


def variance_view(fit: Fit, most: int | None = None) -> str:
    bars = ["", *map(bar, fit.ratios[:most] / fit.ratios.max())]
    suggested = fit.suggested() if isinstance(fit, PcaFit) else None
    if suggested and suggested < len(bars):
        bars[suggested] += f"  <- suggested: k = {suggested}"
    section = fit.variance_section()
    if 0.1 <= fit.variances.max() < 1e7 and fit.variances[:most].min() >= 0.001:
        section = section._replace(styles=(".4f", *section.styles[1:]))
    rows = [[*row, end] for row, end in zip(section.texts(most), bars, strict=True)]
    table = aligned(rows, "<" + ">" * (len(section.header) - 1) + "<")
    remarks = "".join(remark + "\n" for remark in section.remarks)
    return table + more_line(len(fit.names) - len(rows) + 1) + remarks


def report(fit: Fit, drawing: Drawing, files: Sequence[str]) -> bytes:
    tables = [variance_view(fit), sections_view(fit)]
    parts = ["".join(printable(line) + "\n" for line in summary_lines(fit)), *tables]
    return "\n".join(filter(None, parts)).encode()


def strongest(values: Array, count: int) -> list[int]:
    return list(np.argsort(-abs(values), kind="stable")[:count].tolist())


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
    text = aligned([["#", "column", "role", "missing"], *rows], "><<>")
    text += more_line(len(record["columns"]) - len(rows), "--json")
    return aligned(layout_rows(facts), "<<") + "\n" + text
