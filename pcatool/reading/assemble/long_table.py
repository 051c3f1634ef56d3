"""The one pass over a long table, which numbers its rows' and columns' names as they appear."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.labels import Labels
from pcatool.data.store import StreamStore
from pcatool.data.store.spill import BlockReference, SpillCache
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import RowFault, UsageError, listed, quoted
from pcatool.options import require
from pcatool.reading.columns.lists import ColumnLists
from pcatool.reading.columns.selection import DROPPED, with_roles
from pcatool.reading.source import EMPTY, FEATURE, LABEL, Selection, Source, no_rows

AXES = ROW, COLUMN = "row", "column"
# A thread's share of memory is for several blocks in flight, at about 50 bytes a line in each.
_BYTES_A_LINE, _MOST_LINES = 200, 1 << 19
_Coded = tuple[list[bytes], Array]  # the distinct cells, and each line's place among them


def select_long(pivot: str, source: Source) -> tuple[Selection, Columns]:
    """VALUE is the one feature. ROW and COLUMN are the first two labels, and all others follow."""
    schema = source.schema
    lists = ColumnLists(schema.names)
    row, column, value = found = [lists.positions([n], "--pivot") for n in pivot.split(",")]
    require(
        len({*row, *column, *value}) == sum(map(len, found)) == 3,
        f"--pivot names three different columns; the input has {listed(schema.names, 12)}",
    )
    if schema.roles[value[0]] == EMPTY:
        raise UsageError(f"--pivot: {quoted(schema.names[value[0]])} has no values")
    roles = np.where(schema.roles == EMPTY, DROPPED, LABEL)
    roles[value] = FEATURE
    selection, columns = with_roles(schema, roles, declared=range(len(roles)))
    labels = [*row, *column, *(at for at in selection.labels if at not in (*row, *column))]
    columns = columns._replace(labels=[schema.names[at] for at in labels], label_positions=labels)
    return selection._replace(labels=labels), columns


class Axis:
    """The names along one side of the wide table, and the other columns that describe them."""

    def __init__(self, others: Sequence[int]) -> None:
        self._numbers: dict[bytes, int] = {}
        # By label, the one cell that it has with each name. A label that has two is dropped.
        self.described: dict[int, list[bytes]] = {label: [] for label in others}

    @property
    def names(self) -> list[str]:
        return [name.decode() for name in self._numbers]

    def add(self, names: list[bytes], described: dict[int, list[bytes]]) -> Array:
        """The numbers of a block's distinct `names`, with which the labels have these cells."""
        numbers, before = self._numbers, len(self._numbers)
        found = np.fromiter(map(numbers.get, names, repeat(-1)), np.int32, len(names))
        new = np.flatnonzero(found < 0).tolist()
        found[new] = np.arange(before, before + len(new))
        numbers.update(zip((names[at] for at in new), count(before)))
        for label, known in list(self.described.items()):
            if label in described:
                known += [described[label][at] for at in new]
            if label not in described or [known[n] for n in found.tolist()] != described[label]:
                del self.described[label]
        return found


class LongTable(NamedTuple):
    rows: Axis
    columns: Axis
    # Blocks of the values, each with the numbers of its ROW and COLUMN.
    blocks: list[BlockReference]
    lines: int
    dtype: np.dtype  # the narrowest float that holds the values


def read_long(table: Table) -> LongTable:
    """Of a table whose columns are those of `select_long`."""
    job, names = table.store.job, table.columns.labels
    axes = Axis(range(2, len(names))), Axis(range(2, len(names)))
    cache, blocks, lines = SpillCache(job.memory // 4), [], 0
    wanted, dtype = list(range(2, len(names))), np.dtype(np.float32)
    store = table.store
    if not store.remote_parts:
        size = min(job.workspace // (_BYTES_A_LINE * job.threads), _MOST_LINES)
        store = StreamStore(job, _joined(store.map(lambda block: block), size))
    try:
        for block, sides in store.map(partial(_coded, names, wanted)):
            numbers = {
                side: axis.add(distinct, described)[codes]
                for side, axis, ((distinct, codes), described) in zip(
                    AXES, axes, sides, strict=True
                )
            }
            blocks.append(cache.put(block._replace(per_row=numbers)))
            lines, dtype = lines + block.rows, np.promote_types(dtype, block.values.dtype)
            # Later blocks need not look at a label that describes neither side.
            wanted[:] = sorted({*axes[0].described, *axes[1].described})
    except RowFault as fault:
        raise fault.at(table.place_of(fault.position)) from None
    if not lines:
        raise no_rows(table.layout["file"])
    return LongTable(*axes, blocks, lines, dtype)


def _joined(blocks: Iterable[Block], lines: int) -> Iterator[Block]:
    """Each name costs a look-up in every block that has it, so few blocks are quicker."""
    held: list[Block] = []
    for block in blocks:
        if held and sum(piece.rows for piece in (*held, block)) > lines:
            yield stack_blocks(held)
            held = []
        held.append(block)
    if held:
        yield stack_blocks(held)


def _coded(
    names: Sequence[str], wanted: list[int], block: Block
) -> tuple[Block, list[tuple[_Coded, dict[int, list[bytes]]]]]:
    """The block without labels; and for each side its names, and the labels that follow them."""
    keys = [_codes(column) for column in block.labels[:2]]
    for name, (distinct, codes) in zip(names, keys, strict=False):
        if b"" in distinct:
            raise RowFault(
                block.positions[codes == distinct.index(b"")][0],
                name,
                "--pivot needs a name here, to tell where the value belongs.\n"
                "Fill it in, or remove the line.",
            )
    others = {label: _codes(block.labels[label]) for label in list(wanted)}
    sides = [(key, _following(key, others)) for key in keys]
    return Block(np.array(block.dense), start=block.start), sides


def _codes(column: Labels) -> _Coded:
    return column.as_text().coded()


def _following(key: _Coded, others: dict[int, _Coded]) -> dict[int, list[bytes]]:
    """Of the labels that have one cell with each of the key's names, those cells."""
    found = {}
    for label, (cells, codes) in others.items():
        by_name = np.empty(len(key[0]), codes.dtype)
        by_name[key[1]] = codes
        if np.array_equal(by_name[key[1]], codes):
            found[label] = [cells[code] for code in by_name.tolist()]
    return found
