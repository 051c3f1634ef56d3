"""The report as a record, and as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from pcatool import __version__
from pcatool.data.block import drawn_rows
from pcatool.data.values import Array
from pcatool.errors import UsageError
from pcatool.methods.base import Fit, LinearFit
from pcatool.model.linear import LinearModel
from pcatool.options import OptionValues, require
from pcatool.reading.options import Reading
from pcatool.results.figures.options import Drawing
from pcatool.results.options import KEEP_SCORES, SideFiles, table_options
from pcatool.results.private_paths import PrivatePaths
from pcatool.system.resources import Resources
from pcatool.writing.options import Writing

_KEPT_ROWS = 3000
_RENAMED = {"components": "k", "center": "centered", "scale": "scaled", "whiten": "whitened"}
_NOT_OF_THE_RESULT = {"output", "quiet", "json", "backend"} | {
    declared.name
    for declared in (
        *SideFiles.declared(),
        *table_options(),
        KEEP_SCORES,
        *Drawing.declared(),
        *Resources.declared(),
    )
}


# These say how one input is read and its results are written, and not how a model was fitted.
_OF_EACH_RUN = {
    *("alpha", "model", "as", "composite", "quantiles"),
    *("label", "exclude", "metadata", "on", "source_label"),
    *(declared.name for group in (Reading, Writing) for declared in group.declared()),
}


def options_record(given: OptionValues) -> dict[str, Any]:
    """Every option that changes the result."""
    return {
        _RENAMED.get(name, name): given[declared]
        for name, declared in given.accepted.items()
        if name not in _NOT_OF_THE_RESULT
    }


def model_with_origin(fit: Fit) -> LinearModel:
    """The model to save, which says how it was made."""
    if not isinstance(fit, LinearFit):
        raise UsageError(f"{fit.method.name} has no model to save")
    given, paths = fit.prepared.given, PrivatePaths(fit.prepared)

    def bare(value: object) -> object:
        if isinstance(value, list | tuple):
            return list(map(bare, value))
        return paths.bare(value) if isinstance(value, str) else value

    options = {
        name: bare(given[declared])
        for name, declared in given.accepted.items()
        if name not in _NOT_OF_THE_RESULT | _OF_EACH_RUN
    }
    return replace(
        fit.model,
        unit_length=bool(given.gather(Writing).unit_length),
        kept_scores=_sample_of_scores(fit) if given[KEEP_SCORES] else None,
        fit_command=paths.command(),
        fit_options=json.dumps({"robust": False, **options}),
    )


def _sample_of_scores(fit: LinearFit) -> Array:
    """Of the fitted rows, without their labels."""
    require(fit.prepared.has_rows, "--keep-scores needs rows, which a covariance lacks")
    model, share = fit.model, _KEPT_ROWS / fit.prepared.moments.rows
    parts = fit.prepared.fitted_without_gaps.map(
        lambda b: model.scores(b.values[drawn_rows(b, share, 0)])
    )
    return np.concatenate(list(parts))


def report_record(fit: Fit, files: Sequence[str] = ()) -> dict[str, Any]:
    prepared = fit.prepared
    recipe, table_columns, layout = prepared.recipe, prepared.table.columns, prepared.table.layout
    options = options_record(prepared.given)
    variances = fit.variance_section()
    keys = ("name", *variances.header[1:])
    rows = ([None if cell == "" else cell for cell in row] for row in variances.rows)
    origin = {}
    if isinstance(fit, LinearFit) and fit.is_saved_model:
        origin = {"fit_rows": fit.model.rows, "fit_command": fit.model.fit_command}
    return {
        "command": prepared.given.command,
        "version": __version__,
        "inputs": layout["inputs"],
        "files": list(files),
        "method": fit.method.name,
        "backend": fit.backend,
        **origin,
        "rows": prepared.reported_rows if prepared.has_count else None,
        "features": len(table_columns.features),
        **({"matched": layout["matched"]} if "matched" in layout else {}),
        "label_columns": list(table_columns.labels),
        "passed_over": layout["passed_over"],
        "missing_cells": prepared.missing_cells,
        "dropped_rows": prepared.dropped_rows,
        **options,
        "missing": options.get("missing") or "error",
        **{name: bool(options[name]) for name in ("unit_length", "transpose") if name in options},
        "centered": recipe.is_centred,
        "scaled": bool(options.get("scaled") or (recipe.scaling.scale != 1).any()),
        "steps": [step.description for step in recipe.steps],
        "total_variance": fit.total_variance,
        "retained": float(fit.cumulative[-1]),
        **fit.details,
        "warnings": list(fit.job.warnings),
        "notes": list(fit.job.notes),
        "components": [dict(zip(keys, row, strict=True)) for row in rows],
    }


def as_json(record: dict[str, Any]) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    try:
        text = orjson.dumps(record, option=options)
    except orjson.JSONEncodeError:  # a file's name need not be UTF-8
        text = json.dumps(record, indent=2, default=list).encode() + b"\n"
    # JSON lets the second range of control codes through, and terminals act on it.
    return re.sub(rb"\xc2([\x80-\x9f])", lambda match: b"\\u00%02x" % match[1][0], text)


def report(fit: Fit, drawing: Drawing, files: Sequence[str]) -> bytes:
    return as_json(report_record(fit, files))
