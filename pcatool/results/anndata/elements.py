"""AnnData's elements in an HDF5 file, as its specification of the on-disk format has them."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.values import Array, Values, sparse_rows, to_dense
from pcatool.reading.formats.omics.hdf5 import as_text

_INDEX = "_index"
_CHUNK_CELLS = 1 << 16


class Categories(NamedTuple):
    codes: Array  # -1 is missing
    levels: Sequence[str]


@contextmanager
def opened(path: str, is_new: bool) -> Iterator[Any]:
    import h5py

    with (
        _Forbearing(path, "w+" if is_new else "r+") as raw,
        h5py.File(raw, "w" if is_new else "r+") as file,
    ):
        yield _marked(file, "anndata", "0.1.0") if is_new else file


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


def put(parent: Any, name: str, members: Mapping[str, Any]) -> None:
    """Into the group `name`, in place of any members of the same names."""
    if is_records(parent.get(name)):
        records = parent.pop(name)[...]
        members = {**{key: records[key] for key in records.dtype.names}, **members}
    _put_members(_marked(parent.require_group(name), "dict", "0.1.0"), members)


def is_records(node: Any) -> bool:
    """Before anndata 0.7, obs, var, obsm and varm were each one array of records."""
    return bool(getattr(getattr(node, "dtype", None), "names", None))


def put_frame(parent: Any, name: str, index: Sequence[str], columns: Mapping[str, Any]) -> None:
    frame = _marked(parent.create_group(name), "dataframe", "0.2.0")
    frame.attrs["_index"] = _INDEX
    _put_members(frame, {_INDEX: index})
    add_columns(frame, columns)


def add_columns(frame: Any, columns: Mapping[str, Any]) -> None:
    """After its others. A name that HDF5 cannot hold, or that the frame has, is changed."""
    order = list(map(as_text, frame.attrs.get("column-order", ())))
    for wanted, column in columns.items():
        name = wanted.replace("/", "_").replace("\0", "").strip(".") or "label"
        while frame.id.links.exists(name.encode()):
            name += "_2"
        _put_members(frame, {name: column})
        order.append(name)
    frame.attrs["column-order"] = _strings(order)


def put_matrix(
    parent: Any, parts: Iterable[Values], shape: tuple[int, int], dtype: np.dtype, is_sparse: bool
) -> None:
    """X, from runs of its rows, so that it is never in memory as a whole."""
    if not is_sparse:
        matrix, start = _marked(parent.create_dataset("X", shape, dtype), "array", "0.2.0"), 0
        for part in parts:
            matrix[start : start + part.shape[0]] = to_dense(part).astype(dtype, copy=False)
            start += part.shape[0]
        return
    group, counts = _marked(parent.create_group("X"), "csr_matrix", "0.1.0"), [np.zeros(1, int)]
    group.attrs["shape"] = shape
    data, indices = (
        group.create_dataset(name, (0,), kind, maxshape=(None,), chunks=(_CHUNK_CELLS,))
        for name, kind in (("data", dtype), ("indices", np.dtype(np.int32)))
    )
    for rows in map(sparse_rows, parts):
        for dataset, cells in ((data, rows.data), (indices, rows.indices)):
            dataset.resize((len(dataset) + rows.nnz,))
            dataset[len(dataset) - rows.nnz :] = cells.astype(dataset.dtype, copy=False)
        counts.append(np.diff(rows.indptr))
    group["indptr"] = np.concatenate(counts).cumsum().astype(np.int32 if len(data) < 2**31 else int)


def _put_members(group: Any, members: Mapping[str, Any]) -> None:
    for key, value in members.items():
        if group.id.links.exists(key.encode()):
            del group[key]
        if isinstance(value, Mapping):
            put(group, key, value)
        elif isinstance(value, Categories):
            column = _marked(group.create_group(key), "categorical", "0.2.0")
            column.attrs["ordered"] = False
            _put_members(column, {"codes": value.codes, "categories": value.levels})
        elif isinstance(value, list):
            _marked(group.create_dataset(key, data=_strings(value)), "string-array", "0.2.0")
        else:
            kind = "array" if np.ndim(value) else "numeric-scalar"
            _marked(group.create_dataset(key, data=value), kind, "0.2.0")


def _strings(texts: Sequence[str]) -> Array:
    import h5py

    return np.array([text.replace("\0", "") for text in texts], h5py.string_dtype())


def _marked(node: Any, kind: str, version: str) -> Any:
    node.attrs.update({"encoding-type": kind, "encoding-version": version})
    return node
