"""Flags packed 64 to a word, where combining and searching them costs an eighth as much."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array, gather

_PROBE_BYTES = 2048
_MOST_CROWDED = 0.05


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
    """Set from each even one of `offsets` up to the next: a running parity, in `size` words."""
    words = np.zeros(size, "<u8")
    np.add.at(words, offsets >> 6, np.uint64(1) << (offsets & 63).astype(np.uint64))
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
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
    return positions(pack(flags))


def _bit_by_bit(packed: Array) -> Array:
    return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool))
