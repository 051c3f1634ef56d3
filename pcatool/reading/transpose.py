"""Turning a table, so that its stored columns become the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.labels import TextLabels, stack_labels
from pcatool.data.store.local import slabs
from pcatool.data.table import Heading, Table, position_names
from pcatool.data.values import Values, is_sparse, sparse_rows, to_dense
from pcatool.errors import Place, listed
from pcatool.reading.matching import widened
from pcatool.reading.source import FEATURE, Schema, Selection, Source
from pcatool.reading.stack import Stack
from pcatool.reading.typed import number_labels
from pcatool.reading.words import WORDS, words_of
from pcatool.system.job import Job, too_large

ROW_NAMES = "name"
# From this size on, malloc gives freed memory straight back to the kernel.
_SLAB_BYTES = 34 << 20


def transposed(
    stack: Stack, selected: Iterator[tuple[Source, Selection]], heading: Heading, job: Job
) -> tuple[Block, Heading]:
    """The header names the new rows, and the first label column the new features."""
    held: list[Block] = []
    size = 0
    for slab in slabs(stack.blocks(selected), _SLAB_BYTES):
        held.append(slab)
        size += slab.nbytes
        if size > job.memory:
            needed = max(size, stack.size())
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
    classes: list[tuple[str, tuple[str, ...]]] = []
    while names and names[1:] and _is_class(names[0], values[:, :1]):
        classes.append((names.pop(0), tuple(number_labels(values[:, :1]).texts())))
        values = values[:, 1:]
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
    turned = turned._replace(
        named=turned.named or heading.named, na=heading.na, decimal=heading.decimal
    )
    labels = [(ROW_NAMES, tuple(heading.features))] if heading.named else []
    rows = (row for tally in stack.tallies for row in tally.word_rows)
    labels += dict.fromkeys((name or "label", tuple(cells)) for name, cells in rows)
    labels += classes
    columns = tuple(TextLabels.of_texts(cells) for _, cells in labels)
    return Block(values, columns), turned.with_labels([name for name, _ in labels], -1)


def _is_class(name: str, row: Values) -> bool:
    """Whether a first row, such as "Group,1,1,2,2", says what kind each sample is."""
    is_named = any("".join(words_of(name)) in WORDS[meaning] for meaning in ("kind", "sex"))
    return is_named and not (to_dense(row) % 1 > 0).any()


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
    selection, found = selector(Source(name, schema, lambda *_: iter(())))
    table = table.with_features(selection.features)
    if not (absent := selection.absent):
        return table
    store = table.store.with_values(lambda values: widened(values, absent))
    heading = table.heading._replace(
        features=found.features, feature_positions=found.feature_positions
    )
    return table._replace(
        store=store, heading=heading, first_gap=lambda: Place(1, file=name), epsilon=None
    )
