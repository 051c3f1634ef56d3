"""Keeping only some features, after the steps that need them all, such as row totals.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import UsageError, counted, quoted
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.column_lists import features_named
from pcatool.preparing.step import Preparation, Step
from pcatool.reading.columns.selection import RequiredLabels

KEEP = Option(
    "--keep",
    "LIST",
    "Keep only these features, or those where an annotation is true, after the steps above.",
    (),
    repeats=True,
)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


class Keep(Step):
    name = "keep"
    options: ClassVar[Sequence[Option]] = (KEEP,)
    is_costly = keeps_values = True

    kept: Array  # positions among the features

    @classmethod
    def required_labels(cls, given: OptionValues) -> RequiredLabels:
        return RequiredLabels(annotations=",".join(given[KEEP]).split(","))

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        columns, lists, kept = state.table.columns, list[str](), list[int]()
        flags = columns.annotations.keys() - set(columns.features)
        for text in state.given[KEEP]:
            items = text.split(",")
            kept += [at for item in items if item in flags for at in _marked(columns, item)]
            lists += filter(None, [",".join(item for item in items if item not in flags)])
        if lists or not kept:
            kept += features_named(columns, lists, KEEP.flag)
        return cls.keeping(kept, state)

    @classmethod
    def keeping(cls, kept: Sequence[int] | Array, state: Preparation) -> Preparation:
        step, known = cls(np.unique(kept)), state.known_moments
        return state.then(step, known and known.of_columns(step.kept))

    @property
    def description(self) -> str:
        return f"{counted(len(self.kept), 'feature')} kept"

    def fits(self, columns: Columns) -> bool:
        is_index = self.kept.dtype.kind in "iu" and self.kept.ndim == 1
        return is_index and 0 <= self.kept.min() <= self.kept.max() < len(columns.features)

    def kept_features(self) -> Array:
        return self.kept

    def over(self, table: Table) -> Table:
        return table.with_features(self.kept)

    def columns_out(self, columns: Columns) -> Columns:
        return columns.with_features(self.kept)


STEP = Keep


def _marked(columns: Columns, annotation: str) -> list[int]:
    """The features for which it is true."""
    texts = columns.annotations[annotation]
    truths = [_TRUTHS.get(text.strip().lower()) for text in texts]
    if None in truths:
        raise UsageError(
            f"--keep: the annotation {quoted(annotation)} must be true or false, but it has "
            f"{quoted(texts[truths.index(None)])}.\nList the features, or give them as @FILE."
        )
    require(any(truths), f"--keep: the annotation {quoted(annotation)} is true of no feature")
    return [at for at, is_true in enumerate(truths) if is_true]
