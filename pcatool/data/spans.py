"""Moving many short runs of bytes at once, without Python's lock."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array


def starts_of(ends: Array) -> Array:
    """Of spans that are laid end to end, with one byte after each."""
    return np.append(0, ends + 1)[:-1]


def copy_spans(source: Array, starts: Array, sizes: Array, target: Array, places: Array) -> None:
    """`target[place : place + size] = source[start : start + size]`, for each span.

    NumPy moves items of one size quickly. Two such items, one from each end, cover any span of up
    to twice their size, so the spans are taken in a few classes.
    """
    if not len(sizes):
        return
    size = int(sizes.min())
    if sizes.max() > 2 * size:
        is_short = sizes <= 2 * size
        for some in map(np.flatnonzero, (is_short, ~is_short)):
            copy_spans(source, starts[some], sizes[some], target, places[some])
    elif size:
        items, room, spare = runs_of_bytes(source, size), runs_of_bytes(target, size), sizes - size
        room[places] = items[starts]
        if spare.any():
            room[places + spare] = items[starts + spare]


def runs_of_bytes(data: Array, size: int) -> Array:
    """The `size` bytes from each offset on."""
    return np.ndarray(len(data) - size + 1, f"V{size}", data, strides=(1,))
