"""The block of rows that every part of pcatool passes around."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcatool.data.labels import Labels, stack_labels
from pcatool.data.values import DENSE_PIECE_CELLS, Array, Values, arrays_of, stack_values, to_dense

WEIGHT, POSITION = "weight", "position"
SUPPLEMENTARY = "supplementary"  # true for a row that --fit-where kept out of the fit
FITTED_LABEL = "fitted"  # 0 for such a row, and else 1


class Block(NamedTuple):
    values: Values
    labels: tuple[Labels, ...] = ()
    start: int = 0  # rows of the input before this block
    # Numbers that stay with each row but are no features, such as its weight or its former total.
    per_row: Mapping[str, Array] = {}

    @property
    def rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def dense(self) -> Array:
        return to_dense(self.values)

    @property
    def weights(self) -> Array | None:
        return self.per_row.get(WEIGHT)

    @property
    def weights_or_ones(self) -> Array:
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def positions(self) -> Array:
        """Each row's place among the input's rows, from 0, whatever was dropped since."""
        known = self.per_row.get(POSITION)
        return np.arange(self.start, self.start + self.rows) if known is None else known

    @property
    def nbytes(self) -> int:
        arrays = (*arrays_of(self.values), *self.per_row.values())
        return sum(array.nbytes for array in arrays) + sum(c.nbytes for c in self.labels)

    def with_values(self, values: Values) -> Block:
        return Block(values, self.labels, self.start, self.per_row)

    def with_per_row(self, name: str, numbers: Array) -> Block:
        return self._replace(per_row={**self.per_row, name: numbers})

    def where(self, keep: Array) -> Block:
        """The rows for which `keep` is true."""
        per_row = {**self.per_row, POSITION: self.positions}
        if keep.all():
            return self._replace(per_row=per_row)
        return Block(
            self.values[keep],
            tuple(column.where(keep) for column in self.labels),
            self.start,
            {name: numbers[keep] for name, numbers in per_row.items()},
        )

    def pieces(self, least_rows: int = 1) -> list[Block]:
        """Runs of the rows that are small even when dense."""
        most_rows = max(2 * least_rows, DENSE_PIECE_CELLS // max(self.values.shape[1], 1))
        return self.cut(most_rows) if self.rows else []

    def cut(self, most_rows: int) -> list[Block]:
        """Even runs of the rows, which share their memory when they are dense."""
        if self.rows <= most_rows:
            return [self]
        count = -(-self.rows // most_rows)
        return self.runs([index * self.rows // count for index in range(count + 1)])

    def runs(self, cuts: Sequence[int]) -> list[Block]:
        """The rows between neighbouring `cuts`."""
        labels = [column.cut(cuts) for column in self.labels]
        return [
            Block(
                self.values[start:stop],
                tuple(runs[index] for runs in labels),
                self.start + start,
                {name: numbers[start:stop] for name, numbers in self.per_row.items()},
            )
            for index, (start, stop) in enumerate(pairwise(cuts))
        ]


def stack_blocks(blocks: Sequence[Block], values: Values | None = None) -> Block:
    """One block of them all. `values` are their values, if those are stacked already."""
    if values is None:
        if len(blocks) == 1:
            return blocks[0]
        values = stack_values([block.values for block in blocks])
    labels = map(stack_labels, zip(*(block.labels for block in blocks), strict=True))
    per_row = {n: np.concatenate([b.per_row[n] for b in blocks]) for n in blocks[0].per_row}
    return Block(values, tuple(labels), blocks[0].start, per_row)


def drawn_rows(block: Block, share: float, seed: int) -> Array:
    """True for about `share` of the rows, by a hash of their numbers: any blocking draws alike."""
    if share >= 1:
        return np.ones(block.rows, bool)
    return row_hashes(block.positions, seed) < np.uint64(share * 2**64)


def row_hashes(positions: Array, seed: int) -> Array:
    """A random 64-bit number for each, which depends on nothing else."""
    mixed = positions.astype(np.uint64)
    mixed += np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return mixed
