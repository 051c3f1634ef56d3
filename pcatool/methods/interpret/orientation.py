"""Turning components the right way up. A component's sign is arbitrary, but an index's is not.

Tests: tests/methods/interpret/test_orientation.py.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.values import Array, to_dense
from pcatool.errors import PcaError, UsageError, listed, quoted
from pcatool.methods.base import Embedding
from pcatool.methods.options import ORIENT
from pcatool.model.linear import LinearModel
from pcatool.preparing.levels import numbers_of
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling import ROUNDING
from pcatool.reading.columns.matching import find_names

_Numbers = Callable[[Block], Array]


def oriented(model: LinearModel, prepared: PreparedTable) -> LinearModel:
    """With each component turned as --orient asks."""
    if ORIENT not in prepared.given:
        return model
    signs = _signs(prepared, lambda block: model.scores(block.values), model.structure())
    between, monitor = model.correlations, model.monitor
    if monitor and model.has_unit_basis:
        monitor = replace(monitor, axes=monitor.axes * signs)
    return replace(
        model,
        # Adding zero keeps a minus off the zeros.
        basis=model.basis * signs + 0.0,
        unmixing=model.unmixing * signs + 0.0,
        correlations=None if between is None else between * np.outer(signs, signs),
        monitor=monitor,
    )


def oriented_map(fit: Embedding) -> Embedding:
    if ORIENT not in fit.prepared.given:
        return fit
    return replace(fit, coordinates=fit.coordinates * _signs(fit.prepared, fit.scorer(), None))


def _signs(prepared: PreparedTable, scorer: _Numbers, structure: Array | None) -> Array:
    """1 or -1 for each component, shape (k,): the sign of its covariance with the column.

    `structure`, (p, k), has those of the features, if they are known without a pass.
    """
    columns, name, direction = prepared.table.columns, prepared.given[ORIENT], 1
    categories = prepared.recipe.categories
    names = [*columns.labels, *columns.features, *(category.name for category in categories)]
    if name.startswith("-") and name not in names:
        name, direction = name[1:], -1
    (at,) = find_names([name], names)
    if at is None and name.isdecimal() and 0 < int(name) <= columns.width:
        places = [*columns.label_positions, *columns.feature_positions]
        places += [category.position for category in categories]
        at = places.index(int(name) - 1) if int(name) - 1 in places else None
    if at is None:
        raise UsageError(
            f"--orient: the result has no label or feature {quoted(name)}.\n"
            f"It has {listed(names)}. A column that -l names stays out of the fit, and can orient."
        )
    if (feature := at - len(columns.labels)) < 0:
        covariances = _covariances(prepared, lambda b: numbers_of(b.labels[at], columns), scorer)
    elif not (weights := _as_features(prepared, feature)).any():
        covariances = None
    elif structure is not None:
        covariances = (weights * prepared.scaling.scale) @ structure
    else:
        covariances = _covariances(prepared, lambda b: to_dense(b.values) @ weights, scorer)
    if covariances is None:
        raise PcaError(
            f"--orient: {quoted(name)} holds no numbers that vary, so nothing rises with it.\n"
            "Name a column of numbers that goes with what the component measures."
        )
    return np.where(direction * covariances < 0, -1.0, 1.0)


def _as_features(prepared: PreparedTable, at: int) -> Array:
    """The weights, shape (p,), that give a feature or, past them, a category coded as numbers."""
    columns, categories = prepared.table.columns, prepared.recipe.categories
    features, weights = columns.features, np.zeros(len(columns.features))
    if at < len(features):
        weights[at] = 1
        return np.asarray(weights * prepared.scaling.varies)
    category, *later = categories[at - len(features) :]
    end = len(features) - sum(len(other.levels) for other in later)
    own = slice(end - len(category.levels), end)
    codes = numbers_of(TextLabels.of_texts(list(category.levels)), columns)
    if not (is_coded := np.isfinite(codes)).any():
        raise PcaError(
            f"--orient: the levels of {quoted(category.name)} have no order.\n"
            f"Name the one to rise with: {listed(features[own])}."
        )
    weights[own] = np.where(is_coded, codes - codes[is_coded].mean(), 0)
    return weights


def _covariances(prepared: PreparedTable, column: _Numbers, scorer: _Numbers) -> Array | None:
    """Σ w (x - x̄) t, shape (k,), over the rows in which x is known; None if x does not vary."""

    def known(block: Block) -> tuple[Array, Array]:
        numbers = column(block)
        weights = block.weights_or_ones * np.isfinite(numbers)
        return np.where(weights > 0, numbers, 0), weights

    def totals(block: Block) -> Array:
        numbers, weights = known(block)
        return np.array([weights.sum(), weights @ numbers])

    store = prepared.own_table.store
    weight, total = store.fold(totals, operator.add)
    if not weight:
        return None
    mean = total / weight

    def products(block: Block) -> Array:
        numbers, weights = known(block)
        deviations = weights * (numbers - mean)
        return np.append(deviations @ np.nan_to_num(scorer(block)), abs(deviations).sum())

    sums = store.fold(products, operator.add)
    return sums[:-1] if sums[-1] > ROUNDING * abs(total) else None
