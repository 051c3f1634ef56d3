"""Genotypes as PLINK stores them: a row of bytes a variant, four calls a byte, low bits first."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from pcatool.data.values import Array, gather

CALLS_PER_BYTE = 4
_VALUES = (2, np.nan, 1, 0)  # copies of the first allele, by code
CODES, MISSING, LAST_CODE = (3, 2, 0), 1, 3  # the first are by the number of copies
ALL_MISSING = 0x55  # a byte
_LOW_BITS = np.uint64(0x5555555555555555)


@cache
def _table(dtype: type) -> Array:
    """Each byte's four calls, as one item."""
    codes = np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3
    calls = np.array(_VALUES, dtype)[codes]
    return np.asarray(calls.view(f"V{calls[0].nbytes}")[:, 0])


def decoded(packed: Array, dtype: type) -> Array:
    """Variants x calls, with those that pad the last byte."""
    return gather(_table(dtype), packed).view(dtype)


def bytes_for(calls: int) -> int:
    return -(-calls // CALLS_PER_BYTE)


def packed(codes: Array) -> Array:
    """From variants x calls, a byte each."""
    padded = np.zeros((len(codes), bytes_for(codes.shape[1]) * CALLS_PER_BYTE), np.uint8)
    padded[:, : codes.shape[1]] = codes
    # The product moves the low bits of each of a word's bytes to its top byte, side by side.
    words = padded.view("<u4")
    words *= 1 << 24 | 1 << 18 | 1 << 12 | 1 << 6
    return padded[:, 3::CALLS_PER_BYTE].copy()


def of_samples(calls: Array, samples: Array) -> Array:
    """The packed `calls` of the samples at these positions."""
    shifts = (samples % CALLS_PER_BYTE * 2).astype(np.uint8)
    return packed(calls.take(samples // CALLS_PER_BYTE, axis=1) >> shifts & 3)


def stacked(parts: Sequence[Array], samples: Sequence[int]) -> Array:
    """The packed calls of the same variants in several sets of so many `samples`, as one set."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(part.shape[1] * CALLS_PER_BYTE for part in parts[:-1])])
    kept = [start + np.arange(count) for start, count in zip(starts, samples, strict=True)]
    return of_samples(np.hstack(parts), np.concatenate(kept))


def gaps_in(packed: Array) -> Array:
    """The flat offsets of the missing calls in what `decoded` gives."""
    flags = (packed & ~(packed >> 1) & 0x55).ravel()
    at = np.flatnonzero(flags != 0)
    found = np.flatnonzero(np.unpackbits(flags[at], bitorder="little").view(bool))
    return np.asarray(at[found >> 3] * CALLS_PER_BYTE + (found >> 1 & 3))


def other_allele(packed: Array) -> Array:
    """The same calls, counting the second allele: the two kinds of homozygote change places."""
    alike = ~(packed ^ packed >> 1) & 0x55
    return np.asarray(packed ^ (alike | alike << 1))


def _bits(packed: Array, calls: int) -> tuple[Array, Array]:
    """Each call's low and high bit, in whole words. What pads them counts no allele."""
    words = np.full((len(packed), -(-packed.shape[1] // 8) * 8), 0xFF, np.uint8)
    words[:, : packed.shape[1]] = packed
    if last := calls % CALLS_PER_BYTE:
        words[:, packed.shape[1] - 1] |= 0xFF << 2 * last & 0xFF
    words = words.view("<u8")
    return words & _LOW_BITS, words >> np.uint64(1) & _LOW_BITS


def counts(packed: Array, calls: int) -> tuple[Array, Array, Array, Array]:
    """Each variant's calls of 1, of 2 and missing; and which samples miss any, and which all."""
    low, high = _bits(packed, calls)
    gaps = low & ~high
    ones, twos, missing = (
        np.bitwise_count(bits).sum(axis=1, dtype=np.intp)
        for bits in (high & ~low, ~(low | high) & _LOW_BITS, gaps)
    )
    by_sample = np.array([np.bitwise_or.reduce(gaps), np.bitwise_and.reduce(gaps)]).view(np.uint8)
    flags = np.unpackbits(by_sample, axis=1, bitorder="little")[:, : 2 * calls : 2] > 0
    return ones, twos, missing, flags
