"""Taking out batches and covariates, as limma's removeBatchEffect does (Ritchie et al. 2015).

Each feature is fitted by least squares as x = c + P γ + R β, with P the design of the labels that
are preserved and R that of those to go, and becomes x - R β. A label of levels has contrasts that
sum to zero, and a covariate is centred.

Tests: tests/preparing/test_regress_out.py.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import naturally
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array, is_sparse
from pcatool.errors import PcaError, RowFault, UsageError, listed, quoted
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.column_lists import labels_named
from pcatool.preparing.levels import (
    MOST_LEVELS,
    LevelSums,
    levels_of,
    merge_level_sums,
    numbers_of,
    plainly,
    sums_by_level,
)
from pcatool.preparing.scaling_rules import observation_count
from pcatool.preparing.step import Preparation, Step
from pcatool.preparing.steps.missing import MISSING
from pcatool.reading.columns.matching import find_names
from pcatool.reading.columns.selection import RequiredLabels
from pcatool.system.job import Job

REGRESS_OUT = Option(
    "--regress-out", "LIST", "Take out these labels' effects, such as a batch's.", (), repeats=True
)
PRESERVE = Option(
    "--preserve", "LIST", "Labels whose effects --regress-out must leave in.", (), repeats=True
)
_MOST_CODES = 20  # more whole numbers than this are amounts
_ALIASED = 1e-11  # of the largest eigenvalue of the design's correlations; a smaller is rounding


class _Term(NamedTuple):
    """A label in the design. A covariate has no levels."""

    name: str
    levels: Sequence[str]
    mean: float

    @property
    def width(self) -> int:
        return max(len(self.levels) - 1, 1)

    def read(self, block: Block, label: int, columns: Columns) -> Array:
        """Each row's level, by its place among the levels, or its number; shape (n,)."""
        column = block.labels[label]
        if self.levels:
            places = {plainly(level): at for at, level in enumerate(self.levels)}
            cells, codes = levels_of(column, columns.label_na)
            found = np.array([places.get(plainly(cell), np.nan) for cell in cells], float)[codes]
        else:
            found = numbers_of(column, columns)
        if (is_faulty := ~np.isfinite(found)).any():
            cells, codes = levels_of(column, columns.label_na)
            problem = self._problem(cells[codes[is_faulty][0]])
            raise RowFault(block.positions[is_faulty][0], self.name, problem)
        return np.asarray(found)

    def _problem(self, cell: str) -> str:
        if not cell:
            return (
                "the label is missing, and --regress-out needs it in every row.\n"
                "Fill it in, or leave the row out."
            )
        if not self.levels:
            return f"--regress-out took numbers here, but this is {quoted(cell)}.\nCorrect it."
        return (
            f"the fit has not seen the level {quoted(cell)}, so its effect is unknown; it has "
            f"{listed(self.levels)}.\nFit again, with rows of that level among the others."
        )

    def design(self, found: Array) -> Array:
        """Its columns, shape (n, width). The last level is -1 in them all."""
        if not self.levels:
            return (found - self.mean)[:, None]
        indicators = (found[:, None] == np.arange(len(self.levels))) * 1.0
        return np.asarray(indicators[:, :-1] - indicators[:, -1:])


def _has_whole_features(state: Preparation) -> str | None:
    if not state.table.columns.features:
        return "--regress-out corrects columns of numbers, and there are none.\nLeave it out."
    if state.missing_cells and state.given[MISSING] == "pairwise":
        return (
            "--regress-out cannot fit features with gaps.\nGive --missing iterative or drop-rows."
        )
    return None


class RegressOut(Step):
    name = "regress_out"
    options = (REGRESS_OUT, PRESERVE)
    makes_dense = is_costly = True
    premises = (_has_whole_features,)

    columns: Sequence[str]
    levels: Sequence[Sequence[str]]  # of each column; a covariate has none
    means: Sequence[float]  # of the covariates; 0 for a column of levels
    effects: Array  # β, shape (p, the width of R)
    preserved: Sequence[str] = ()

    @classmethod
    def check(cls, given: OptionValues) -> None:
        require(
            REGRESS_OUT in given or PRESERVE not in given,
            "--preserve names what --regress-out must leave in; give both",
        )

    @classmethod
    def required_labels(cls, given: OptionValues) -> RequiredLabels:
        return RequiredLabels([*given[REGRESS_OUT], *given[PRESERVE]])

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        columns = state.table.columns
        removed, preserved = (labels_named(columns, state.given[o], o.flag) for o in cls.options)
        require(removed, "--regress-out names no label")
        if both := [columns.labels[label] for label in removed if label in preserved]:
            raise UsageError(f"{listed(both)} is given to both --regress-out and --preserve")
        state = state.stored()
        terms = {label: _term(state, label) for label in (*preserved, *removed)}
        going, staying = ([terms[label] for label in own] for own in (removed, preserved))
        gram, products = state.table.store.fold(
            partial(_cross_products, terms, columns, state.moments.mean),
            lambda first, second: tuple(map(operator.add, first, second)),
        )
        effects = _effects(gram, products, going, staying, state.moments.rows)
        names, levels, means = map(list, zip(*going, strict=True))
        return state.then(cls(names, levels, means, effects, [term.name for term in staying]))

    @property
    def description(self) -> str:
        kinds = [
            f"{term.name} ({f'{len(term.levels)} levels' if term.levels else 'a covariate'})"
            for term in self._terms
        ]
        preserving = f", preserving {', '.join(self.preserved)}" if self.preserved else ""
        return f"{', '.join(kinds)} regressed out{preserving}"

    def fits(self, columns: Columns) -> bool:
        is_even = len(self.columns) == len(self.levels) == len(self.means) > 0
        return is_even and self.effects.shape == (len(columns.features), _width(self._terms))

    def lost_dimensions(self, before: int) -> int:
        """The fit is linear in the features, so a relation among them holds of the residuals."""
        return before

    def used_labels(self) -> Sequence[str]:
        return self.columns

    def over(self, table: Table) -> Table:
        columns = table.columns
        found = find_names(self.columns, columns.labels)
        if absent := [name for name, at in zip(self.columns, found, strict=True) if at is None]:
            raise PcaError(
                f"the input has no column {listed(absent)}, whose effect the model takes out.\n"
                "Add it, or join it with --metadata."
            )
        terms = dict(zip([at or 0 for at in found], self._terms, strict=True))

        def corrected(block: Block) -> Block:
            for at, (label, term) in enumerate(terms.items()):
                block = block.with_per_row(f"term {at}", term.read(block, label, columns))
            return block.with_values(block.dense - self._effects_in(block))

        store = table.store.densified(len(columns.features))
        return table._replace(store=store.view(corrected, reads_labels=True))

    def can_undo(self, has_input: bool) -> bool:
        """Scores do not hold a row's batch."""
        return has_input

    def undo(self, block: Block, columns: Columns) -> Block:
        return block.with_values(block.dense + self._effects_in(block))

    @property
    def _terms(self) -> list[_Term]:
        return list(map(_Term, self.columns, self.levels, self.means))

    def _effects_in(self, block: Block) -> Array:
        """R β, shape (n, p)."""
        parts = [term.design(block.per_row[f"term {at}"]) for at, term in enumerate(self._terms)]
        return np.asarray(np.hstack(parts) @ self.effects.T)


STEP = RegressOut


def _width(terms: Sequence[_Term]) -> int:
    return sum(term.width for term in terms)


def _term(state: Preparation, label: int) -> _Term:
    """Text is levels, and so are a few whole numbers that repeat. Other numbers are a covariate."""
    columns, name = state.table.columns, state.table.columns.labels[label]

    def survey(block: Block) -> tuple[LevelSums, Array]:
        column, weights = block.labels[label], block.weights_or_ones
        numbers = numbers_of(column, columns)
        cells, codes = levels_of(column, columns.label_na)
        is_text = ~np.isfinite(numbers) & np.array([bool(cell) for cell in cells], bool)[codes]
        numbers[~np.isfinite(numbers)] = 0
        terms = np.column_stack([weights, weights > 0])
        sums = [is_text.sum(), np.count_nonzero(numbers % 1), weights @ numbers]
        return sums_by_level(column, columns.label_na, terms, MOST_LEVELS), np.array(sums)

    found, (texts, fractions, total) = state.table.store.fold(
        survey, lambda a, b: (merge_level_sums(a[0], b[0], MOST_LEVELS), a[1] + b[1])
    )
    if found is None and texts:
        raise PcaError(
            f"{quoted(name)} has over {MOST_LEVELS:,} levels, too many for --regress-out.\n"
            "If it should be numbers, correct the cells that are not."
        )
    rows = {level: sums[1] for level, sums in (found or {}).values() if level}
    if found is not None and len(rows) < 2:
        raise PcaError(
            f"{quoted(name)} has {'only one level' if rows else 'no values'} in the fitted rows, "
            "so it has no effect to fit.\nLeave it out of --regress-out or --preserve."
        )
    most_codes = min(_MOST_CODES, 2 * observation_count(state.moments, state.given) / 3)
    if not texts and (fractions or not 0 < len(rows) <= most_codes):
        return _Term(name, [], float(total / state.moments.weight))
    if not texts and len(rows) > 2:
        state.job.note(f"the whole numbers of {quoted(name)} are taken as {len(rows)} levels")
    if 0 < len(alone := [level for level, count in rows.items() if count == 1]) < len(rows):
        state.job.warn(
            f"{quoted(name)} has only one row at {listed(alone)}; the fit cannot tell such a "
            "level's effect from the row itself"
        )
    return _Term(name, sorted(rows, key=naturally), 0.0)


def _cross_products(
    terms: dict[int, _Term], columns: Columns, mean: Array, block: Block
) -> tuple[Array, ...]:
    """DᵀWD and DᵀW(X - mean), with D = [1 P R] and W the weights."""
    parts = [term.design(term.read(block, label, columns)) for label, term in terms.items()]
    design = np.hstack([np.ones((block.rows, 1)), *parts])
    weighted = design * block.weights_or_ones[:, None]
    if is_sparse(block.values):
        products = (block.values.T @ weighted).T - np.outer(weighted.sum(axis=0), mean)
    else:
        products = weighted.T @ (block.values - mean)
    return weighted.T @ design, products


def _effects(
    gram: Array, products: Array, going: list[_Term], staying: list[_Term], rows: int
) -> Array:
    """β, shape (p, the width of R), from the normal equations DᵀWD b = DᵀW(X - mean).

    Labels of one list may be aliased with each other. One to go that is aliased with those to
    preserve is an error.
    """
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    gram, split = gram / np.outer(lengths, lengths), 1 + _width(staying)

    def rank(kept: Array) -> int:
        values = np.linalg.eigvalsh(gram[np.ix_(kept, kept)])
        return int((values > _ALIASED * values[-1]).sum())

    places, names = np.arange(len(gram)), listed([term.name for term in going])
    removed = rank(np.append(0, places[split:])) - 1
    if removed >= rows - 1:
        raise PcaError(
            f"--regress-out {names} tells all the rows apart, so nothing would be left of them.\n"
            "Name a label whose levels each have several rows."
        )
    if rank(places) < rank(places[:split]) + removed:
        raise PcaError(
            f"{names} is confounded with {listed([term.name for term in staying])}: the rows "
            "cannot show which of them a difference is due to.\nEach batch needs rows of several "
            "groups. Otherwise give no --regress-out, and colour the scores by the batch."
        )
    inverse = np.linalg.pinv(gram, _ALIASED, hermitian=True) / np.outer(lengths, lengths)
    return np.asarray(products.T @ inverse[:, split:])


def warn_of_tests(given: OptionValues, job: Job) -> None:
    """For a command that gives p-values (Nygaard, Rødland and Hovig 2016)."""
    if PRESERVE in given:
        job.warn(
            f"--preserve {','.join(given[PRESERVE])} helped to correct the table, so its groups "
            "look further apart than they are, and its p-values are too small"
        )
