"""A table as the mathematics sees it: rows in a store, and their columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.errors import Place

PERCENT_SIGN = "percent"  # "%" for a feature whose numbers were written with one, else empty
CHROMOSOME, POSITION = "chromosome", "position"  # of a variant
ALLELES = "alleles"  # of a variant, such as A/G, with the counted one first
VARIABLE_LABEL = "label"  # of a survey's variable, such as its question
MEASURE = "measure"  # of a survey's variable, as it is declared: nominal, ordinal or scale


class Notation(NamedTuple):
    """What a file says of all its numbers. New rows must be read the same way."""

    decimal: str | None = None  # the mark, if the input was text that showed one
    first_index: int | None = None  # of svmlight input, which counts from 0 or from 1
    log_base: float | None = None  # if the file says that they are logarithms of 1 + x
    count_layers: Sequence[str] = ()  # those of such a file that hold the counts


class Columns(NamedTuple):
    """A table's columns: their names, where each stood in the input, and what is known of them."""

    features: Sequence[str]
    feature_positions: Sequence[int]
    labels: Sequence[str] = ()
    label_positions: Sequence[int] = ()  # below 0 or past the width for labels that were added
    width: int = 0
    named: bool = False
    excluded: Sequence[str] = ()
    na: Sequence[str] = ()
    # What the file says of the features, as labels do of the rows: by name, a text for each.
    annotations: Mapping[str, Sequence[str]] = {}
    notation: Notation = Notation()
    name_by: str | None = None  # the annotation that names the features in results
    # A survey's codebook, by the name of a feature or a label. Value labels go by their codes.
    variable_labels: Mapping[str, str] = {}
    value_labels: Mapping[str, Mapping[str, str]] = {}

    @property
    def label_na(self) -> list[str]:
        """The marks for missing in a label, where a 0 is a group or a dose, and no gap."""
        return [mark for mark in self.na if not re.fullmatch(r"0+([.,]0*)?", mark)]

    @property
    def written_features(self) -> Sequence[str]:
        """The features' names in tables and JSON: their own, unless --name-by gives others."""
        return self._named_by(self.name_by)

    @property
    def shown_features(self) -> Sequence[str]:
        """The features' names for people to read, in figures and text. Each call makes a list.

        A survey's are its variable labels. One that is repeated is followed by the true name.
        """
        shown = self._named_by(self.name_by or (VARIABLE_LABEL if self.variable_labels else None))
        if shown is self.features:
            return shown
        uses, pairs = Counter(shown), zip(shown, self.features, strict=True)
        return [
            text if uses[text] == 1 or text == own else f"{text} ({own})" for text, own in pairs
        ]

    def shown_level(self, label: str, level: str) -> str:
        """A level of the column named `label`, by its value label if it has one."""
        return self.value_labels.get(label, {}).get(level.removesuffix(".0"), level)

    def _named_by(self, annotation: str | None) -> Sequence[str]:
        if annotation is None or annotation not in self.annotations:
            return self.features
        pairs = zip(self.annotations[annotation], self.features, strict=True)
        return [text or own for text, own in pairs]

    def with_features(self, kept: Array) -> Columns:
        positions = kept.tolist()
        return self._replace(
            features=[self.features[i] for i in positions],
            feature_positions=[self.feature_positions[i] for i in positions],
            annotations={n: [texts[i] for i in positions] for n, texts in self.annotations.items()},
        )

    def with_more_features(self, names: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        """They stand after the input's columns. Their only annotations are variable `labels`."""
        blank, known = [""] * len(names), {VARIABLE_LABEL: labels}
        return self._replace(
            features=[*self.features, *names],
            feature_positions=[
                *self.feature_positions,
                *range(self.width, self.width + len(names)),
            ],
            annotations={
                n: [*texts, *(known.get(n) or blank)] for n, texts in self.annotations.items()
            },
        )

    def with_features_of(self, other: Columns, positions: Sequence[int]) -> Columns:
        """With a model's features in the place of its own. An absent one has the position -1."""
        return self._replace(
            features=other.features, feature_positions=positions, annotations=other.annotations
        )

    def with_labels(self, names: Sequence[str], position: int) -> Columns:
        return self._replace(
            labels=[*self.labels, *names],
            label_positions=[*self.label_positions, *[position] * len(names)],
        )


class Table(NamedTuple):
    store: Store
    columns: Columns
    layout: dict[str, Any]  # how the first input was read
    first_gap: Callable[[], Place | None]  # the first missing cell that has been read
    # For each feature, the relative rounding of the type that stored it. None is float64 for all.
    epsilon: Array | None = None
    # Where the row at a position stands in the input.
    place_of: Callable[[int], Place] = lambda position: Place(position + 1, unit="row")
    # The position of the row after each row of bare separators that has been read.
    blank_rows: Callable[[], Sequence[int]] = tuple

    def with_features(self, kept: Array) -> Table:
        columns = self.columns.with_features(kept)
        store = self.store.with_columns(kept)
        epsilon = None if self.epsilon is None else self.epsilon[kept]
        return self._replace(store=store, columns=columns, epsilon=epsilon)


def position_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(1, count + 1)]


def numbered(names: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each name, and how often it has stood so far."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name, seen[name]
