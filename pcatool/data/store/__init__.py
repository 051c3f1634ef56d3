"""Replayable blocks of rows. Every algorithm is written once, over `map` and `fold`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from pcatool.data.block import Block
from pcatool.data.packing import unpacked_block
from pcatool.data.values import Array, Values, pick_columns, to_dense
from pcatool.system.job import Job

if TYPE_CHECKING:
    from pcatool.data.store.column_runs import ColumnRuns

Result = TypeVar("Result")
Change = Callable[[Block], Block]
_DENSIFIED_CELLS = 1 << 21


class LabelChange(partial[Block]):
    """A change that only adds labels."""


class Store:
    """Functions given to a store may run on other machines: they must not hold the store or job."""

    cells = 0  # stored cells: the non-zeros of a sparse table
    sparse = False
    has_bytes = False  # some cells are whole numbers that are stored in a byte
    in_memory = False
    has_steady_labels = False  # each is known to have one type in all the blocks
    is_serial = False
    most_rows: int | None = None  # of a block, where the stored ones are to be cut
    changes: tuple[Change, ...] = ()
    by_columns: ColumnRuns | None = None  # the same numbers, where they can be had that way
    _reads_labels = False

    def __init__(self, job: Job) -> None:
        self.job = job
        self._rows = [0]  # shared with the views, which a stream fills long after they are made

    @property
    def rows(self) -> int:
        """As stored, before any change drops some."""
        return self._rows[0]

    @property
    def remote_parts(self) -> int:
        """How many parts the rows are in on other machines; 0 if they are here."""
        return 0

    def each_part(self, function: Callable[[Store, int], Result]) -> Iterator[Result]:
        """`function` of each part's own store and its position, where the part is, in order."""
        yield function(self, 0)

    def _count(self, rows: int) -> None:
        self._rows[0] += rows

    def map(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        """`function` of each block, in order."""
        raise NotImplementedError

    def fold(
        self, function: Callable[[Block], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """The results of `map`, merged in block order so that they are repeatable."""
        return reduce(merge, self.map(function))

    def view(self, change: Change, reads_labels: bool = False) -> Self:
        """The same store, with `change` made to each block as it is replayed."""
        viewed = copy.copy(self)
        viewed.changes = (*self.changes, change)
        viewed._reads_labels |= reads_labels
        if not isinstance(change, LabelChange):
            viewed.by_columns = None
        return viewed

    def with_values(self, function: Callable[[Values], Values]) -> Self:
        return self.view(lambda block: block.with_values(function(block.values)))

    def with_columns(self, kept: Array) -> Self:
        viewed = self.with_values(lambda values: pick_columns(values, kept))
        viewed.by_columns = self.by_columns and self.by_columns.picked(kept)
        return viewed

    def narrowed(self, kept: Array) -> Self:
        """As `with_columns`, but it need not be a view: the others may never be fetched."""
        return self.with_columns(kept)

    def with_rows(self, is_kept: Array) -> Store:
        """`is_kept` has a flag for each row of the input, and is false for those that have gone."""
        viewed = self.view(lambda block: block.where(is_kept[block.positions]))
        viewed._rows = [int(is_kept.sum())]
        viewed.cells = self.cells * viewed.rows // self.rows
        return viewed

    def only_columns(self, wanted: Sequence[int] = ()) -> Store:
        """For passes that need the labels, and of the features only those `wanted`."""
        return self.with_columns(np.array(wanted, np.intp)) if wanted else self

    def unlabelled(self) -> Self:
        """A view for passes that need no labels. Changes that only add labels are left out."""
        if self._reads_labels:
            return self.view(_drop_labels)
        bare = copy.copy(self)
        bare.changes = (_drop_labels, *(c for c in self.changes if not isinstance(c, LabelChange)))
        return bare

    def densified(self, width: int) -> Self:
        """A view of sparse rows as dense ones, in blocks that are small enough for that."""
        if not self.sparse:
            return self
        viewed = self.with_values(to_dense)
        viewed.sparse, viewed.cells = False, self.rows * width
        viewed.most_rows = max(1, _DENSIFIED_CELLS // width)
        return viewed

    def serial(self) -> Self:
        """A view that works on a block at a time, for large results that BLAS shares out."""
        viewed = copy.copy(self)
        viewed.is_serial = True
        return viewed

    def kept(self) -> Store:
        """This view with its changes stored, where that spares later passes the work."""
        return self

    def after_changes(self, function: Callable[[Block], Result]) -> Callable[[Block], Result]:
        return partial(_changed, self.changes, function)


def _drop_labels(block: Block) -> Block:
    return block._replace(labels=())


def _changed(
    changes: tuple[Change, ...], function: Callable[[Block], Result], block: Block
) -> Result:
    block = unpacked_block(block)
    for change in changes:
        block = change(block)
    return function(block)


class StreamStore(Store):
    """Blocks as they arrive, for one pass. `rows` is known once that is over."""

    def __init__(self, job: Job, blocks: Iterable[Block]) -> None:
        super().__init__(job)
        self._blocks = blocks
        self.sparse = True  # for all that is known

    def map(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        return self.job.map(self.after_changes(function), self._numbered())

    def _numbered(self) -> Iterator[Block]:
        for block in self._blocks:
            yield from block._replace(start=self.rows).cut(self.most_rows or block.rows)
            self._count(block.rows)
