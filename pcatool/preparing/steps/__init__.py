"""The steps, in the order in which they are taken. Each is a module here, and a line below."""

from __future__ import annotations

from importlib import import_module

from pcatool.preparing.step import Step

_MODULES = (
    "weights",
    "maf",
    "prune",
    "missing",
    "fill_by_components",
    "row_total",
    "median_total",
    "median_ratio",
    "vst",
    "hellinger",
    "snv",
    "msc",
    "row_length",
    "log",
    "log1p",
    "clr",
    "savgol",
    "diff",
    "regress_out",
    "keep",
    "top",
    "categorical",
    "profiles",
    "clip",
    "fill_by_regression",
)
STEPS: list[type[Step]] = [import_module(f"{__name__}.{name}").STEP for name in _MODULES]
