"""Keeping only some features, after the steps that need them all, such as row totals.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import counted
from pcatool.options import Option
from pcatool.preparing.column_lists import features_named
from pcatool.preparing.step import Preparation, Step

KEEP = Option(
    "--keep", "LIST", "Keep only these features, after the steps above.", (), repeats=True
)


class Keep(Step):
    name = "keep"
    options: ClassVar[Sequence[Option]] = (KEEP,)
    is_costly = keeps_values = True

    kept: Array  # positions among the features

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        return cls.keeping(features_named(state.table.columns, state.given[KEEP], KEEP.flag), state)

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
