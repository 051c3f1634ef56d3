"""Which principal components are too close in variance to be told apart.

An eigenvalue λ from n rows has a standard error of about λ √(2 / n). Where the next lies within
that, the two axes are an arbitrary mixture of the true ones (North, Bell, Cahalan and Moeng 1982).

Tests: tests/methods/trust/test_separation.py.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from pcatool.errors import counted
from pcatool.model.linear import LinearModel, component_names
from pcatool.preparing.premises import consecutive_runs

_NAMED_RUNS = 4


def inseparable(model: LinearModel) -> list[list[int]]:
    """The runs of such components, numbered from 1, up to the first that is not kept."""
    if not model.monitor:
        return []
    values = np.append(model.monitor.variances, model.monitor.following)
    is_close = -np.diff(values) < values[:-1] * math.sqrt(2 / model.rows)
    runs = consecutive_runs((np.flatnonzero(is_close) + 1).tolist())
    return [[*run, run[-1] + 1] for run in runs]


def meaning(runs: Sequence[Sequence[int]], model: LinearModel, names_others: bool) -> list[str]:
    """What the `runs` say, in plain sentences. `names_others` adds those that stand apart."""
    count, is_rotated = len(model.variances), not model.has_unit_basis
    names = component_names("PC", count + 1)
    mixed = {number - 1 for run in runs for number in run}
    apart = [at for at in np.flatnonzero(model.variances).tolist() if at not in mixed]
    apart = apart if names_others else []
    rule, sentences = f"North's rule, for {counted(model.rows, 'row')}", []
    if apart:
        verb = "stands apart from its" if len(apart) == 1 else "stand apart from their"
        sentences.append(f"{spanned(names, apart)} {verb} neighbours in variance ({rule}).")
    if runs:
        groups = [spanned(names, [number - 1 for number in run]) for run in runs[:_NAMED_RUNS]]
        others = "".join(f" So are {group}." for group in groups[1:])
        others += " So are later ones." if len(runs) > _NAMED_RUNS else ""
        sentences.append(
            f"{groups[0]} are inseparable{'' if apart else f' ({rule})'}: their variances are too "
            "close to tell apart, so another sample could mix them, and they only make sense "
            f"together.{others}"
        )
    if count in mixed:
        sentences.append(f"Keeping {count} cuts through such a group, so consider another -k.")
    return [f"Before rotation, {' '.join(sentences)}"] if is_rotated and sentences else sentences


def spanned(names: Sequence[str], positions: Iterable[int]) -> str:
    """The names at these rising positions, such as "PC1, PC2 and PC5 to PC9"."""
    parts = []
    for run in consecutive_runs(positions):
        is_long = len(run) > 2
        parts += [f"{names[run[0]]} to {names[run[-1]]}"] if is_long else [names[i] for i in run]
    if len(parts) > 2 * _NAMED_RUNS:
        parts[2 * _NAMED_RUNS - 1 :] = ["others"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
