"""A table as the mathematics sees it: rows in a store, under a heading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.errors import Place


class Heading(NamedTuple):
    """The names of a table's columns, and where each stood in the input."""

    features: Sequence[str]
    feature_positions: Sequence[int]
    labels: Sequence[str] = ()
    label_positions: Sequence[int] = ()  # below 0 or past the width for labels that were added
    width: int = 0
    named: bool = False
    excluded: Sequence[str] = ()
    na: Sequence[str] = ()
    first_index: int | None = None  # of svmlight input, which counts from 0 or from 1
    # How the numbers were written, where the input was text. New rows must be read the same way.
    decimal: str | None = None
    percent: Sequence[str] | None = None  # the features that had %
    alleles: Sequence[str] = ()  # of genotypes, by position: such as A/G, the counted one first

    def with_features(self, kept: Array) -> Heading:
        positions = kept.tolist()
        return self._replace(
            features=[self.features[i] for i in positions],
            feature_positions=[self.feature_positions[i] for i in positions],
        )

    def with_labels(self, names: Sequence[str], position: int) -> Heading:
        return self._replace(
            labels=[*self.labels, *names],
            label_positions=[*self.label_positions, *[position] * len(names)],
        )


class Table(NamedTuple):
    store: Store
    heading: Heading
    layout: dict[str, Any]  # how the first input was read
    first_gap: Callable[[], Place | None]  # the first missing cell that has been read
    # For each feature, the relative rounding of the type that stored it. None is float64 for all.
    epsilon: Array | None = None
    # Where the row at a position stands in the input.
    place_of: Callable[[int], Place] = lambda position: Place(position + 1, unit="row")
    # The position of the row after each row of bare separators that has been read.
    blank_rows: Callable[[], Sequence[int]] = tuple

    def with_features(self, kept: Array) -> Table:
        heading = self.heading.with_features(kept)
        store = self.store.with_columns(kept)
        epsilon = None if self.epsilon is None else self.epsilon[kept]
        return self._replace(store=store, heading=heading, epsilon=epsilon)


def position_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(1, count + 1)]


def numbered(names: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each name, and how often it has stood so far."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name, seen[name]
