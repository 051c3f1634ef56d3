"""The results of a run, each declared once, with the options that ask for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from pcatool.methods.base import Fit
from pcatool.options import Option, Options, option
from pcatool.preparing.steps.missing import COMPLETED
from pcatool.results.figures.options import Drawing


class ResultTable(NamedTuple):
    """A table that a fit or a command may offer under its title."""

    is_by_row: bool  # it has a row for each of the input's, so a cluster writes it in parts
    option: Option | None = None  # which asks for it beside the main result
    in_folder: bool = False  # --out-dir holds it, whatever the command


def _side(flag: str, text: str) -> Option:
    return Option(flag, "FILE", text, is_destination=True)


TABLES = {
    "scores": ResultTable(True, in_folder=True),
    "basis": ResultTable(
        False,
        _side("--basis", "The basis, or the factors' or sources' weights: a row a feature."),
        in_folder=True,
    ),
    "loadings": ResultTable(False, _side("--loadings", "The loadings: a row a feature.")),
    "reconstruction": ResultTable(
        True, _side("--reconstruction", "The rows as the components rebuild them."), in_folder=True
    ),
    "completed": ResultTable(True, COMPLETED),
    "contributions": ResultTable(
        True, _side("--contributions", "Each feature's signed share of each row's residual.")
    ),
    "outliers": ResultTable(True),
    "variance": ResultTable(False),
    "associations": ResultTable(False),
    "permanova": ResultTable(False),
}


def table_options(*titles: str) -> list[Option]:
    """Those that ask for these tables, or for any."""
    return [option for title in titles or TABLES if (option := TABLES[title].option)]


KEEP_SCORES = Option(
    "--keep-scores", "", "Keep a sample of the scores in the model, for transform --plot.", False
)


@dataclass(frozen=True)
class SideFiles(Options):
    report: Sequence[str] = option(
        "--report",
        "FILE",
        "A report: .json, .html, .txt, .xlsx or a table; repeatable.",
        (),
        repeats=True,
        is_destination=True,
    )
    save_model: str | None = option(
        "--save-model",
        "FILE",
        "The model (.npz), for transform and reconstruct.",
        is_destination=True,
    )
    plot: str | None = option(
        "--plot", "FILE", "A picture: .png, .svg or .pdf.", is_destination=True
    )
    out_dir: str | None = option(
        "--out-dir",
        "DIR",
        "Write every result into DIR, not to standard output.",
        is_destination=True,
    )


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
