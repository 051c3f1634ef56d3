"""Flags packed 64 to a word, where combining and searching them costs an eighth as much."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array, gather

_PROBE_BYTES = 2048
_MOST_CROWDED = 0.05
_FEW_FLAGS = 1 << 17


def pack(flags: Array) -> Array:
    packed = np.packbits(flags, bitorder="little")
    packed.resize(-(-flags.size // 64) * 8, refcheck=False)
    return packed.view("<u8")


def count(words: Array) -> int:
    return int(np.bitwise_count(words).sum())


def earlier(words: Array) -> Array:
    """Each flag moved one place towards the start."""
    moved: Array = words >> 1
    moved[:-1] |= words[1:] << 63
    return moved


def later(words: Array, first: int = 0) -> Array:
    """Each flag moved one place towards the end, with `first` before them."""
    moved: Array = words << 1
    moved[1:] |= words[:-1] >> 63
    moved[:1] |= first
    return moved


def between(offsets: Array, size: int) -> Array:
    """Set from each even one of `offsets` up to the next, in `size` words.

    As one long number, that is the sum of 2^stop - 2^start. It borrows from the words between.
    """
    holders = offsets >> 6
    borrows = np.arange(len(offsets) + 1, dtype="<u8") & 1
    words = np.repeat(-borrows, np.diff(holders, prepend=-1, append=size - 1))
    powers = np.uint64(1) << (offsets & 63).astype(np.uint64)
    np.negative(powers[::2], out=powers[::2])
    np.add.at(words, holders, powers)
    return words


def positions(words: Array) -> Array:
    """Of the set flags. Twice as fast as `np.flatnonzero` where few bytes hold more than one."""
    packed = words.view(np.uint8)
    probe = packed[:_PROBE_BYTES]
    if np.count_nonzero(probe & (probe - 1)) > _MOST_CROWDED * len(probe):
        return _bit_by_bit(packed)
    found: Array = (packed != 0).nonzero()[0]
    flags = gather(packed, found)
    below = flags - 1
    others = flags & below
    below ^= others
    found <<= 3
    found += np.bitwise_count(below)
    if not np.count_nonzero(others):
        return found
    (crowded,) = (others != 0).nonzero()
    extra = _bit_by_bit(others[crowded])
    after = crowded[extra >> 3]
    return np.insert(found, after + 1, (found[after] & ~7) + (extra & 7))


def where(flags: Array) -> Array:
    """`np.flatnonzero`."""
    return np.flatnonzero(flags) if flags.size < _FEW_FLAGS else positions(pack(flags))


def _bit_by_bit(packed: Array) -> Array:
    return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool))
