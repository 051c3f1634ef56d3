"""Pruning variants for linkage disequilibrium, as plink2's --indep-pairwise (Chang et al. 2015).

A window of variants moves along each chromosome. Of each pair in it whose r² is too high, the
variant with the rarer minor allele goes, or the later one in a tie. Constant variants go too.

Tests: tests/preparing/test_variant_filters.py.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from pcatool.data.table import CHROMOSOME, POSITION, Columns
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.options import Option
from pcatool.preparing.linkage import Stretch, linked_variants
from pcatool.preparing.step import Preparation
from pcatool.preparing.steps.maf import TIE, VariantFilter


def _parse_windows(text: str) -> tuple[int, int, float]:
    try:
        first, second, third = text.split(",")
        window, stride, r2 = int(first), int(second), float(third)
    except ValueError:
        raise ValueError("WINDOW,STEP,R2, counted in variants, such as 200,50,0.2") from None
    if not (1 <= stride <= window and window > 1 and 0 <= r2 < 1):
        raise ValueError(
            "a WINDOW of 2 or more, a STEP from 1 to WINDOW, and an R2 from 0 to below 1"
        )
    return window, stride, r2


PRUNE = Option(
    "--prune",
    "WINDOW,STEP,R2",
    "Thin out linked variants, as plink2's --indep-pairwise does: 200,50,0.2.",
    parse=_parse_windows,
)


class Prune(VariantFilter):
    name = "prune"
    options: ClassVar[Sequence[Option]] = (PRUNE,)

    window: int
    stride: int
    r2: float

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        step = cls(*state.given[PRUNE])
        frequencies, is_kept = step.minor_frequencies(state), state.moments.root_sum_squares > 0
        state.job.progress("pruning variants")
        chromosomes = _by_chromosome(state.table.columns)
        stretches = [Stretch(variants, step.window, step.stride) for variants in chromosomes]
        links = linked_variants(state.table.store, state.moments, stretches, step.r2)
        for variants in chromosomes:
            is_kept[variants] = step.thinned(links, frequencies[variants], is_kept[variants])
        if not is_kept.any():
            raise PcaError("--prune leaves no variants, as none of them varies.\nCheck the input.")
        return step.keeping(np.flatnonzero(is_kept), state)

    def thinned(self, links: Iterator[int], frequencies: Array, varies: Array) -> list[bool]:
        """Which of a chromosome's variants stay. It draws one of `links` for each of them.

        The order matters, and is plink2's: a sweep over the window settles one pair for each
        variant, that with its nearest partner, and sweeps follow until no pair is left.
        """
        frequency, is_kept = frequencies.tolist(), varies.tolist()
        partners: dict[int, int] = {}  # of the variants that still have any, as in `links`
        alive = stop = 0  # bit i of `alive` is for the window's variant i
        for start in range(0, len(is_kept), self.stride):
            first, stop = stop, min(start + self.window, len(is_kept))
            for new, linked in zip(range(first, stop), links, strict=False):
                alive |= is_kept[new] << new - start
                if linked:
                    partners[new] = linked
            sweep = list(partners)
            while sweep:
                unsettled = []
                for at in sweep:
                    if is_kept[at] and (near := partners[at] & alive >> at - start):
                        other = at + (near & -near).bit_length() - 1  # the lowest bit
                        gone = at if frequency[at] < frequency[other] - TIE else other
                        is_kept[gone], alive = False, alive ^ 1 << gone - start
                        unsettled.append(at)
                sweep = unsettled
            alive >>= self.stride
            partners = {
                at: linked
                for at, linked in partners.items()
                if is_kept[at] and at >= start + self.stride and linked >> stop - at
            }
        return list(is_kept)

    @property
    def description(self) -> str:
        return f"variants with r² up to {self.r2:g} in windows of {self.window:,} kept"


STEP = Prune


def _by_chromosome(columns: Columns) -> list[Array]:
    """The variants' indices, along each chromosome. A table that names no chromosome is one."""
    names = columns.annotations.get(CHROMOSOME) or [""] * len(columns.features)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    codes = np.fromiter(map(numbers.__getitem__, names), np.intp, len(names))
    try:
        # The files of a chromosome's parts may come in any order.
        positions = np.array(columns.annotations.get(POSITION, ()), float).reshape(len(names))
    except ValueError:
        positions = np.zeros(len(names))
    return np.split(np.lexsort([positions, codes]), np.cumsum(np.bincount(codes))[:-1])
