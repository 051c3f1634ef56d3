"""How the components go with the labels, which took no part in the fit, as FactoMineR's dimdesc.

A label of numbers gets Pearson's r. A label of levels gets the R² and F test of a one-way analysis
of variance, and each level its mean and v-test (Lebart, Morineau and Warwick 1984).

Tests: tests/methods/interpret/test_association.py.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import naturally
from pcatool.data.values import Array
from pcatool.methods.base import Fit, LinearFit, Section, deviations_or_ones
from pcatool.methods.distributions import beta_tail, shown_p_value
from pcatool.methods.interpret.label_sums import (
    LabelSums,
    Numbers,
    Sums,
    label_sums,
    merge_label_sums,
    row_terms,
)
from pcatool.methods.tables import NamedTable, small_table
from pcatool.preparing.levels import MOST_LEVELS, number_styles
from pcatool.preparing.scaling_rules import FREQUENCIES
from pcatool.reading.columns.roles import is_named_as_label
from pcatool.reading.columns.words import says

IDENTIFIER = "identifies the rows"
_FEW_CODES = 20  # up to so many whole numbers may be levels
_STRONGEST, _REPORTED_COMPONENTS = 15, 10
_FLAT = 1e-13  # of a component's squares; a scatter below this is rounding


class Association(NamedTuple):
    column: str
    level: str
    component: str
    measure: str
    value: float
    p_value: float  # NaN for a mean, which is no test


class Associations(NamedTuple):
    found: list[Association]
    left_out: list[tuple[str, str]]  # a label, and why

    def table(self, fit: Fit) -> NamedTable:
        texts, numbers = Association._fields[:4], Association._fields[4:]
        labels = {name: [getattr(row, name) for row in self.found] for name in texts}
        values = np.array([row[4:] for row in self.found])
        return small_table("associations", labels, numbers, values, fit.job)._replace(has_gaps=True)

    def section(self) -> Section:
        """The strongest associations, with the levels at each end of the component."""
        tests = [row for row in self.found if not row.level]
        # Of equal p-values, the larger share of the variance goes first: r², or R².
        tests.sort(key=lambda row: (row.p_value, -(abs(row.value) ** (1 + (row.measure == "r")))))
        rows: list[list[str | float]] = []
        for test in tests[:_STRONGEST]:
            means = [
                (row.value, row.level)
                for row in self.found
                if (test.measure, row.measure) == ("R2", "mean")
                and (row.column, row.component) == (test.column, test.component)
            ]
            ends = [min(means)[1], max(means)[1]] if means else ["", ""]
            p_value = shown_p_value(test.p_value)
            rows.append([test.column, test.component, test.measure, test.value, p_value, *ends])
        header = ["column", "component", "measure", "value", "p_value", "lowest", "highest"]
        remarks = [
            "r is a correlation; R2 is the share of a component that lies between the levels.",
            f"The p-values are not adjusted for the number of tests, which is {len(tests):,}.",
        ]
        return Section(
            "Strongest associations", header, rows, ("", "", ".3f", ".2g"), remarks, "Scores"
        )


def association_section(fit: Fit) -> Section | None:
    """For a report: the strongest of the leading components. None with no label to relate."""
    associations = associate(fit, _REPORTED_COMPONENTS)
    return associations.section() if associations.found else None


def associate(fit: Fit, most: int | None = None) -> Associations:
    """Relates every label to the first `most` components, in one pass."""
    columns = fit.prepared.own_table.columns
    used = [name for step in fit.prepared.recipe.steps for name in step.used_labels()]
    labels = [index for index, name in enumerate(columns.labels) if name not in used]
    associations = Associations([], [])
    if not labels:
        return associations
    axes = _axes_of(fit, most)
    for index, sums in zip(labels, _gather(fit, labels, axes), strict=True):
        name = columns.labels[index]
        related = _relate(name, sums, axes)
        if isinstance(related, str):
            associations.left_out.append((name, related))
        else:
            associations.found.extend(
                row._replace(level=columns.shown_level(name, row.level)) for row in related
            )
    return associations


class _Axes(NamedTuple):
    """Scores are summed as (score - origin) / unit, which neither cancels nor overflows."""

    names: Sequence[str]
    origin: Array
    unit: Array


def _axes_of(fit: Fit, most: int | None) -> _Axes:
    variances = fit.variances[:most]
    origin, unit = np.zeros(len(variances)), deviations_or_ones(variances)
    if isinstance(fit, LinearFit):
        origin = fit.model.scores(fit.prepared.moments.mean[None])[0, :most]
    return _Axes(fit.names[:most], origin, unit)


def _gather(fit: Fit, labels: Sequence[int], axes: _Axes) -> list[LabelSums]:
    """The sums of each of the `labels`, in one pass."""
    table, scorer = fit.prepared.own_table, fit.scorer()
    are_counts = FREQUENCIES in fit.prepared.given
    styles = {index: number_styles(table.columns, index) for index in labels}

    def of_block(block: Block) -> list[LabelSums]:
        if not block.rows:
            return []
        scores = (scorer(block)[:, : len(axes.names)] - axes.origin) / axes.unit
        terms = row_terms(scores, block.weights, are_counts)
        return [label_sums(block.labels[i].as_text(), terms, styles[i]) for i in styles]

    def merge(first: list[LabelSums], second: list[LabelSums]) -> list[LabelSums]:
        return list(map(merge_label_sums, first, second)) or first or second

    fit.job.progress("relating labels")
    return table.store.fold(of_block, merge)


def _relate(name: str, sums: LabelSums, axes: _Axes) -> list[Association] | str:
    """The label's associations, or why it has none."""
    known = {level: flat for level, flat in (sums.levels or {}).values() if level and flat[0]}
    levels, numbers = {level: known[level] for level in sorted(known, key=naturally)}, sums.numbers
    if sums.levels is not None and len(levels) < 2:
        return "has only one level" if levels else "has no values"
    counts = np.array([flat[0] for flat in levels.values()])
    are_groups = bool(levels) and 2 * np.count_nonzero(counts == 1) <= counts.sum()
    is_code = numbers is None or (numbers.are_whole and _is_named_as_code(name))
    # A few whole numbers may be doses or batches. Nothing tells which, so they are taken both ways.
    may_be_either = numbers is not None and numbers.are_whole and len(levels) <= _FEW_CODES
    may_be_either = may_be_either and are_groups and 2 * len(levels) <= counts.sum()
    found: list[Association] = []
    if numbers and (may_be_either or not is_code):
        found += _correlations(name, numbers, axes)
    if are_groups and (may_be_either or is_code):
        found += _differences(name, levels, axes)
    if is_code and not are_groups:
        return IDENTIFIER if levels else f"{IDENTIFIER}, or has over {MOST_LEVELS:,} levels"
    return found or "has too few rows that differ for a test"


def _is_named_as_code(name: str) -> bool:
    """Whether whole numbers under this name only tell things apart, and measure nothing."""
    # Dates are labels too, but they have an order. With no values, the name alone decides.
    is_label = not name.strip() or is_named_as_label(name, np.empty(0))
    return is_label and not says(name, "year", "date")


def _varying(total: Sums) -> list[int]:
    """The components that are not constant in these rows."""
    return list(np.flatnonzero(total.scatter > _FLAT * total.squares).tolist())


def _r_squared_test(share: float, terms: int, rows: float) -> float:
    """The p-value of the F test of an R², which is Beta(terms / 2, (n - terms - 1) / 2)."""
    free = rows - terms - 1
    return beta_tail(share, terms / 2, free / 2) if free > 0 else 1.0


def _correlations(name: str, numbers: Numbers, axes: _Axes) -> Iterator[Association]:
    """Pearson's r of the label with each component that varies."""
    total = Sums.of(numbers.flat)
    if total.rows[0] < 3 or not 0 < numbers.scatter < math.inf:
        return
    for axis in _varying(total):
        spreads = math.sqrt(numbers.scatter) * math.sqrt(total.scatter[axis])
        r = float(np.clip(numbers.products[axis] / spreads, -1, 1))
        p_value = _r_squared_test(r * r, 1, total.effective_rows)
        yield Association(name, "", axes.names[axis], "r", r, p_value)


def _differences(name: str, levels: dict[str, Array], axes: _Axes) -> Iterator[Association]:
    """R², the share of each component that lies between the levels; and each level's v-test.

    The v-test is the level's mean, less the grand mean, over its standard error under random draws.
    """
    flat = np.array(list(levels.values()))
    each, total = Sums.of(flat), Sums.of(flat.sum(axis=0))
    rows, gaps = total.effective_rows, each.means - total.means
    between, means = (each.weight * gaps**2).sum(axis=0), each.means * axes.unit + axes.origin
    # The variance of a level's gap, had its rows been drawn at random: 1/n_level - 1/n unweighted.
    inside = each.squared_weights * (1 / each.weight - 1 / total.weight) ** 2
    chance = (inside + (total.squared_weights - each.squared_weights) / total.weight**2)[:, 0]
    for axis in _varying(total):
        component, scatter = axes.names[axis], total.scatter[axis]
        share = min(float(between[axis] / scatter), 1.0)
        p_value = _r_squared_test(share, len(levels) - 1, rows)
        yield Association(name, "", component, "R2", share, p_value)
        variance = scatter / total.weight * rows / (rows - 1)
        v_tests = (gaps[:, axis] / np.sqrt(variance * chance)).tolist()
        for level, mean, v in zip(levels, means[:, axis].tolist(), v_tests, strict=True):
            yield Association(name, level, component, "mean", mean, math.nan)
            yield Association(name, level, component, "v_test", v, math.erfc(abs(v) / math.sqrt(2)))
