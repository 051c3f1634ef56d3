"""Replayable blocks of rows. Every algorithm is written once, over `map` and `fold`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Self, TypeVar

from pcatool.data.block import Block
from pcatool.data.packing import unpacked_block
from pcatool.data.values import Values
from pcatool.system.job import Job

Result = TypeVar("Result")
Step = Callable[[Block], Block]


class LabelStep(partial[Block]):
    """A step that changes only labels."""


class Store:
    """Functions given to a store may run on other machines: they must not hold the store or job."""

    cells = 0  # stored cells: the non-zeros of a sparse table
    sparse = False
    has_bytes = False  # some cells are whole numbers that are stored in a byte
    in_memory = False
    is_remote = False
    steps: tuple[Step, ...] = ()

    def __init__(self, job: Job) -> None:
        self.job = job
        self._rows = [0]  # shared with the views, which a stream fills long after they are made

    @property
    def rows(self) -> int:
        """As read, before any step drops some."""
        return self._rows[0]

    def _count(self, rows: int) -> None:
        self._rows[0] += rows

    def map(self, function: Callable[[Block], Result], heavy: bool = False) -> Iterator[Result]:
        """`function` of each block, in order.

        A `heavy` function has large results and is mostly BLAS, so it runs on one block at a time.
        """
        raise NotImplementedError

    def fold(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result],
        heavy: bool = False,
    ) -> Result:
        """The results of `map`, merged in block order so that they are repeatable."""
        return reduce(merge, self.map(function, heavy))

    def view(self, step: Step) -> Self:
        """The same store, with `step` applied to each block as it is replayed."""
        viewed = copy.copy(self)
        viewed.steps = (*self.steps, step)
        return viewed

    def with_values(self, function: Callable[[Values], Values]) -> Self:
        return self.view(lambda block: block._replace(values=function(block.values)))

    def unlabelled(self) -> Self:
        """A view for passes that need no labels. Steps that only add labels are left out."""
        bare = copy.copy(self)
        bare.steps = (_drop_labels, *(s for s in self.steps if not isinstance(s, LabelStep)))
        return bare

    def kept(self) -> Store:
        """This view with its steps' results stored, where that spares later passes the work."""
        return self

    def after_steps(self, function: Callable[[Block], Result]) -> Callable[[Block], Result]:
        return partial(_run_steps, self.steps, function)


def _drop_labels(block: Block) -> Block:
    return block._replace(labels=())


def _run_steps(
    steps: tuple[Step, ...], function: Callable[[Block], Result], block: Block
) -> Result:
    block = unpacked_block(block)
    for step in steps:
        block = step(block)
    return function(block)


class StreamStore(Store):
    """Blocks as they arrive, for one pass. `rows` is known once that is over."""

    def __init__(self, job: Job, blocks: Iterable[Block]) -> None:
        super().__init__(job)
        self._blocks = blocks

    def map(self, function: Callable[[Block], Result], heavy: bool = False) -> Iterator[Result]:
        return self.job.map(self.after_steps(function), self._numbered())

    def _numbered(self) -> Iterator[Block]:
        for block in self._blocks:
            yield block._replace(start=self.rows)
            self._count(block.rows)
