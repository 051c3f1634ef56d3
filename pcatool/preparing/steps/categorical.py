"""Categories as indicator features, one a level: FAMD beside numbers (Pagès 2004), else MCA.

An indicator of share p is centred and divided by √p, so a column of m levels has the variance
m - 1. The numbers beside them are standardised.

Tests: tests/preparing/test_categories.py, tests/preparing/test_incomplete_rows.py.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels, naturally
from pcatool.data.store import StreamStore
from pcatool.data.table import Columns, Table
from pcatool.data.values import EPSILON, Array, Values, is_sparse, sparse_rows, to_dense
from pcatool.errors import PcaError, counted, listed, quoted
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.column_lists import free_text_labels, labels_named
from pcatool.preparing.levels import levels_of, plainly, weigh_levels
from pcatool.preparing.moments import Moments
from pcatool.preparing.scaling_rules import CENTER, DDOF, SCALE_BY, fit_scaling, observation_count
from pcatool.preparing.step import Category, Preparation, Step
from pcatool.preparing.steps.missing import COMPLETED, MISSING, fills_with_categories
from pcatool.reading.columns.matching import find_names
from pcatool.reading.columns.selection import RequiredLabels

CATEGORICAL = Option(
    "--categorical",
    "LIST",
    "Analyse these columns as categories; auto finds them.",
    (),
    repeats=True,
)
_AUTO = "auto"
_NONE_FOUND = "--categorical auto finds no text column with 2 to 20 repeated values"
# Indicators are stored sparse once there are so many for each cell that a row has.
_SPARSE_FROM = 8
_UNSEEN, _GAP = -1, -2  # the codes of cells that are at none of the levels
_Labels = Sequence[int | None]  # each category's place among the labels; None if it is absent


class Categorical(Step):
    name = "categorical"
    options = (CATEGORICAL,)
    is_costly = reads_categories = keeps_values = True
    allows_absent: ClassVar[bool] = False

    columns: Sequence[str]
    positions: Sequence[int]  # in the input
    levels: Sequence[Sequence[str]]  # of each column; the empty one is "missing"
    shares: Array  # of the fit's rows, for all the levels in turn
    leaves_gaps: bool = False  # a missing cell is no level, but a gap for a later step to fill

    @classmethod
    def required_labels(cls, given: OptionValues) -> RequiredLabels:
        return RequiredLabels(
            [text for text in given[CATEGORICAL] if text != _AUTO], are_features=True
        )

    @classmethod
    def check(cls, given: OptionValues) -> None:
        require(
            CATEGORICAL not in given or given[CENTER],
            "categories are centred, so --categorical cannot go with --no-center",
        )

    @classmethod
    def announce(cls, state: Preparation) -> Preparation:
        """The categories are found first, as their missing cells count with the others."""
        columns, given = state.table.columns, state.given
        named = labels_named(columns, cls.required_labels(given).lists, CATEGORICAL.flag)
        others = []
        if _AUTO in given[CATEGORICAL]:
            taken = [text for step in state.asked for text in step.required_labels(given).lists]
            others = free_text_labels(state.table, given, taken)
        found = weigh_levels(state.table, named, others)
        if not (found or columns.features):
            raise PcaError(
                f"{_NONE_FOUND}, and no numbers either.\nName the columns with --categorical."
            )
        if not found:
            state.job.warn(f"{_NONE_FOUND}, so only the numbers are analysed")
        return replace(state, categories=found)

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        columns, found, given = state.table.columns, state.categories, state.given
        if not found:
            return replace(state, scale_rule=partial(famd_scale, given, columns))
        # The rows may have changed since `announce`, or their weights.
        if len(state.steps) > 1 or state.dropped_rows:
            found = weigh_levels(state.table, list(found), ())
        leaves_gaps = given[MISSING] == "iterative"
        names, levels, masses = [columns.labels[label] for label in found], [], []
        for weights in found.values():
            known = sorted(weights.keys() - {""}, key=naturally)
            levels.append([*known, ""] if "" in weights and not leaves_gaps else known)
            masses.append(np.array([weights[level] for level in levels[-1]]))
        if empty := [name for name, mass in zip(names, masses, strict=True) if not mass.sum()]:
            raise PcaError(
                f"{listed(empty)}: every cell is missing, so none can be filled.\nDrop it with -x."
            )
        positions = [columns.label_positions[label] for label in found]
        shares = np.concatenate([mass / mass.sum() for mass in masses])
        step = cls(names, positions, levels, shares, leaves_gaps)
        state = state.then(step, table=step._encoded(state.table, list(found))).stored()
        state = replace(state, scale_rule=partial(famd_scale, given, state.table.columns))
        return step._filled(state) if leaves_gaps else state

    def _filled(self, state: Preparation) -> Preparation:
        """As missMDA's imputeFAMD and imputeMCA: a gap gets a share of each level."""
        is_joint, state = fills_with_categories(state), state.then(state.fit_imputer(state))
        if not is_joint:
            return state
        table = state.table
        dense = table.store.densified(len(table.columns.features))
        store = dense.view(partial(self.undo, columns=table.columns))
        completed = table._replace(store=store, columns=self.columns_back(table.columns))
        return replace(state, tables={COMPLETED.name: completed})

    @property
    def description(self) -> str:
        return f"{', '.join(self.columns)} as {counted(len(self.shares), 'level')}"

    def fits(self, columns: Columns) -> bool:
        is_even = len(self.columns) == len(self.positions) == len(self.levels)
        return is_even and self.shares.shape == (sum(map(len, self.levels)),)

    def lost_dimensions(self, before: int) -> int:
        """The levels of a column sum to 1."""
        cuts = np.cumsum([len(own) for own in self.levels])[:-1]
        return before + sum(int(np.count_nonzero(own) > 1) for own in np.split(self.shares, cuts))

    def encoded_categories(self) -> Sequence[Category]:
        return list(map(Category, self.columns, self.positions, self.levels))

    def under_policy(self, policy: str) -> Step:
        if policy == "project":
            return ProjectedCategorical(**vars(self))
        return replace(self, leaves_gaps=False)

    def columns_out(self, columns: Columns) -> Columns:
        return self._columns_without(columns, self._labels_in(columns))

    def over(self, table: Table) -> Table:
        labels, job = self._labels_in(table.columns), table.store.job
        unseen = partial(self._unseen, labels, table.columns.na)

        def warn(messages: list[str]) -> None:
            for message in messages:
                job.warn_once(message)

        def warning(block: Block) -> Block:
            warn(unseen(block))
            return block

        if isinstance(table.store, StreamStore):
            table = table._replace(store=table.store.view(warning, reads_labels=True))
        else:
            warn(table.store.fold(unseen, operator.add))
        return self._encoded(table, labels)

    def columns_back(self, columns: Columns) -> Columns:
        return columns.with_features(np.arange(len(columns.features) - len(self.shares)))._replace(
            labels=[*columns.labels, *self.columns],
            label_positions=[*columns.label_positions, *self.positions],
        )

    def undo(self, block: Block, columns: Columns) -> Block:
        """Gives each column its likeliest level, as a label again."""
        cuts = np.cumsum([block.values.shape[1] - len(self.shares), *map(len, self.levels)])
        numbers, *indicators = np.split(block.dense, cuts[:-1], axis=1)
        likeliest = [
            TextLabels.of_texts(np.array(levels, object)[shares.argmax(axis=1)].tolist())
            for levels, shares in zip(self.levels, indicators, strict=True)
        ]
        return block._replace(values=numbers, labels=(*block.labels, *likeliest))

    def _labels_in(self, columns: Columns) -> _Labels:
        found = find_names(self.columns, columns.labels)
        absent = [name for name, at in zip(self.columns, found, strict=True) if at is None]
        if absent and not self.allows_absent:
            raise PcaError(
                f"the input has no column {listed(absent)}, which the model has as a category.\n"
                "Add it, or give --missing project, which scores rows by the columns they have."
            )
        return found

    def _columns_without(self, columns: Columns, labels: _Labels) -> Columns:
        """The columns with the indicators, named as `sex=Female`, in place of these `labels`."""
        pairs = zip(self.columns, self.levels, strict=True)
        levels = [(name, columns.shown_level(name, x) or "NA") for name, own in pairs for x in own]
        names = [f"{name}={level}" for name, level in levels]
        titles = [f"{columns.variable_labels.get(name, name)}={level}" for name, level in levels]
        others = [at for at in range(len(columns.labels)) if at not in labels]
        return columns.with_more_features(names, titles)._replace(
            labels=[columns.labels[at] for at in others],
            label_positions=[columns.label_positions[at] for at in others],
        )

    def _unseen(self, labels: _Labels, na: Sequence[str], block: Block) -> list[str]:
        """A warning for each category that has a level in this block which the fit had not."""
        return [
            f"{quoted(column)} has levels that the model has not seen; they sit at the centre"
            for column, label, levels in zip(self.columns, labels, self.levels, strict=True)
            if label is not None
            and _UNSEEN in self._codes(levels_of(block.labels[label], na)[0], levels)
        ]

    def _encoded(self, table: Table, labels: _Labels) -> Table:
        columns = table.columns
        cells = len(columns.features) + len(labels)
        as_sparse = len(self.shares) > _SPARSE_FROM * cells
        store = table.store.view(
            partial(self._encode, labels, columns.na, as_sparse), reads_labels=True
        )
        store.sparse |= as_sparse
        epsilon = table.epsilon
        epsilon = None if epsilon is None else np.append(epsilon, np.zeros(len(self.shares)))
        return table._replace(
            store=store, columns=self._columns_without(columns, labels), epsilon=epsilon
        )

    def _encode(self, labels: _Labels, na: Sequence[str], as_sparse: bool, block: Block) -> Block:
        codes, first = np.full((block.rows, len(labels)), _GAP, np.intp), 0
        for index, (label, levels) in enumerate(zip(labels, self.levels, strict=True)):
            if label is not None:
                found, at = levels_of(block.labels[label], na)
                codes[:, index] = np.array(self._codes(found, levels, first), np.intp)[at]
            first += len(levels)
        others = tuple(column for at, column in enumerate(block.labels) if at not in labels)
        as_sparse |= is_sparse(block.values)
        values = self._with_indicators(block.values, codes, as_sparse)
        return block._replace(values=values, labels=others)

    def _codes(self, found: Sequence[str], levels: Sequence[str], first: int = 0) -> list[int]:
        """The place of each of `found` among the `levels`, counted from `first`."""
        code_of = {level: code for code, level in enumerate(levels, first)}
        if not code_of.keys() >= set(found):
            code_of = {plainly(level): code for level, code in code_of.items()} | code_of
            code_of |= {"": _GAP} if self.leaves_gaps else {}
        return [code_of[x] if x in code_of else code_of.get(plainly(x), _UNSEEN) for x in found]

    def _with_indicators(self, numbers: Values, codes: Array, as_sparse: bool) -> Values:
        """An unseen level has each indicator at its mean, and a gap has each one missing."""
        is_seen, (count, width) = codes >= 0, numbers.shape
        owners = np.repeat(np.arange(len(self.levels)), list(map(len, self.levels)))
        unseen = None
        if not is_seen.all():
            each = codes[:, owners]
            unseen = np.select([each == _UNSEEN, each == _GAP], [self.shares, np.nan], 0)
        rows, levels = np.nonzero(is_seen)[0], codes[is_seen]
        if as_sparse:
            import scipy.sparse

            ones = scipy.sparse.csr_array(
                (np.ones(len(rows)), (rows, levels)), (count, len(owners))
            )
            ones = ones if unseen is None else ones + scipy.sparse.csr_array(unseen)
            return sparse_rows(scipy.sparse.hstack([sparse_rows(numbers), ones], "csr", np.float64))
        whole = np.zeros(
            (count, width + len(owners)), np.uint8 if not width and unseen is None else np.float64
        )
        whole[:, :width] = to_dense(numbers)
        if unseen is not None:
            whole[:, width:] = unseen
        whole[rows, width + levels] = 1
        return whole


class ProjectedCategorical(Categorical):
    """Under --missing project, an absent column's indicators are gaps for a later step to fill."""

    allows_absent = True


STEP = Categorical


def scaling_numbers(given: OptionValues) -> OptionValues:
    """Beside categories, numbers get variance 1 unless another scaling was asked for."""
    return given.with_defaults({SCALE_BY.name: "sd"})


def famd_scale(given: OptionValues, columns: Columns, moments: Moments) -> Array:
    """Numbers are scaled, and a level of share p is divided by √p, for a variance of 1 - p."""
    found = fit_scaling(moments, scaling_numbers(given))
    is_level = (np.asarray(columns.feature_positions) >= columns.width) & found.varies
    correction = moments.weight / moments.divisor(given[DDOF], observation_count(moments, given))
    return np.where(is_level, np.sqrt(np.maximum(moments.mean, EPSILON) * correction), found.scale)
