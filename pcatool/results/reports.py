"""The kinds of report. Each is a module with `report(fit, drawing, files)`, and a line below."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from pcatool.methods.fit import Fit
from pcatool.results.figures.options import Drawing


class ReportKind(NamedTuple):
    module: str
    has_figures: bool = False

    def content(self, fit: Fit, drawing: Drawing, files: Sequence[str]) -> bytes:
        """`files` are those that the run writes."""
        return bytes(import_module(f"{__package__}.{self.module}").report(fit, drawing, files))


REPORTS = {
    "": ReportKind("record"),
    ".json": ReportKind("record"),
    ".txt": ReportKind("views"),
    ".xlsx": ReportKind("workbook_report"),
    ".html": ReportKind("figures.page", has_figures=True),
    ".htm": ReportKind("figures.page", has_figures=True),
}
