"""The report as a record, and as one line."""

from __future__ import annotations

import re
from typing import Any

import orjson

from pcatool.errors import counted, listed
from pcatool.methods.fit import Fit


def report_record(fit: Fit) -> dict[str, Any]:
    prepared = fit.prepared
    options, heading = prepared.options, prepared.table.heading
    columns = (fit.names, fit.variances.tolist(), fit.ratios.tolist(), fit.cumulative.tolist())
    keys = ("name", "variance", "ratio", "cumulative")
    return {
        "method": fit.method,
        "backend": fit.backend,
        "rows": prepared.rows,
        "features": len(heading.features),
        "label_columns": list(heading.labels),
        "missing_cells": prepared.missing_cells,
        "dropped_rows": prepared.dropped_rows,
        "missing": options.missing or "error",
        "normalize_rows": options.normalize_rows,
        "log1p": options.log1p,
        "centered": options.center,
        "scaled": options.scale,
        "ddof": options.ddof,
        "total_variance": fit.total_variance,
        "retained": float(fit.cumulative[-1]),
        **fit.details,
        **({"limits": fit.limits.record()} if fit.limits else {}),
        "warnings": list(prepared.stepped.job.warnings),
        "components": [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)],
    }


def as_json(record: dict[str, Any]) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    text = orjson.dumps(record, option=options)
    # JSON lets the second range of control codes through, and terminals act on it.
    return re.sub(rb"\xc2([\x80-\x9f])", lambda match: b"\\u00%02x" % match[1][0], text)


def summary_line(fit: Fit) -> str:
    prepared = fit.prepared
    heading = prepared.table.heading
    dropped = f" ({prepared.dropped_rows:,} dropped)" if prepared.dropped_rows else ""
    names = [name or "row names" for name in heading.labels]
    labels = f" ({listed(names, 3)})" if names else ""
    return (
        f"{counted(prepared.rows, 'row')}{dropped}, {counted(len(heading.features), 'feature')}, "
        f"{counted(len(heading.labels), 'label')}{labels}; backend {fit.backend}, "
        f"k = {len(fit.variances)}, {fit.cumulative[-1]:.2%} of the variance retained"
    )
