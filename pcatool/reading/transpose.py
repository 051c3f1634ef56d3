"""Turning a table, so that its stored columns become the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.labels import TextLabels, stack_labels
from pcatool.data.packing import unpacked_block
from pcatool.data.store.local import slabs
from pcatool.data.table import Heading, Table, position_names
from pcatool.data.values import Values, is_sparse, sparse_rows
from pcatool.errors import listed
from pcatool.reading.source import FEATURE, Schema, Selection, Source
from pcatool.system.job import Job, too_large

ROW_NAMES = "name"
# From this size on, malloc gives freed memory straight back to the kernel.
_SLAB_BYTES = 34 << 20


def transposed(
    blocks: Iterator[Block], heading: Heading, job: Job, input_size: int | None
) -> tuple[Block, Heading]:
    """The header names the new rows, and the first label column the new features."""
    held: list[Block] = []
    size = 0
    for slab in slabs(map(unpacked_block, blocks), _SLAB_BYTES):
        held.append(slab)
        size += slab.nbytes
        if size > job.memory:
            needed = max(size, input_size or 0)
            raise too_large(
                needed,
                job.memory,
                "--transpose, which holds the whole table,",
                "Store the table the other way round",
            )
    if not held:
        return Block(np.empty((0, 1))), heading
    names = stack_labels([block.labels[0] for block in held]).texts() if heading.labels else None
    values = _turned(held)
    count = values.shape[1]
    if heading.named and not names and count > 3 and not is_sparse(values):
        steps = np.diff(values[0].astype(np.float64))
        if (steps > 0).all() or (steps < 0).all():
            job.warn(
                f"{listed(heading.features[:1])} is in order like a key, but --transpose makes it "
                "a row; -l 1 makes it the features' names"
            )
    if len(heading.labels) > 1:
        job.note(
            f"--transpose: {listed(heading.labels[:1])} names the features; "
            f"{listed(heading.labels[1:])} left out"
        )
    turned = Heading(names or position_names(count), range(count), width=count, named=bool(names))
    if not heading.named:
        return Block(values), turned
    turned = turned._replace(named=True).with_labels([ROW_NAMES], -1)
    return Block(values, (TextLabels.of_texts(heading.features),)), turned


def _turned(blocks: list[Block]) -> Values:
    if any(is_sparse(block.values) for block in blocks):
        stacked = sparse_rows(stack_blocks(blocks).values)
        blocks.clear()
        return sparse_rows(stacked.T)
    shape = (sum(block.rows for block in blocks), blocks[0].values.shape[1])
    whole = np.empty(shape, np.result_type(*{block.values.dtype for block in blocks}))
    # Each block is freed as soon as it has moved, so the table is never held twice.
    stop = len(whole)
    while blocks:
        block = blocks.pop()
        whole[stop - block.rows : stop] = block.dense
        stop -= block.rows
    return whole.T


def reselected(
    table: Table, selector: Callable[[Source], tuple[Selection, Heading]], name: str
) -> Table:
    """A turned table, with the features that `selector` picks from its new columns."""
    turned = table.heading
    roles = np.full(len(turned.features), FEATURE)
    schema = Schema(turned.features, roles, turned.named, table.layout)
    selection, _ = selector(Source(name, schema, lambda *_: iter(())))
    return table.with_features(selection.features)
