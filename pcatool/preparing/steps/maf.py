"""Keeping the variants whose minor allele frequency is high enough, as plink2's --maf does.

The frequency is taken over the calls that are not missing.

Tests: tests/preparing/test_variant_filters.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.options import Option, number, require
from pcatool.preparing.choosing.subsets import finding_gaps
from pcatool.preparing.step import CellPremise, Preparation, Step

# Frequencies are ratios of counts, so those that are this close are equal but for rounding.
TIE = 1e-12


def _parse_frequency(text: str) -> float:
    if not 0 <= number(text) <= 0.5:
        raise ValueError("a frequency from 0 to 0.5")
    return float(text)


MAF = Option(
    "--maf",
    "X",
    "Keep the variants whose rarer allele has at least this frequency.",
    parse=_parse_frequency,
)


def _are_out_of_range(cells: Array) -> Array:
    return np.asarray((cells < 0) | (cells > 2))


class VariantFilter(Step):
    """The variants that it leaves out are no part of the model, so new samples may lack them."""

    keeps_values = True
    cell_premises = (
        CellPremise(
            "--maf and --prune need counts of an allele, from 0 to 2",
            _are_out_of_range,
            "Mark a code for missing calls with --na, and carry other columns with -l.",
        ),
    )

    def over(self, table: Table) -> Table:
        runs = table.store.by_columns
        return table if runs and runs.is_two_bit else super().over(table)

    def minor_frequencies(self, state: Preparation) -> Array:
        """Shape (p,); 0 for a variant without calls."""
        require(state.table.columns.features, f"{self.options[0].flag} needs columns of numbers")
        # A pass through the step checks its premise on every cell.
        if (checked := self.over(state.table)) is not state.table:
            checked.store.unlabelled().fold(lambda block: None, lambda first, second: None)
        frequencies = state.moments.mean / 2
        return np.asarray(np.minimum(frequencies, 1 - frequencies))

    def keeping(self, kept: Array, state: Preparation) -> Preparation:
        """`state` after this step, with the variants at `kept` as the model's whole input."""
        table, moments = state.table.with_features(kept), state.moments
        table = finding_gaps(table._replace(store=state.table.store.narrowed(kept)))
        state.job.note(f"{self.description}: {len(kept):,} of {len(moments.mean):,}")
        # Which rows have gaps depends on the variants that are left.
        known = None if moments.rows_with_gaps else moments.of_columns(kept)
        return replace(state.then(self, known, table), columns_in=table.columns)


class Maf(VariantFilter):
    name = "maf"
    options: ClassVar[Sequence[Option]] = (MAF,)

    least: float

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        step = cls(state.given[MAF])
        frequencies = step.minor_frequencies(state)
        if not len(kept := np.flatnonzero(frequencies >= step.least - TIE)):
            raise PcaError(
                f"--maf {step.least:g} leaves none of {counted(len(frequencies), 'variant')}: the "
                f"highest frequency of a rarer allele is {frequencies.max():.3g}.\nLower --maf."
            )
        return step.keeping(kept, state)

    @property
    def description(self) -> str:
        return f"variants with a minor allele frequency of {self.least:g} or more kept"


STEP = Maf
