"""DESeq2's variance-stabilising transformation, blind to the design (Anders and Huber 2010).

A count over its row's size factor, q, has the variance (1 + b) q + a q² under the dispersion trend
a + b / mean. That is made constant by

    log₂((1 + b) / 4a) + 2 log₂(√u + √(1 + u)),  u = a q / (1 + b),

which tends to log₂ q. It does not leave 0 at 0, so its result is dense.

Tests: tests/preparing/test_vst.py.
"""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.premises import counts
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.scaling_rules import observation_count
from pcatool.preparing.step import CellPremise, Preparation, Step
from pcatool.preparing.steps.log import LOG
from pcatool.preparing.steps.log1p import LOG1P
from pcatool.preparing.steps.median_ratio import MedianRatio, geometric_means
from pcatool.preparing.steps.missing import ESTIMATING, MISSING
from pcatool.preparing.steps.top import TOP_BY
from pcatool.preparing.steps.vst_trend import dispersions, fit_trend

VST = Option("--vst", "", "Stabilise the variance of counts, as DESeq2's vst does.", False)
_TREND_FEATURES, _LEAST_MEAN = 1000, 5  # DESeq2's
_CACHED_ROWS = 32  # of those features, for the likelihood's arrays to fit in a core's cache
_INSTEAD = "--normalize-rows median-ratio --log1p"
_RAW_COUNTS = CellPremise(
    "--vst needs raw counts, which are whole and not negative",
    lambda cells: (cells < 0) | (np.floor(cells) < cells),
    "Round estimated counts, such as Salmon's. For TPM or other amounts, give --log1p instead.",
)


class Vst(Step):
    name = "vst"
    options = (VST,)
    file_premises = (counts(VST.flag),)
    makes_dense = is_costly = True

    geometric_means: Array  # as in `MedianRatio`
    asymptotic_dispersion: float  # a
    extra_poisson: float  # b
    follows_filling: bool = False  # so that some cells are estimates, which need not be whole

    @classmethod
    def check(cls, given: OptionValues) -> None:
        if not given[VST]:
            return
        for other in (NORMALIZE_ROWS, LOG, LOG1P):
            require(
                other not in given,
                f"--vst normalises the rows and takes a logarithm itself; leave {other.flag} out",
            )
        require(
            given[TOP_BY] != "dispersion",
            "--vst takes the mean's effect out of the variance; leave --top-by dispersion out",
        )
        require(
            given[MISSING] != "iterative",
            "--missing iterative cannot estimate raw counts for --vst; give --missing mean",
        )

    @classmethod
    def announce(cls, state: Preparation) -> Preparation:
        """Once gaps are filled, it is too late to see that the counts were whole."""
        if state.given[MISSING] in ESTIMATING:
            cls.check_file(state.table.columns)
            check = partial(_RAW_COUNTS.check, columns=state.table.columns)
            list(state.table.store.unlabelled().map(check))
        return state

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        is_filled = state.given[MISSING] in ESTIMATING
        reference = geometric_means(state, VST.flag, () if is_filled else (_RAW_COUNTS,))
        normalised = state.then(MedianRatio(reference)).stored()
        step = cls(reference, *_trend(state, normalised.table.store.unlabelled()), is_filled)
        store = normalised.table.store.densified(len(reference)).view(step._stabilised)
        return state.then(step, table=state.table._replace(store=store))

    @property
    def description(self) -> str:
        trend = f"{self.asymptotic_dispersion:.3g} + {self.extra_poisson:.3g} / mean"
        return f"the variance of counts stabilised, for a dispersion of {trend}"

    def under_policy(self, policy: str) -> Step:
        return replace(self, follows_filling=policy in ESTIMATING and policy != "project")

    def fits(self, columns: Columns) -> bool:
        return min(self.asymptotic_dispersion, self.extra_poisson) > 0 and super().fits(columns)

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        """As a row's size grows, a cell moves by √(u / (1 + u))."""
        return [np.tanh((mean - self._at_zero) * np.log(2) / 2)]

    def apply(self, block: Block, columns: Columns) -> Block:
        if not self.follows_filling:
            _RAW_COUNTS.check(block, columns)
        return self._stabilised(MedianRatio(self.geometric_means).apply(block, columns))

    def can_undo(self, has_input: bool) -> bool:
        return MedianRatio(self.geometric_means).can_undo(has_input)

    def undo(self, block: Block, columns: Columns) -> Block:
        with np.errstate(over="ignore"):
            u = np.sinh((block.dense - self._at_zero).clip(0) * (np.log(2) / 2)) ** 2
        return MedianRatio(self.geometric_means).undo(block.with_values(u / self._rate), columns)

    @property
    def _rate(self) -> float:
        return self.asymptotic_dispersion / (1 + self.extra_poisson)

    @property
    def _at_zero(self) -> float:
        return float(-np.log2(4 * self._rate))

    def _stabilised(self, normalised: Block) -> Block:
        """The formula with one root: log₂((q + √(q² + 4 c q)) / 2 + c), c = (1 + b) / 4a."""
        q, least = normalised.dense, 1 / (4 * self._rate)
        cells = q + 4 * least
        cells *= q
        np.sqrt(cells, out=cells)
        cells += q
        cells /= 2
        cells += least
        return normalised.with_values(np.log2(cells, out=cells))


STEP = Vst


def _trend(state: Preparation, normalised: Store) -> tuple[float, float]:
    """a and b, from features that are evenly spaced by the rank of their mean."""
    weight, count = state.moments.weight, observation_count(state.moments, state.given)
    means = normalised.fold(lambda b: b.values.T @ b.weights_or_ones, operator.add) / weight
    ranked = np.argsort(means, kind="stable")
    ranked = ranked[means[ranked] > _LEAST_MEAN]
    total = len(ranked)
    ranks = np.linspace(1, total, min(total, _TREND_FEATURES)).round().astype(np.intp)
    chosen, trend = np.sort(ranked[ranks - 1]), None
    if total:
        rows, means = normalised.with_columns(chosen).densified(len(chosen)).kept(), means[chosen]
        rows.most_rows = _CACHED_ROWS
        trend = fit_trend(means, dispersions(rows, means, count, weight / count))
    usable = f"{counted(total, 'feature')} with a mean count above {_LEAST_MEAN}"
    if trend is None:
        raise PcaError(
            f"--vst cannot fit a dispersion trend a + b / mean, with a and b above 0, to the "
            f"{usable}.\nIf the file has a line for each gene, give -T; else give {_INSTEAD}."
        )
    if total < _TREND_FEATURES:
        state.job.note(
            f"the trend of --vst rests on the {usable}; DESeq2's vst asks for {_TREND_FEATURES:,}"
        )
    return trend
