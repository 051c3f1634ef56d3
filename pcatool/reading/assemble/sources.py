"""The label of --source-label: each row's file or folder."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store import LabelChange
from pcatool.data.table import Table
from pcatool.errors import quoted
from pcatool.options import require


def with_source_label(table: Table, name: str, items: Sequence[Any], starts: list[int]) -> Table:
    """`starts` are the rows before each of the `items`. A stream adds to them as it is read."""
    columns = table.columns
    require(
        name not in columns.labels and name not in columns.features,
        f"--source-label: the table has a column {quoted(name)} already.\nGive another name.",
    )
    require(
        all(isinstance(item, str) for item in items),
        "--source-label names each row's file, and a table in memory has none",
    )
    paths = np.array([item.encode(errors="replace") for item in items], object)
    store = table.store.view(LabelChange(_labelled, paths, starts))
    return table._replace(store=store, columns=columns.with_labels([name], columns.width))


def _labelled(paths: Any, starts: list[int], block: Block) -> Block:
    inputs = np.searchsorted(starts.copy(), block.positions, "right") - 1
    return block._replace(labels=(*block.labels, TextLabels.of_cells(paths[inputs].tolist())))
