"""Model files of earlier formats, brought to the present one."""

from __future__ import annotations

from typing import Any

import numpy as np

_PREFIXES = {"pca": "PC", "factor": "F", "ica": "IC"}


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
