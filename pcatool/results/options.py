"""The options that ask for results beside the main one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pcatool.options import Options, option
from pcatool.preparing.steps.missing import COMPLETED


@dataclass(frozen=True)
class SideTables(Options):
    """Each gives a path for the table of its name, which a fit or a command offers."""

    basis: str | None = option(
        "--basis",
        "FILE",
        "The basis, or the factors' or sources' weights: a row a feature.",
        is_destination=True,
    )
    loadings: str | None = option(
        "--loadings", "FILE", "The loadings: a row a feature.", is_destination=True
    )
    reconstruction: str | None = option(
        "--reconstruction", "FILE", "The rows as the components rebuild them.", is_destination=True
    )
    completed: str | None = option(*COMPLETED)
    contributions: str | None = option(
        "--contributions",
        "FILE",
        "Each feature's signed share of each row's residual.",
        is_destination=True,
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
