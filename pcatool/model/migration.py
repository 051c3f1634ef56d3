"""Model files of earlier formats, brought to the present one."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from pcatool.data.table import ALLELES, PERCENT_SIGN

_PREFIXES = {"pca": "PC", "factor": "F", "ica": "IC"}
_NORMALISING = {"row_total": None, "median_ratio": "median-ratio", "row_length": "length"}
_NORMALISING |= {"snv": "snv", "clr": "clr"}
# The field of each step that holds the value of its option.
_SETTINGS = {"weights": "column", "missing": "policy", "categorical": "columns", "clip": "bound"}


def from_version_1(old: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    """The description in format 2. `arrays` gains what that needs."""

    def named(**names: str) -> dict[str, Any]:
        return {field: {"array": name} for field, name in names.items()}

    options, spread = old["preparing"], arrays["spread"]
    policy = options["missing"] or "error"
    steps = [
        {"step": "missing", "policy": policy, **(named(fill="means") if policy == "mean" else {})}
    ]
    if options["normalize_rows"] is not None:
        steps.append({"step": "row_total", "total": options["normalize_rows"]})
    if options["log1p"]:
        steps.append({"step": "log1p"})
    arrays["scale"] = np.where((spread > 0) & options["scale"], spread, 1.0)
    residuals = old["residuals"] and [
        old["residuals"][m] for m in ("mean", "deviation", "skewness")
    ]
    same = (
        "basis",
        "score_scale",
        "variances",
        "means",
        "center",
        "center_rest",
        "spread",
        "size",
        "scale",
    )
    return {
        **{key: old[key] for key in ("method", "rows", "total_variance", "columns")},
        **named(**{name: name for name in same}),
        **named(unmixing="unmixing" if "unmixing" in arrays else "basis"),
        "prefix": _PREFIXES[old["method"]],
        **dict.fromkeys(("has_unit_basis", "is_principal"), old["method"] == "pca"),
        "is_centred": options["center"],
        "ddof": options["ddof"],
        "steps": steps,
        "monitor": residuals
        and {**named(axes="basis", variances="variances"), "residuals": residuals},
    }


def from_version_2(old: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    """The description in format 3, with the fit's options as far as its steps show them."""
    spread, scale = (arrays[old[name]["array"]] for name in ("spread", "scale"))
    varies = spread > 0
    is_scaled = bool((scale != 1).any() and np.array_equal(scale[varies], spread[varies]))
    options = {"center": old["is_centred"], "ddof": old["ddof"], "scale": is_scaled, "robust": None}
    for step in old["steps"]:
        name = step["step"]
        if name in ("log", "log1p", "diff"):
            options[name] = True
        elif name in _NORMALISING:
            options["normalize_rows"] = step.get("total", _NORMALISING[name])
        elif name in _SETTINGS:
            options[name] = step[_SETTINGS[name]]
        elif name == "savgol":
            options[name] = [step["window"], step["order"], step["derivative"]]
        elif name == "top":
            options[name] = len(arrays[step["kept"]["array"]])
    return {**old, "columns": _annotated(old["columns"]), "fit_options": json.dumps(options)}


def _annotated(columns: dict[str, Any]) -> dict[str, Any]:
    """Format 2 listed the features that had %, and the alleles of all the input's columns."""
    annotations = {}
    if (percent := columns.get("percent")) is not None:
        names = set(percent)
        annotations[PERCENT_SIGN] = ["%" * (name in names) for name in columns["features"]]
    if alleles := columns.get("alleles"):
        annotations[ALLELES] = [alleles[at] for at in columns["feature_positions"]]
    return {**columns, "annotations": annotations}
