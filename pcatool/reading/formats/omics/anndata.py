"""AnnData's .h5ad. The columns are the genes, in var's order, and then obs, as labels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import ArrowLabels, Labels
from pcatool.data.store.local import SLAB_BYTES
from pcatool.data.values import Array, narrowed, pick_columns
from pcatool.errors import PcaError, UsageError, listed, quoted
from pcatool.reading import limits
from pcatool.reading.formats.numpy.npy import table_shape
from pcatool.reading.formats.omics.hdf5 import Hdf5File, as_text, text_labels, texts
from pcatool.reading.formats.sparse import RowRun
from pcatool.reading.formats.typed import (
    column_epsilon,
    number_labels,
    rounding_of,
    typed_labels,
    typed_part,
)
from pcatool.reading.source import FEATURE, LABEL, Part, Request, Schema, Selection, Source
from pcatool.system.job import Job

_UNNAMED_INDEX = ("_index", "index")
RAW = "raw"
_PROBED_CELLS = 100_000
# 2 to this power is 10¹⁵, so a larger cell is no logarithm of a count, whatever a note says.
_LARGEST_LOGARITHM = 50
Column = Callable[[slice], Labels]


def open_source(request: Request) -> Source:
    file, options, job = Hdf5File(request.stream), request.options, request.job
    with file.errors():
        layers = _layers(file)
        node, var_path = _chosen(file, layers, options.layer)
        matrix = _Matrix(file, node, job)
        rows, genes = matrix.shape
        obs, var = _Frame(file, "obs", rows), _Frame(file, var_path, genes)
        names, annotations = var.column(0)(slice(None)).texts(), var.annotations()
        log_base = _log_base(file, node)
        others = layers if log_base else {}
        counted = [
            n for n, (path, _) in others.items() if _are_counts(_probe(file, file.find(path)))
        ]
    index = "" if obs.names[0] in _UNNAMED_INDEX else obs.names[0]
    counts = [genes, len(obs.names)]
    schema = Schema(
        [*names, index, *obs.names[1:]],
        np.repeat([FEATURE, LABEL], counts),
        True,
        {"format": "h5ad", "layer": options.layer or "X", "shape": [rows, genes]},
        epsilon=column_epsilon([rounding_of(matrix.dtype), rounding_of(np.dtype(float))], counts),
        annotations={name: [*cells, *[""] * counts[1]] for name, cells in annotations.items()},
        log_base=log_base,
        count_layers=counted,
    )

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        if of_obs := [schema.names[i] for i in selection.features[selection.features >= genes]]:
            raise UsageError(
                f"the columns of obs are labels, and cannot be features: {listed(of_obs)}.\n"
                f"The genes are the columns 1-{genes}."
            )

        def convert(run: RowRun) -> Part:
            values, at = run.read(), slice(run.rows.start, run.rows.stop)
            labels = tuple(
                columns[i](at) if i >= genes else number_labels(values[:, [i]])
                for i in selection.labels
            )
            block = Block(pick_columns(values, selection.features), labels)
            return typed_part(block, selection, schema, options)

        with file.errors():
            columns = {i: obs.column(i - genes) for i in selection.labels if i >= genes}
            # Listed here, because sorting columns into rows takes all the threads.
            yield from job.map(convert, list(matrix.runs(span or range(rows))))

    return Source(file.name, schema, parts, range(rows))


def gene_names(file: Hdf5File) -> list[str]:
    """Those of X, which may be fewer than those of raw."""
    with file.errors():
        var = file.get("var")
        index = file.get(as_text(file.notes(var)["_index"]), var) if file.is_group(var) else var
        genes = len(file.get("values", index) if file.is_group(index) else index)
        return _Frame(file, "var", genes).column(0)(slice(None)).texts()


def _layers(file: Hdf5File) -> dict[str, tuple[str, str]]:
    """The paths of each matrix and its genes. A layer called raw hides AnnData's own raw."""
    found = {name: (f"layers/{name}", "var") for name in file.find("layers") or ()}
    # Before anndata 0.7, raw was no group.
    for mark in "/.":
        if file.find(f"raw{mark}X") is not None:
            found.setdefault(RAW, (f"raw{mark}X", f"raw{mark}var"))
    return {**found, "X": found.get("X", ("X", "var"))}


def _chosen(
    file: Hdf5File, layers: dict[str, tuple[str, str]], name: str | None
) -> tuple[Any, str]:
    path, var_path = layers.get(name, ("", "")) if name else ("X", "var")
    found = file.find(path)
    # Newer versions of anndata note an absent X by a dataset of no shape.
    if found is None or (not file.is_group(found) and found.shape is None):
        others = listed([layer for layer in layers if layer != "X"], 20)
        remedy = f"--layer is one of {others}." if others else "It has no other layers."
        raise PcaError(f"{file.name} has no {f'layer {quoted(name)}' if name else 'X'}.\n{remedy}")
    return found, var_path


def _probe(file: Hdf5File, node: Any) -> Array:
    """The first of a matrix's stored cells; none if it is absent."""
    cells = file.find("data", node) if file.is_group(node) else node
    if cells is None or not cells.shape or cells.dtype.kind not in "biuf":
        return np.empty(0)
    return np.ravel(cells[: _PROBED_CELLS // max(cells.size // max(len(cells), 1), 1) + 1])


def _log_base(file: Hdf5File, node: Any) -> float | None:
    """scanpy notes a logarithm in uns, and the note stays when the counts are put back."""
    if (note := file.find("uns/log1p")) is None:
        return None
    cells = _probe(file, node)
    # Logarithms that were then standardised may be large, but some are negative.
    if _are_whole(cells) or ((cells > _LARGEST_LOGARITHM).any() and not (cells < 0).any()):
        return None
    base = file.find("base", note)
    base = _probe(file, np.ravel(base[()])) if getattr(base, "shape", None) is not None else []
    return float(base[0]) if len(base) and 1 < base[0] < math.inf else math.e


class _Matrix:
    def __init__(self, file: Hdf5File, node: Any, job: Job) -> None:
        self._node, self._job = node, job
        if not file.is_group(node):
            self.dtype, self._sparse = node.dtype, None
            self.shape = table_shape(node.shape, node.dtype, file.name)
            limits.check_columns(file.name, self.shape[1], job)
            return
        notes = file.notes(node)
        form = as_text(notes.get("encoding-type", notes.get("h5sparse_format")))
        if form.removesuffix("_matrix") not in ("csr", "csc"):
            raise ValueError(f"its matrix is stored as {quoted(form)}")
        self.dtype, self._by_rows = file.get("data", node).dtype, form.startswith("csr")
        shape = tuple(map(int, notes.get("shape", notes.get("h5sparse_shape"))))
        self.shape = table_shape(shape, self.dtype, file.name)
        self._sparse = file.compressed(node, self.shape, self._by_rows, job)

    def runs(self, rows: range) -> Iterator[RowRun]:
        if self._sparse and self._by_rows:
            return self._sparse.runs(rows)
        if self._sparse:
            return self._sparse.turned_runs(rows, self._job)
        size = self.shape[1] * self.dtype.itemsize
        step = max(1, min(SLAB_BYTES, self._job.workspace // 32) // size)
        # A chunk that two runs share is inflated twice.
        chunk = (self._node.chunks or (1,))[0]
        if self._node.compression and chunk * size * 8 * self._job.threads < self._job.workspace:
            step = max(1, step // chunk) * chunk
        runs = (range(start, min(start + step, rows.stop)) for start in rows[::step])
        return (RowRun(run, partial(self._dense, run)) for run in runs)

    def _dense(self, rows: range) -> Any:
        return narrowed(self._node[rows.start : rows.stop].reshape(len(rows), -1))


class _Frame:
    """obs or var: its index, then its columns. Before anndata 0.7 it was one array of records."""

    def __init__(self, file: Hdf5File, name: str, rows: int) -> None:
        self._file, self._node, self._rows = file, file.get(name), rows
        if file.is_group(self._node):
            notes = file.notes(self._node)
            order = texts(np.ravel(notes.get("column-order", [])))
            self.names = [as_text(notes["_index"]), *order]
        else:
            self.names = list(self._node.dtype.names)

    def column(self, position: int) -> Column:
        file, name = self._file, self.names[position]
        if not file.is_group(self._node):
            values = self._fitting(self._node).fields(name)
            levels = file.find(f"uns/{name}_categories")
        elif file.is_group(node := file.get(name, self._node)):
            return self._encoded(node)
        else:
            values, levels = self._fitting(node), file.find(f"__categories/{name}", self._node)
        if levels is not None:
            return self._categorical(values, levels, False)
        return lambda at: _labels(values[at])

    def annotations(self) -> dict[str, list[str]]:
        """The columns as text, bar fractions such as each gene's mean, which name nothing."""
        found = {}
        for position, name in enumerate(self.names):
            # A column that is stored in an unknown way must not stop the reading of the matrix.
            with suppress(KeyError, ValueError, TypeError):
                if name not in _UNNAMED_INDEX and not self._has_fractions(name):
                    found[name] = self.column(position)(slice(None)).texts()
        return found

    def _has_fractions(self, name: str) -> bool:
        file = self._file
        node = file.get(name, self._node) if file.is_group(self._node) else self._node[name]
        return not file.is_group(node) and node.dtype.kind == "f" and not _are_whole(node[...])

    def _encoded(self, group: Any) -> Column:
        get, notes = partial(self._file.get, node=group), self._file.notes(group)
        if as_text(notes.get("encoding-type")) == "categorical":
            is_ordered = bool(notes.get("ordered"))
            return self._categorical(self._fitting(get("codes")), get("categories"), is_ordered)
        values, mask = self._fitting(get("values")), self._fitting(get("mask"))
        return lambda at: _labels(values[at], mask[at].astype(bool))

    def _categorical(self, codes: Any, levels: Any, is_ordered: bool) -> Column:
        import pyarrow

        stored = self._file.get("values", levels) if self._file.is_group(levels) else levels
        limits.check_limit(self._file.name, stored.size, limits.COLUMNS, "categories")
        dictionary = _labels(stored[...]).as_arrow()

        def read(at: slice) -> Labels:
            found = codes[at]
            indices = typed_labels(found, found < 0).as_arrow()
            array = pyarrow.DictionaryArray.from_arrays(indices, dictionary, ordered=is_ordered)
            return ArrowLabels(array)

        return read

    def _fitting(self, dataset: Any) -> Any:
        if dataset.shape != (self._rows,):
            raise ValueError(f"{dataset.name} has the shape {dataset.shape}, not ({self._rows},)")
        return dataset


def _are_whole(cells: Array) -> bool:
    return cells.dtype.kind != "f" or not (np.modf(cells)[0] != 0)[~np.isnan(cells)].any()


def _are_counts(cells: Array) -> bool:
    return bool(cells.any() and _are_whole(cells) and not (cells < 0).any())


def _labels(cells: Array, are_null: Array | None = None) -> Labels:
    if are_null is None:
        are_null = np.isnan(cells) if cells.dtype.kind == "f" else np.zeros(len(cells), bool)
    return typed_labels(cells if cells.dtype.kind in "biuf" else text_labels(cells), are_null)
