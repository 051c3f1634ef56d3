"""Saving and loading a model: one .npz of plain arrays, described in docs/models.md."""

from __future__ import annotations

import io
import json
from typing import IO, Any

import numpy as np

from pcatool import __version__
from pcatool.data.table import Columns, Notation
from pcatool.errors import PcaError, quoted
from pcatool.model.linear import LinearModel, Monitor
from pcatool.model.migration import from_version_1, from_version_2
from pcatool.model.records import Archive
from pcatool.preparing.recipe import Recipe
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.steps import STEPS
from pcatool.reading.formats.numpy.npz import read_arrays
from pcatool.reading.streams import Stream
from pcatool.system.job import Job

FORMAT_VERSION = 3


def save_model(model: LinearModel, file: IO[bytes]) -> None:
    archive, recipe = Archive(), model.recipe
    description = {
        "program": f"pcatool {__version__}",
        **archive.put_fields(model, without=("recipe", "monitor", "unshrinks")),
        **archive.put_fields(recipe.scaling),
        **archive.put_fields(recipe, without=("heading_in", "steps", "scaling")),
        "columns": {
            **archive.put_fields(recipe.columns_in, without=("notation",)),
            **archive.put_fields(recipe.columns_in.notation),
        },
        "steps": [
            {"step": step.name, **archive.put_fields(step, f"{step.name}.")}
            for step in recipe.steps
        ],
        "monitor": model.monitor and archive.put_fields(model.monitor, "monitor."),
    }
    arrays: dict[str, Any] = {
        "format_version": np.array(FORMAT_VERSION),
        "description": np.array(json.dumps(description, default=list).encode()),
        **archive.arrays,
    }
    # zipfile seeks back, which goes wrong in a compressed file or one that is appended to.
    content = io.BytesIO()
    np.savez(content, **arrays)
    file.write(content.getbuffer())


def load_model(path: str, job: Job) -> LinearModel:
    stream = Stream(path, job)
    foreign = PcaError(f"{stream.name} is not a pcatool model.\nMake one with --save-model.")
    if not stream.peek(2).startswith(b"PK"):
        raise foreign
    arrays = read_arrays(stream.as_file(), stream.name, job)
    version = arrays.get("format_version")
    if version is None or version.shape or version.dtype.kind not in "iu" or version < 1:
        raise foreign
    if version > FORMAT_VERSION:
        raise _newer(stream.name, f"format version {version}")
    try:
        description = json.loads(arrays["description"].item())
        if version == 1:
            description = from_version_1(description, arrays)
        if version <= 2:
            description = from_version_2(description, arrays)
        model = _model_from(description, Archive(arrays), stream.name)
        _check_shapes(model)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise PcaError(
            f"{stream.name} is a damaged model ({str(error)[:100]}).\n"
            "Make it again with --save-model."
        ) from None
    return model


def _newer(name: str, novelty: str) -> PcaError:
    return PcaError(f"{name} was made by a newer pcatool: it has {novelty}.\nUpgrade pcatool.")


def _model_from(description: dict[str, Any], archive: Archive, name: str) -> LinearModel:
    kinds = {kind.name: kind for kind in STEPS}
    for step in description["steps"]:
        if step["step"] not in kinds:
            raise _newer(name, f"the step {quoted(step['step'])}")
    recipe = archive.get_fields(
        Recipe,
        description,
        columns_in=archive.get_fields(
            Columns,
            description["columns"],
            notation=archive.get_fields(Notation, description["columns"]),
        ),
        steps=tuple(archive.get_fields(kinds[s["step"]], s) for s in description["steps"]),
        scaling=archive.get_fields(Scaling, description),
    )
    monitor = description["monitor"] and archive.get_fields(Monitor, description["monitor"])
    model: LinearModel = archive.get_fields(
        LinearModel, description, recipe=recipe, monitor=monitor or None
    )
    return model


def _check_shapes(model: LinearModel) -> None:
    recipe, columns = model.recipe, model.recipe.columns_in
    places = [*columns.feature_positions, *columns.label_positions]
    is_sound = recipe.means.shape == (len(columns.features),) and recipe.ddof in (0, 1)
    is_sound &= len(places) == len(columns.features) + len(columns.labels)
    is_sound &= all(len(texts) == len(columns.features) for texts in columns.annotations.values())
    is_sound &= all(0 <= place < columns.width for place in columns.feature_positions)
    for step in recipe.steps:
        if not step.fits(columns):
            raise ValueError(f"the step {step.name} does not fit the rest")
        columns = step.columns_out(columns)
    features, components = len(columns.features), len(model.variances)
    shapes = [
        *((array, (features,)) for array in vars(recipe.scaling).values()),
        *((array, (features, components)) for array in (model.basis, model.unmixing)),
        *((array, (components,)) for array in (model.score_scale, model.variances)),
    ]
    is_sound &= all(array.shape == shape for array, shape in shapes)
    is_sound &= model.rows > 0 and model.total_variance > 0 and components > 0
    if not is_sound or (model.monitor and not model.monitor.fits(features)):
        raise ValueError("its parts do not fit each other")
