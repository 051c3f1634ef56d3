"""Tables of some of another's rows or columns.

Tests: tests/preparing/test_choosing.py.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import LabelChange
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array, first_cell, stored_cells
from pcatool.errors import Place, quoted
from pcatool.preparing.column_lists import excluded_positions


def with_rows(table: Table, is_kept: Array) -> Table:
    """`is_kept` has a flag for each row of the input, and is false for those that have gone."""
    if is_kept.sum() == table.store.rows:
        return table
    return finding_gaps(table._replace(store=table.store.with_rows(is_kept)))


def with_features(table: Table, kept: Array) -> Table:
    """The others are excluded, as by -x, so that a model passes over them in new rows."""
    columns = table.columns
    if len(kept) == len(columns.features):
        return table
    narrow = table.with_features(kept)
    return finding_gaps(narrow._replace(columns=_excluding(narrow.columns, columns)))


def without_excluded_labels(table: Table) -> Table:
    """A column that -c or -x drops is read as a label for as long as a test needs it."""
    columns = table.columns
    excluded = set(columns.excluded) - {""}
    labels = enumerate(zip(columns.labels, columns.label_positions, strict=True))
    kept = [at for at, (name, place) in labels if name not in excluded or place >= columns.width]
    if len(kept) == len(columns.labels):
        return table
    columns = columns._replace(
        labels=[columns.labels[at] for at in kept],
        label_positions=[columns.label_positions[at] for at in kept],
    )
    change = LabelChange(lambda block: block._replace(labels=tuple(block.labels[i] for i in kept)))
    return table._replace(store=table.store.view(change), columns=columns)


def _excluding(columns: Columns, before: Columns) -> Columns:
    """With the features that only `before` has among `excluded`, in the input's order."""
    free = excluded_positions(before) or range(-len(before.excluded), 0)
    kept = set(columns.feature_positions)
    pairs = zip(before.feature_positions, before.features, strict=True)
    gone = [*zip(free, before.excluded, strict=True), *(p for p in pairs if p[0] not in kept)]
    return columns._replace(excluded=[name for _, name in sorted(gone)])


def finding_gaps(table: Table) -> Table:
    """With `first_gap` sought anew, as the input's may have gone with its row or column."""

    def in_block(block: Block) -> tuple[int, int] | None:
        if not (gaps := np.isnan(stored_cells(block.values))).any():
            return None
        row, column = first_cell(block.values, gaps)
        return int(block.positions[row]), column

    @cache
    def first_gap() -> Place | None:
        if not table.first_gap():
            return None
        found = next(filter(None, table.store.unlabelled().map(in_block)), None)
        if not found:
            return None
        return table.place_of(found[0])._replace(column=quoted(table.columns.features[found[1]]))

    return table._replace(first_gap=first_gap)
