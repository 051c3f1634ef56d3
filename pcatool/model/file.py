"""Saving and loading a model: one .npz of plain arrays, described in docs/models.md."""

from __future__ import annotations

import io
import json
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from pcatool import __version__
from pcatool.data.table import Heading
from pcatool.errors import PcaError
from pcatool.methods.outliers import DEFAULT_ALPHA, limits_of
from pcatool.model.linear import PREFIXES, Model, Residuals
from pcatool.preparing.options import Preparing
from pcatool.preparing.scaling import Preparation, RowSteps
from pcatool.reading.formats.npz import read_arrays
from pcatool.reading.streams import Stream
from pcatool.system.job import Job

FORMAT_VERSION = 1
_PER_FEATURE = ("center", "center_rest", "spread", "size")


def save_model(model: Model, file: IO[bytes]) -> None:
    description = {
        "program": f"pcatool {__version__}",
        "method": model.method,
        "rows": model.rows,
        "total_variance": model.total_variance,
        "columns": model.heading._asdict(),
        "preparing": asdict(model.options),
        "residuals": model.residuals and model.residuals._asdict(),
        "limits": model.residuals and limits_of(model, DEFAULT_ALPHA, is_new=True).record(),
    }
    arrays: dict[str, Any] = {
        "format_version": np.array(FORMAT_VERSION),
        "description": np.array(json.dumps(description, default=list).encode()),
        "means": model.means,
        **{name: getattr(model.preparation, name) for name in _PER_FEATURE},
        "basis": model.basis,
        "score_scale": model.score_scale,
        "variances": model.variances,
    }
    if model.unmixing is not model.basis:
        arrays["unmixing"] = model.unmixing
    # zipfile seeks back, which goes wrong in a compressed file or one that is appended to.
    content = io.BytesIO()
    np.savez(content, **arrays)
    file.write(content.getbuffer())


def load_model(path: str, job: Job) -> Model:
    stream = Stream(path, job)
    foreign = PcaError(f"{stream.name} is not a pcatool model.\nMake one with --save-model.")
    if not stream.peek(2).startswith(b"PK"):
        raise foreign
    arrays = read_arrays(stream.as_file(), stream.name, job)
    version = arrays.get("format_version")
    if version is None or version.shape or version.dtype.kind not in "iu" or version < 1:
        raise foreign
    if version > FORMAT_VERSION:
        raise PcaError(
            f"{stream.name} is a model of the newer format version {version}; this pcatool reads "
            f"up to {FORMAT_VERSION}.\nUpgrade pcatool."
        )
    try:
        return _from_arrays(arrays)
    except (KeyError, TypeError, ValueError, AttributeError, PcaError) as error:
        raise PcaError(
            f"{stream.name} is a damaged model ({error}).\nMake it again with --save-model."
        ) from None


def _from_arrays(arrays: dict[str, Any]) -> Model:
    description = json.loads(arrays["description"].item())
    heading, options = Heading(**description["columns"]), Preparing(**description["preparing"])
    arrays.setdefault("unmixing", arrays["basis"])
    features, components = len(heading.features), len(arrays["variances"])
    shapes: dict[str, tuple[int, ...]] = {
        **dict.fromkeys(("means", *_PER_FEATURE), (features,)),
        **dict.fromkeys(("basis", "unmixing"), (features, components)),
        **dict.fromkeys(("score_scale", "variances"), (components,)),
    }
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} does not fit the rest")
    if description["method"] not in PREFIXES:
        raise ValueError("its method is unknown")
    steps = RowSteps.of(options, arrays["means"])
    return Model(
        description["method"],
        heading,
        options,
        Preparation(steps, **{name: arrays[name] for name in _PER_FEATURE}, scaled=options.scale),
        arrays["means"],
        int(description["rows"]),
        arrays["basis"],
        arrays["unmixing"],
        arrays["score_scale"],
        arrays["variances"],
        float(description["total_variance"]),
        description["residuals"] and Residuals(**description["residuals"]),
    )
