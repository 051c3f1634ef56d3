"""Labels from a second file, joined on its first column to the row names."""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store import LabelStep, Store, StreamStore
from pcatool.data.table import Table
from pcatool.errors import PcaError, UsageError, quoted
from pcatool.reading.formats import open_input
from pcatool.reading.options import Reading
from pcatool.reading.source import EMPTY, Selection
from pcatool.reading.tally import Tally
from pcatool.system.job import Job

Lookup = dict[bytes, tuple[bytes, ...]]


def with_metadata(table: Table, path: str, options: Reading, job: Job) -> Table:
    heading = table.heading
    if not heading.labels:
        raise UsageError(
            "--metadata is joined to the row names, but the table has no label column.\n"
            "Say which column names the rows with -l."
        )
    names, lookup = _read(path, options, job)
    key = heading.labels.index("") if "" in heading.labels else 0
    if not isinstance(table.store, StreamStore):
        _check_coverage(table.store, lookup, key, path)
    store = table.store.view(LabelStep(_join, lookup, key, len(names)))
    return table._replace(store=store, heading=heading.with_labels(names, heading.width))


def _read(path: str, options: Reading, job: Job) -> tuple[list[str], Lookup]:
    source = open_input(
        path, Reading(header=True, encoding=options.encoding), job, labels_only=True
    )
    columns = np.flatnonzero(source.schema.roles != EMPTY).tolist()
    tally = Tally(source.name)
    blocks = list(tally.blocks(source.parts(Selection(np.empty(0, np.intp), columns), None)))
    blocks += tally.settle(job)
    lookup: Lookup = {}
    for block in blocks:
        for key, *cells in zip(*(column.cells() for column in block.labels), strict=True):
            if lookup.setdefault(key, tuple(cells)) != tuple(cells):
                raise PcaError(f"{path} has two different lines for {quoted(key.decode())}.")
    return [source.schema.names[column] for column in columns[1:]], lookup


def _check_coverage(store: Store, lookup: Lookup, key: int, path: str) -> None:
    def absent(block: Block) -> tuple[int, str]:
        names = [name for name in block.labels[key].cells() if name not in lookup]
        return len(names), names[0].decode() if names else ""

    count, example = store.fold(absent, lambda a, b: (a[0] + b[0], a[1] or b[1]))
    if count == store.rows:
        raise PcaError(
            f"the first column of {path} has none of the row names, such as {quoted(example)}.\n"
            "--metadata is joined to the table's first label column."
        )
    if count:
        store.job.warn(f"{path} has no line for {count:,} of the rows, such as {quoted(example)}")


def _join(lookup: Lookup, key: int, count: int, block: Block) -> Block:
    blank = (b"",) * count
    rows = [lookup.get(name, blank) for name in block.labels[key].cells()]
    joined = (TextLabels.of_cells(row[column] for row in rows) for column in range(count))
    return block._replace(labels=(*block.labels, *joined))
