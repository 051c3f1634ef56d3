"""Rotating loadings towards simple structure, for principal components and factors alike.

Varimax (Kaiser 1958) is run on rows scaled to length 1, which is Kaiser's normalisation. Promax
(Hendrickson and White 1964) starts from it. Oblimin is direct quartimin (Jennrich and Sampson
1966). These two are not normalised, unless --kaiser-normalize asks for SPSS's form of them. The
criteria are in simple_structure.py.

Tests: tests/methods/interpret/test_rotation.py.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.methods.interpret.simple_structure import quartimin, simplest_axes, varimax
from pcatool.options import Option, OptionValues, require
from pcatool.solvers.decompose import signs
from pcatool.system.threads import serial_if_small

ROTATION = Option(
    "--rotation",
    "NAME",
    "Rotate by {choices}. Default: none.",
    "none",
    choices=("varimax", "promax", "oblimin", "none"),
)
KAISER_NORMALIZE = Option(
    "--kaiser-normalize",
    "",
    "Give each feature the same say in oblimin or promax, as SPSS does.",
    False,
)
MOST_COMPONENTS, _MOST_WORK = 100, 250_000_000  # k, and the p k² that one step costs
_PROMAX_POWER = 4
_NEGLIGIBLE = 1e-13  # of the largest loading: rounding, which has no direction
_COLLAPSED = 1e-6  # axes with a smaller singular value are as good as dependent


class Rotated(NamedTuple):
    """Rotated loadings, by falling variance. New scores are the standardised ones times `axes`."""

    pattern: Array
    axes: Array
    correlations: Array | None  # None where the axes are orthogonal
    variances: Array  # they add up to those before, even where the axes correlate


def check_rotation(given: OptionValues) -> None:
    require(
        given[ROTATION] != "none" or not given[KAISER_NORMALIZE],
        "--kaiser-normalize is for a rotation: give --rotation oblimin or promax",
    )


def check_size(features: int, count: int) -> None:
    most = min(MOST_COMPONENTS, int((_MOST_WORK / features) ** 0.5))
    if count > most:
        raise PcaError(
            f"--rotation takes at most {most} components of {counted(features, 'feature')}, "
            f"not {count:,}.\nGive -k {most} or less."
        )


def rotate(loadings: Array, rotation: str, seed: int = 0, normalize: bool = False) -> Rotated:
    """Of loadings L, shape (p, k): the pattern is L T⁻ᵀ, and the correlations TᵀT, for axes T.

    Null columns stay null, and last.
    """
    count, real = loadings.shape[1], np.flatnonzero(loadings.any(axis=0))
    axes = np.eye(count)
    if rotation != "none" and len(real) > 1:
        check_size(*loadings[:, real].shape)
        with serial_if_small(len(loadings) * len(real) ** 2):
            axes[np.ix_(real, real)] = _axes(
                loadings[:, real] / abs(loadings).max(), rotation, seed, normalize
            )
    pattern = loadings @ np.linalg.inv(axes).T
    variances = _variances(loadings, axes)
    order = np.argsort(-variances, kind="stable")
    flips = signs(pattern[:, order])
    pattern, axes = pattern[:, order] * flips + 0.0, axes[:, order] * flips
    is_oblique = rotation in ("promax", "oblimin")
    correlations = np.where(np.eye(count), 1.0, axes.T @ axes) if is_oblique else None
    return Rotated(pattern, axes, correlations, variances[order])


def _axes(loadings: Array, rotation: str, seed: int, normalize: bool) -> Array:
    """T, shape (k, k), with columns of length 1."""
    lengths = np.linalg.norm(loadings, axis=1)
    is_real = lengths > _NEGLIGIBLE
    kaiser = loadings[is_real] / lengths[is_real, None]
    if rotation == "oblimin":
        axes = simplest_axes(kaiser if normalize else loadings, quartimin, seed)
    else:
        axes = simplest_axes(kaiser, varimax, seed)
    if axes is not None and rotation == "promax":
        axes = _promax(loadings[is_real], axes, kaiser if normalize else loadings[is_real])
    if axes is None or _have_collapsed(loadings, axes):
        outcome = "did not converge" if axes is None else "makes the axes collapse onto each other"
        raise PcaError(
            f"the {rotation} rotation {outcome}.\n"
            "Give a smaller -k or another --rotation, or --scale if the features' units differ."
        )
    return axes


def _variances(loadings: Array, axes: Array) -> Array:
    """Each axis's variance: the column sums of the structure times the pattern."""
    return np.asarray(((loadings @ axes) * (loadings @ np.linalg.inv(axes).T)).sum(axis=0))


def _have_collapsed(loadings: Array, axes: Array) -> bool:
    """Nearly parallel axes have huge patterns that cancel, and shares below zero."""
    is_singular = np.linalg.svd(axes, compute_uv=False)[-1] < _COLLAPSED
    return bool(is_singular or _variances(loadings, axes).min() <= 0)


def _promax(loadings: Array, orthogonal: Array, aim: Array) -> Array:
    """The axes whose pattern is nearest, by least squares, to the signed fourth power of `aim`.

    That is the loadings, or their rows at length 1, on varimax's `orthogonal` axes.
    """
    turned, target = loadings @ orthogonal, aim @ orthogonal
    relative, target = turned / abs(turned).max(axis=0), target / abs(target).max(axis=0)
    transform = np.linalg.lstsq(relative, target * abs(target) ** (_PROMAX_POWER - 1))[0]
    axes = orthogonal @ (np.linalg.pinv(transform) * abs(turned).max(axis=0)).T
    return np.asarray(axes / np.linalg.norm(axes, axis=0))
