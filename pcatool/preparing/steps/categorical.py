"""Categories as features, one a level: FAMD beside numbers, and MCA without."""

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
from pcatool.data.table import Heading, Table
from pcatool.data.values import EPSILON, Array, Values, is_sparse, sparse_rows, to_dense
from pcatool.errors import PcaError, counted, listed, quoted
from pcatool.options import Given, Option, demand
from pcatool.preparing.column_lists import free_text_labels, labels_named
from pcatool.preparing.levels import levels_of, plainly, weigh_levels
from pcatool.preparing.moments import Moments
from pcatool.preparing.scaling_rules import CENTER, DDOF, SCALE_BY, fit_scaling, observation_count
from pcatool.preparing.step import Category, Draft, Step
from pcatool.preparing.steps.missing import COMPLETED, MISSING, fills_with_categories
from pcatool.preparing.steps.weights import Weights
from pcatool.reading.columns.matching import find_names
from pcatool.reading.columns.selection import LabelWishes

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
    def label_wishes(cls, given: Given) -> LabelWishes:
        return LabelWishes(
            [text for text in given[CATEGORICAL] if text != _AUTO], are_features=True
        )

    @classmethod
    def check(cls, given: Given) -> None:
        demand(
            CATEGORICAL not in given or given[CENTER],
            "categories are centred, so --categorical cannot go with --no-center",
        )

    @classmethod
    def announce(cls, draft: Draft) -> Draft:
        """The categories are found first, as their missing cells count with the others."""
        heading, given = draft.table.heading, draft.given
        named = labels_named(heading, cls.label_wishes(given).lists, CATEGORICAL.flag)
        others = []
        if _AUTO in given[CATEGORICAL]:
            others = free_text_labels(draft.table, given, Weights.label_wishes(given).lists)
        found = weigh_levels(draft.table, named, others)
        if not (found or heading.features):
            raise PcaError(
                f"{_NONE_FOUND}, and no numbers either.\nName the columns with --categorical."
            )
        if not found:
            draft.job.warn(f"{_NONE_FOUND}, so only the numbers are analysed")
        return replace(draft, categories=found)

    @classmethod
    def fit(cls, draft: Draft) -> Draft:
        heading, found, given = draft.table.heading, draft.categories, draft.given
        if not found:
            return replace(draft, scale_rule=partial(mixed_scale, given, heading))
        if (
            len(draft.steps) > 1 or draft.dropped_rows
        ):  # the rows may have changed, or their weights
            found = weigh_levels(draft.table, list(found), ())
        leaves_gaps = given[MISSING] == "iterative"
        levels = [
            sorted(
                own.keys() - ({""} if leaves_gaps else set()), key=lambda x: (not x, naturally(x))
            )
            for own in found.values()
        ]
        names = [heading.labels[label] for label in found]
        masses = [
            np.array([w[level] for level in ordered])
            for w, ordered in zip(found.values(), levels, strict=True)
        ]
        if empty := [name for name, mass in zip(names, masses, strict=True) if not mass.sum()]:
            raise PcaError(
                f"{listed(empty)}: every cell is missing, so none can be filled.\nDrop it with -x."
            )
        positions = [heading.label_positions[label] for label in found]
        shares = np.concatenate([mass / mass.sum() for mass in masses])
        step = cls(names, positions, levels, shares, leaves_gaps)
        draft = draft.then(step, table=step._encoded(draft.table, list(found))).stored()
        draft = replace(draft, scale_rule=partial(mixed_scale, given, draft.table.heading))
        return step._filled(draft) if leaves_gaps else draft

    def _filled(self, draft: Draft) -> Draft:
        """As missMDA's imputeFAMD and imputeMCA: a gap gets a share of each level."""
        is_joint, draft = fills_with_categories(draft), draft.then(draft.learn_gaps(draft))
        if not is_joint:
            return draft
        table = draft.table
        dense = table.store.densified(len(table.heading.features))
        store = dense.view(partial(self.undo, heading=table.heading))
        completed = table._replace(store=store, heading=self.heading_back(table.heading))
        return replace(draft, tables={COMPLETED.name: completed})

    @property
    def description(self) -> str:
        return f"{', '.join(self.columns)} as {counted(len(self.shares), 'level')}"

    def fits(self, heading: Heading) -> bool:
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

    def heading_out(self, heading: Heading) -> Heading:
        return self._heading_without(heading, self._labels_in(heading))

    def over(self, table: Table) -> Table:
        labels, job = self._labels_in(table.heading), table.store.job
        unseen = partial(self._unseen, labels, table.heading.na)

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

    def heading_back(self, heading: Heading) -> Heading:
        return heading.with_features(np.arange(len(heading.features) - len(self.shares)))._replace(
            labels=[*heading.labels, *self.columns],
            label_positions=[*heading.label_positions, *self.positions],
        )

    def undo(self, block: Block, heading: Heading) -> Block:
        """Each column gets its likeliest level."""
        cuts = np.cumsum([block.values.shape[1] - len(self.shares), *map(len, self.levels)])
        numbers, *indicators = np.split(block.dense, cuts[:-1], axis=1)
        likeliest = [
            TextLabels.of_texts(np.array(levels, object)[shares.argmax(axis=1)].tolist())
            for levels, shares in zip(self.levels, indicators, strict=True)
        ]
        return block._replace(values=numbers, labels=(*block.labels, *likeliest))

    def _labels_in(self, heading: Heading) -> _Labels:
        found = find_names(self.columns, heading.labels)
        absent = [name for name, at in zip(self.columns, found, strict=True) if at is None]
        if absent and not self.allows_absent:
            raise PcaError(
                f"the input has no column {listed(absent)}, which the model has as a category.\n"
                "Add it, or give --missing project, which scores rows by the columns they have."
            )
        return found

    def _heading_without(self, heading: Heading, labels: _Labels) -> Heading:
        pairs = zip(self.columns, self.levels, strict=True)
        names = [f"{column}={level or 'NA'}" for column, levels in pairs for level in levels]
        others = [at for at in range(len(heading.labels)) if at not in labels]
        return heading.with_more_features(names)._replace(
            labels=[heading.labels[at] for at in others],
            label_positions=[heading.label_positions[at] for at in others],
        )

    def _unseen(self, labels: _Labels, na: Sequence[str], block: Block) -> list[str]:
        return [
            f"{quoted(column)} has levels that the model has not seen; they sit at the centre"
            for column, label, levels in zip(self.columns, labels, self.levels, strict=True)
            if label is not None
            and _UNSEEN in self._codes(levels_of(block.labels[label], na)[0], levels)
        ]

    def _encoded(self, table: Table, labels: _Labels) -> Table:
        heading = table.heading
        cells = len(heading.features) + len(labels)
        is_sparse = len(self.shares) > _SPARSE_FROM * cells
        store = table.store.view(
            partial(self._encode, labels, heading.na, is_sparse), reads_labels=True
        )
        store.sparse |= is_sparse
        epsilon = table.epsilon
        epsilon = None if epsilon is None else np.append(epsilon, np.zeros(len(self.shares)))
        return table._replace(
            store=store, heading=self._heading_without(heading, labels), epsilon=epsilon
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
        """Each one's place among the `levels`, counted from `first`."""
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


def scaling_numbers(given: Given) -> Given:
    """Beside categories, numbers get variance 1 unless another scaling was asked for."""
    return given.with_defaults({SCALE_BY.name: "sd"})


def mixed_scale(given: Given, heading: Heading, moments: Moments) -> Array:
    """Numbers are scaled, and a level of share p is divided by √p, for a variance of 1 - p."""
    found = fit_scaling(moments, scaling_numbers(given))
    is_level = (np.asarray(heading.feature_positions) >= heading.width) & found.varies
    correction = moments.weight / moments.divisor(given[DDOF], observation_count(moments, given))
    return np.where(is_level, np.sqrt(np.maximum(moments.mean, EPSILON) * correction), found.scale)
