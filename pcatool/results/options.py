"""The options that ask for results beside the main one."""

from __future__ import annotations

from dataclasses import dataclass

from pcatool.options import Options, option


@dataclass(frozen=True)
class SideFiles(Options):
    basis: str | None = option(
        "--basis", "FILE", "The basis, or the factors' or sources' weights: a row a feature."
    )
    loadings: str | None = option("--loadings", "FILE", "The factors' loadings.")
    reconstruction: str | None = option(
        "--reconstruction", "FILE", "The rows as the components rebuild them."
    )
    report: str | None = option("--report", "FILE", "A report: .json, .html, .txt or a table.")
    save_model: str | None = option(
        "--save-model", "FILE", "The model (.npz), for transform and reconstruct."
    )
    plot: str | None = option("--plot", "FILE", "A picture: .png, .svg or .pdf.")
    color: str | None = option(
        "--color", "COLUMN", "Colour the points of figures by this label or feature."
    )
    out_dir: str | None = option(
        "--out-dir", "DIR", "Write every result into DIR, not to standard output."
    )
