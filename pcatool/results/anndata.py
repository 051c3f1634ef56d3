"""A copy of an .h5ad input with the results in it, where scanpy keeps its own."""

from __future__ import annotations

import io
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pcatool.methods.base import Fit, LinearFit
from pcatool.methods.pca.scores import COMPOSITE, SCORE_FORM
from pcatool.methods.tables import NamedTable
from pcatool.options import OptionValues, require
from pcatool.reading.formats import HDF5
from pcatool.reading.formats.omics.hdf5 import Hdf5File
from pcatool.reading.options import Reading
from pcatool.reading.streams import STANDARD_INPUT, Stream
from pcatool.writing.files import is_stream
from pcatool.writing.numbers import finished
from pcatool.writing.options import Style, Writing


def check_anndata_path(path: str, inputs: Sequence[str], given: OptionValues) -> None:
    require(
        SCORE_FORM not in given and COMPOSITE not in given,
        "an .h5ad takes the plain scores, so --as and --composite need a table, such as .csv",
    )
    require(
        len(inputs) == 1 and _is_plain_hdf5(inputs[0]) and not given.gather(Reading).transpose,
        f"-o {path} is a copy of the input with the results in it, so it needs one .h5ad file, "
        "as it is stored.\nWrite .parquet or .csv instead.",
    )
    require(path.lower().endswith(".h5ad") and not is_stream(path), "an .h5ad must be a plain file")
    writing = given.gather(Writing)
    require(
        not (writing.vector_column or writing.unit_length or writing.precision),
        "an .h5ad takes the scores as they are, "
        "so leave out --vector-column and --precision, and give --no-unit-length",
    )


def _is_plain_hdf5(path: str) -> bool:
    if not os.path.isfile(path):
        return not os.path.exists(path) and path != STANDARD_INPUT  # reading will say so
    with suppress(OSError), open(path, "rb") as file:
        return re.match(HDF5, file.read(8)) is not None
    return True


def write_anndata(
    fit: Fit, scores: NamedTable, source: str, target: str, dtype: str | None
) -> None:
    """Rows that the fit left out get NaN, and genes that it left out zeros."""
    table, key = fit.prepared.table, fit.method.name
    require(
        table.layout["format"] == "h5ad",
        f"{source} is no .h5ad, so the results cannot join a copy of it",
    )
    original = Hdf5File(Stream(source, fit.job))
    # A link in the copy would lead the writing into another file.
    for group in ("obsm", "varm", "uns"):
        original.find(group)
    coordinates = np.full((table.layout["shape"][0], len(fit.names)), np.nan, dtype)
    for positions, values in scores.store.unlabelled().map(lambda b: (b.positions, b.dense)):
        coordinates[positions] = finished(values, Style("h5ad", dtype=dtype or "float64"), False)
    shutil.copyfile(source, target)
    import h5py

    with _Forbearing(target, "r+") as raw, h5py.File(raw, "r+") as file:
        _put(file, "obsm", {f"X_{key}": coordinates})
        if isinstance(fit, LinearFit):
            places, genes = np.array(table.columns.feature_positions), table.layout["shape"][1]
            basis = np.zeros((genes, len(fit.names)))
            are_genes = (places >= 0) & (places < genes)
            basis[places[are_genes]] = fit.model.basis[are_genes]
            # Rotated or not, scanpy takes PCs for the basis of X_pca.
            _put(file, "varm", {"PCs" if key == "pca" else f"{fit.method.prefix}s": basis})
        params = {"zero_center": fit.prepared.recipe.is_centred}
        _put(
            file,
            "uns",
            {key: {"params": params, "variance": fit.variances, "variance_ratio": fit.ratios}},
        )


class _Forbearing(io.FileIO):
    """HDF5 cannot close a file after a failed write, so the error is kept until it has."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = view = memoryview(data).cast("B")
        try:
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return size or 0

    def __exit__(self, *raised: Any) -> None:
        super().__exit__(*raised)
        if self._error:
            raise self._error from None


def _put(parent: Any, name: str, members: Mapping[str, Any]) -> None:
    """Into the group `name`, in place of any members of the same names."""
    if getattr(getattr(parent.get(name), "dtype", None), "names", None):
        # Before anndata 0.7, obsm and varm were each one array of records.
        records = parent.pop(name)[...]
        members = {**{key: records[key] for key in records.dtype.names}, **members}
    group = _marked(parent.require_group(name), "dict", "0.1.0")
    for key, value in members.items():
        if group.id.links.exists(key.encode()):
            del group[key]
        if isinstance(value, Mapping):
            _put(group, key, value)
        else:
            _marked(
                group.create_dataset(key, data=value),
                "array" if np.ndim(value) else "numeric-scalar",
                "0.2.0",
            )


def _marked(node: Any, kind: str, version: str) -> Any:
    node.attrs.update({"encoding-type": kind, "encoding-version": version})
    return node
