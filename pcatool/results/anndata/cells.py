"""A table as AnnData's X, obs and var."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels, TextLabels, naturally
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.preparing.levels import levels_of, number_styles
from pcatool.reading.scan.numbers import NumberStyle, label_numbers
from pcatool.results.anndata.elements import Categories, put, put_frame, put_matrix

_CODE = re.compile(r"0\d|\d{16}")  # as 007, or too long for a float


def put_table(file: Any, table: Table, rows: Block, columns: Columns, used: Array) -> None:
    """Those rows of `table` that are among `rows`, whose labels are those of `columns`.

    `used` are the places of the features that were analysed.
    """
    is_kept = np.zeros(table.store.rows, bool)
    is_kept[rows.positions] = True
    store, features = table.store.unlabelled(), table.columns.features
    dtype = np.result_type(np.float32, *set(store.map(lambda block: block.values.dtype)))
    parts = store.map(lambda block: block.where(is_kept[block.positions]).values)
    put_matrix(file, parts, (rows.rows, len(features)), dtype, store.sparse)
    put_frame(file, "obs", *_obs(rows, columns, table.layout["format"] in ("h5ad", "10x")))
    annotations = table.columns.annotations.items()
    var = {name: _typed(TextLabels.of_texts(texts), (), ()) for name, texts in annotations}
    if len(used) < len(features):
        var["highly_variable"] = np.isin(np.arange(len(features)), used)
    put_frame(file, "var", _made_unique(features), var)
    if base := table.columns.notation.log_base:
        put(file, "uns", {"log1p": {"base": base}})


def _obs(rows: Block, columns: Columns, has_barcodes: bool) -> tuple[list[str], dict[str, Any]]:
    """The index and the columns. The first label is the index, if it names the rows."""
    labels, index = dict(enumerate(columns.labels)), list(map(str, rows.positions.tolist()))
    if labels and 0 <= columns.label_positions[0] < columns.width and rows.labels[0].is_text:
        first = rows.labels[0].texts()
        if len(set(first)) == len(first):
            index = first
            del labels[0]
        elif has_barcodes:  # which samples may share
            index, labels[0] = _made_unique(first), labels[0] or "barcode"
    return index, {name: obs_column(rows.labels[at], columns, at) for at, name in labels.items()}


def obs_column(column: Labels, columns: Columns, label: int) -> Array | Categories:
    """A category of a typed format stays one, though its levels be numbers, as clusters' are."""
    may_be_numbers = column.is_number or column.is_text
    return _typed(column, columns.label_na, number_styles(columns, label) if may_be_numbers else ())


def _typed(column: Labels, na: Sequence[str], styles: Sequence[NumberStyle]) -> Array | Categories:
    """Flags, numbers in one of the `styles`, or else categories."""
    cells, codes = levels_of(column, na)
    if {cell.lower() for cell in cells} <= {"true", "false"}:
        return np.asarray(np.array([cell.lower() == "true" for cell in cells], bool)[codes])
    is_known = np.array(list(map(bool, cells)), bool)[codes]
    for style in styles if column.is_number or not any(map(_CODE.match, cells)) else ():
        numbers = label_numbers(column, style)[0]
        if not np.isnan(numbers[is_known]).any():
            is_whole = (abs(numbers) < 2**53).all() and not (numbers % 1).any()
            return numbers.astype(np.int64) if is_whole else numbers
    levels = sorted(set(cells) - {""}, key=naturally)
    places = {level: place for place, level in enumerate(levels)}
    return Categories(np.array([places.get(cell, -1) for cell in cells], np.int32)[codes], levels)


def _made_unique(names: Sequence[str]) -> list[str]:
    """A repeated name gets -1, -2 and so on, as from AnnData's obs_names_make_unique."""
    taken, counts, unique = set(names), dict[str, int](), []
    for name in names:
        if name in counts:
            while (new := f"{name}-{counts[name]}") in taken:
                counts[name] += 1
            taken.add(new)
            unique.append(new)
        else:
            counts[name] = 1
            unique.append(name)
    return unique
