"""Where names go: inside the frame, off each other, and by their own point or tied to it.

Lengths are in printer's points, from the frame's lower left corner.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array

_TURNS = np.arange(24) * np.pi / 12
_WAYS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
# From a point to its name. Only the first is too short for a line.
_GAPS = np.array([4.5, 10, 15, 21, 29, 39, 52, 70, 95, 130])
_CELL = 2  # of the map of ink
_CLEARANCE = 3.5  # round a named point
# What is to be avoided, by how much longer a line may be to avoid it.
_LINE, _CROSSED_NAME, _CROSSED_LINE, _TURNED_BACK, _HIDDEN_POINT = 4, 60, 12, 12, 300


class Name(NamedTuple):
    point: Array
    size: Array
    rivals: Array  # the points that it could be mistaken to belong to
    leaning: Array  # the way that it would rather lie from its point, or zeros


class Spot(NamedTuple):
    centre: Array
    line_end: Array | None


def place(names: list[Name], frame: Array, ink: Array, weights: Array) -> list[Spot | None]:
    """None for a name without room. Covering a dot of `ink` costs as a line of its weight does."""
    board = _Board(names, frame, ink, weights)
    points = board.points
    crowding = (np.linalg.norm(points[:, None] - points, axis=2) < 30).sum(axis=1)
    order = sorted(range(len(names)), key=lambda i: (not names[i].leaning.any(), -crowding[i]))
    # In the second round each name knows where all the others went.
    spots = {index: board.settle(index) for index in order * 2}
    return [spots[index] for index in range(len(names))]


class _Board:
    def __init__(self, names: list[Name], frame: Array, ink: Array, weights: Array) -> None:
        self.names, self.frame = names, frame
        self.points = np.array([name.point for name in names])
        self.halves = np.array([name.size for name in names]) / 2
        # NaN until placed, which touches nothing.
        self.centres, self.ends = np.full((2, len(names), 2), np.nan)
        edges = [np.arange(0, side + 2 * _CELL, _CELL) for side in frame]
        cells = np.histogram2d(ink[:, 0], ink[:, 1], edges, weights=weights)[0]
        self.ink_below = np.pad(cells.cumsum(axis=0).cumsum(axis=1), (1, 0))

    def settle(self, index: int) -> Spot | None:
        point, half = self.points[index], self.halves[index]
        self.centres[index] = self.ends[index] = np.nan
        sides = half * np.clip(1.5 * _WAYS, -1, 1)
        around = (point + sides + _GAPS[:, None, None] * _WAYS).reshape(-1, 2)
        centres = self._free(index, around)
        if not len(centres) or self._hidden(centres, half).all():
            steps = [np.arange(h, side - h, 6) for h, side in zip(half, self.frame, strict=True)]
            anywhere = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
            centres = self._free(index, np.concatenate([centres, anywhere]))
        if not len(centres):
            return None
        ends = np.clip(point, centres - half, centres + half)
        best = self._costs(index, centres, ends).argmin()
        self.centres[index] = centres[best]
        if _length(ends[best] - point) <= _GAPS[0] + 0.1:
            return Spot(centres[best], None)
        self.ends[index] = ends[best]
        return Spot(centres[best], ends[best])

    def _free(self, index: int, centres: Array) -> Array:
        name, half = self.names[index], self.halves[index]
        centres = centres[((centres >= half) & (centres <= self.frame - half)).all(axis=1)]
        centres = centres[~_overlap(centres, self.centres, self.halves + half).any(axis=1)]
        gaps = _distances(centres, half, name.point[None])[:, 0]
        is_free, is_beside = gaps > _GAPS[1] - 2, (gaps > 3) & (gaps <= _GAPS[0] + 0.1)
        # A reader may judge nearness from the name's edge or from its middle.
        beside, apart = centres[is_beside], _length(name.rivals - name.point)
        rivals = name.rivals[(apart > 1e-9) & (apart < 2 * (_length(half) + _GAPS[1]))]
        by_edge = _distances(beside, half, rivals) > gaps[is_beside, None] + 1.5
        by_middle = _length(beside[:, None] - rivals) > _length(beside - name.point)[:, None]
        is_free[is_beside] = (by_edge & by_middle).all(axis=1)
        return np.asarray(centres[is_free])

    def _hidden(self, centres: Array, half: Array) -> Array:
        return np.asarray(_overlap(centres, self.points, (half + _CLEARANCE / 1.5)[None]).sum(1))

    def _costs(self, index: int, centres: Array, ends: Array) -> Array:
        point, half, leaning = self.points[index], self.halves[index], self.names[index].leaning
        gaps, lined = _length(ends - point), ~np.isnan(self.ends[:, 0])
        starts, stops = self.points[lined], self.ends[lined]
        (left, low), (right, high) = (
            np.clip((corner / _CELL).round(), 0, np.array(self.ink_below.shape) - 1).astype(int).T
            for corner in (centres - half - _CELL, centres + half + _CELL)
        )
        below = self.ink_below
        covered = below[right, high] - below[left, high] - below[right, low] + below[left, low]
        crossed = _pierce(point, ends[:, None], self.centres, self.halves).sum(axis=1)
        crossed += _pierce(starts, stops, centres[:, None], half).sum(axis=1)
        way = (centres - point) / _length(centres - point)[:, None]
        return np.asarray(
            gaps
            + _LINE * (gaps > _GAPS[0] + 0.1)
            + 0.05 * _length(centres - point)
            + np.minimum(covered, _HIDDEN_POINT / 3)
            + _HIDDEN_POINT * self._hidden(centres, half)
            + _CROSSED_NAME * crossed
            + _CROSSED_LINE * _cross(point, ends[:, None], starts, stops).sum(axis=1)
            - _TURNED_BACK * (way @ leaning)
        )


def _length(vectors: Array) -> Array:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


def _overlap(centres: Array, others: Array, reach: Array) -> Array:
    across, up = (abs(centres[:, axis, None] - others[:, axis]) < reach[:, axis] for axis in (0, 1))
    return np.asarray(across & up)


def _distances(centres: Array, half: Array, points: Array) -> Array:
    """From each box to each point."""
    return _length(np.maximum(abs(centres[:, None] - points) - half, 0))


def _pierce(starts: Array, stops: Array, centres: Array, halves: Array) -> Array:
    """Whether strokes meet boxes: they do unless x, y or the stroke's own normal parts them."""
    x, y = (centres[..., i] - (starts[..., i] + stops[..., i]) / 2 for i in (0, 1))
    run, rise = ((stops[..., i] - starts[..., i]) / 2 for i in (0, 1))
    wide, high = halves[..., 0], halves[..., 1]
    meets = (abs(x) < wide + abs(run)) & (abs(y) < high + abs(rise))
    return np.asarray(meets & (abs(x * rise - y * run) < wide * abs(rise) + high * abs(run)))


def _cross(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Whether the strokes from a to b cross those from c to d."""

    def side(start: Array, stop: Array, point: Array) -> Array:
        along, off = stop - start, point - start
        return np.asarray(along[..., 0] * off[..., 1] - along[..., 1] * off[..., 0])

    return np.asarray((side(a, b, c) * side(a, b, d) < 0) & (side(c, d, a) * side(c, d, b) < 0))
