"""--pivot: a long table, with a line for each cell, as a source of the wide one.

The lines are dealt into bands of rows, each of which is small enough to be laid out in memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.dates import date_readings
from pcatool.data.labels import TextLabels
from pcatool.data.store.spill import BlockReference, SpillCache
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array, Values, narrowed, pick_columns, sparse_rows
from pcatool.errors import PcaError, UsageError, counted, listed, quoted
from pcatool.reading.assemble.long_table import AXES, COLUMN, ROW, LongTable, read_long, select_long
from pcatool.reading.columns.matching import find_names
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.formats.typed import number_labels, typed_part
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading
from pcatool.reading.source import FEATURE, LABEL, Part, Schema, Selection, Source
from pcatool.system.job import Job, too_large

# A stored cell of a sparse table takes 12 bytes for a dense one's 8, and is slower to multiply.
_SPARSE_BELOW = 0.3
_SMALL_CELLS = 100_000  # a table of so few is done before SciPy would be imported
_MOST_BAND_BYTES = 16 << 20
_BYTES_A_LINE = 48  # while a band is laid out


def wide_inputs(
    inputs: Inputs, job: Job, absent_is_zero: bool = False, of_model: Columns | None = None
) -> Inputs:
    """Inputs that are one wide table. The column lists and the metadata are left for that."""
    if not (pivot := inputs.reading.pivot):
        return inputs
    na = [*(of_model.na if of_model else ()), *inputs.reading.na]
    long = inputs._replace(
        reading=replace(inputs.reading, na=na),
        columns=ColumnOptions(source_label=inputs.columns.source_label),
        has_role_rules=False,
    )
    table = load_table(long, job, selector=partial(select_long, pivot), streamed=True)
    source = _wide_source(table, of_model.features if of_model else (), absent_is_zero)
    if inputs.share_out:
        job.say("--pivot: the workers read the lines, but the wide table is on this machine")
    columns = replace(inputs.columns, source_label=None)
    return inputs._replace(items=[source], columns=columns, share_out=None)


def _wide_source(table: Table, of_model: Sequence[str], absent_is_zero: bool) -> Source:
    """Of a table whose columns are those of `select_long`.

    Rows and columns keep the order in which they first appear, unless the rows are dates or the
    columns numbers. A feature `of_model` that has no line at all is a column of absent pairs.
    """
    long, job, titles = read_long(table), table.store.job, table.columns.labels
    rows, features = long.rows.names, long.columns.names
    row_order, order = _time_order(rows), _number_order(features)
    names = [features[at] for at in order]
    found = find_names(of_model, names)
    if any(at is not None for at in found):
        names += [name for name, at in zip(of_model, found, strict=True) if at is None]
    cells = {0: [row.encode() for row in rows], **long.rows.described}
    labels = [TextLabels.of_cells(own[at] for at in row_order) for own in cells.values()]
    described = {at: own for at, own in long.columns.described.items() if at not in cells}
    if others := [n for at, n in enumerate(titles) if at > 1 and at not in (*cells, *described)]:
        job.note(f"--pivot: {listed(others)} left out, as it describes neither rows nor columns")
    first, width, unseen = len(labels), len(names), [""] * (len(names) - len(features))
    size = len(rows) * width
    is_sparse = size > _SMALL_CELLS and long.lines < _SPARSE_BELOW * size
    if is_sparse and not absent_is_zero and size * long.dtype.itemsize > job.workspace:
        purpose = f"--pivot to {len(rows):,} x {width:,} cells, most of which are missing,"
        remedy = "If an absent pair is a 0, give --missing zero"
        raise too_large(size * long.dtype.itemsize, job.memory, purpose, remedy)
    schema = Schema(
        [*(titles[at] for at in cells), *names],
        np.repeat([LABEL, FEATURE], [first, width]),
        True,
        {**table.layout, "absent_pairs": size - long.lines},
        decimal=table.columns.notation.decimal,
        epsilon=None if table.epsilon is None else np.repeat(table.epsilon, first + width),
        annotations={
            titles[at]: [*[""] * first, *(own[i].decode() for i in order), *unseen]
            for at, own in described.items()
        },
    )
    places = {ROW: np.argsort(row_order), COLUMN: np.argsort(order)}

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        if texts := [schema.names[at] for at in selection.features.tolist() if at < first]:
            raise UsageError(f"after --pivot {listed(texts)} is a label, and cannot be a feature")
        as_sparse = is_sparse and absent_is_zero
        row_bytes = _BYTES_A_LINE * long.lines / len(rows) + (0 if as_sparse else 9 * width)
        height = max(1, int(min(job.workspace // 32, _MOST_BAND_BYTES) / row_bytes))
        cuts = [*range(0, len(rows), height), len(rows)]

        def part(band: tuple[tuple[int, int], list[BlockReference], Sequence[TextLabels]]) -> Part:
            (start, stop), pieces, own = band
            lines, shape = stack_blocks([piece() for piece in pieces]), (stop - start, width)
            pieces.clear()
            at = lines.per_row[ROW] - start, lines.per_row[COLUMN]
            cells = lines.dense[:, 0].astype(long.dtype, copy=False)
            values = _sparse(cells, at, shape) if as_sparse else _dense(cells, at, shape, fill)
            if values is None:
                row, column = _first_repeated(at, width)
                raise _repeated(table, rows[row_order[start + row]], names[column])
            chosen = tuple(
                own[i] if i < first else number_labels(values[:, [i - first]])
                for i in selection.labels
            )
            block = Block(pick_columns(values, selection.features - first), chosen)
            return typed_part(block, selection, schema, Reading())

        fill = 0 if absent_is_zero else np.nan
        runs = zip(*(column.cut(cuts) for column in labels), strict=True)
        bands = zip(pairwise(cuts), _dealt(long, places, height, job), runs, strict=True)
        return job.map(part, bands)

    if absent_is_zero and size > long.lines:
        job.note(f"--pivot: {counted(size - long.lines, 'absent pair')} taken as 0")
    return Source(f"{table.layout['file']} as a wide table", schema, parts)


def _time_order(names: Sequence[str]) -> list[int]:
    """A date that the first series lacks would otherwise come last."""
    days, *others = list(date_readings(names).values()) or [np.zeros(len(names))]
    return list(np.argsort(np.zeros(len(names)) if others else days, kind="stable").tolist())


def _number_order(names: Sequence[str]) -> list[int]:
    with suppress(ValueError):
        return list(np.argsort(list(map(float, names)), kind="stable").tolist())
    return list(range(len(names)))


def _dealt(
    long: LongTable, places: dict[str, Array], height: int, job: Job
) -> list[list[BlockReference]]:
    """The lines of each band of `height` rows, with their places in the wide table."""
    count = -(-len(places[ROW]) // height)
    places = {side: own.astype(np.int32) for side, own in places.items()}

    def deal(reference: BlockReference) -> list[tuple[int, Block]]:
        block = reference()
        values, at = block.dense, {side: places[side].take(block.per_row[side]) for side in AXES}
        band = (at[ROW] // height).astype(np.min_scalar_type(count))
        if (band[1:] < band[:-1]).any():
            order = np.argsort(band, kind="stable")
            band, values = band[order], values[order]
            at = {side: own[order] for side, own in at.items()}
        cuts = [0, *(np.flatnonzero(band[1:] != band[:-1]) + 1).tolist(), len(band)]
        runs = Block(values, per_row=at).runs(cuts) if len(band) else []
        return [(int(band[run.start]), run) for run in runs]

    def taken() -> Iterator[BlockReference]:
        """Each block is freed once it is dealt."""
        while long.blocks:
            yield long.blocks.pop()

    cache, bands = SpillCache(job.memory // 4), list[list[BlockReference]]([] for _ in range(count))
    for pieces in job.map(deal, taken()):
        for band, piece in pieces:
            bands[band].append(cache.put(piece))
    return bands


def _dense(
    cells: Array, at: tuple[Array, Array], shape: tuple[int, int], fill: float
) -> Values | None:
    """None if a pair is repeated."""
    flat = at[0].astype(np.intp) * shape[1] + at[1]
    values, is_given = np.full(shape, fill, cells.dtype), np.zeros(shape, bool)
    values.ravel()[flat], is_given.ravel()[flat] = cells, True
    return values if np.count_nonzero(is_given) == len(cells) else None


def _sparse(cells: Array, at: tuple[Array, Array], shape: tuple[int, int]) -> Values | None:
    """None if a pair is repeated, which SciPy would have summed."""
    values = sparse_rows((cells, at), shape)
    return narrowed(values) if values.nnz == len(cells) else None


def _first_repeated(at: tuple[Array, Array], width: int) -> tuple[int, int]:
    flat = np.sort(at[0].astype(np.intp) * width + at[1])
    return divmod(int(flat[1:][flat[1:] == flat[:-1]][0]), width)


def _repeated(table: Table, row: str, column: str) -> PcaError:
    of_row, of_column = map(quoted, table.columns.labels[:2])
    return PcaError(
        f"--pivot needs one line for each pair, but {table.layout['file']} has more than one with "
        f"{quoted(row)} in {of_row} and {quoted(column)} in {of_column}.\n"
        "Sum or average the repeated lines first, or name a column that tells them apart."
    )
