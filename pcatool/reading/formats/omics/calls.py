"""The genotypes of a file or of several, whatever their format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import IO, NamedTuple, Protocol

import numpy as np

from pcatool.data import two_bits
from pcatool.data.values import Array
from pcatool.reading.formats.omics.variants import Variants

# Reading on through so many variants for each that is wanted is quicker than seeking.
_MOST_PASSED_OVER = 8


class Reader(Protocol):
    def __call__(self, variants: Array, /) -> Array:
        """The calls of the variants at these positions, in two bits, a row each."""


class Genotypes(NamedTuple):
    files: Sequence[str]
    format: str
    samples: dict[str, list[str]]  # by label; IID is always one
    variants: Variants
    read: Reader
    multiallelic: int = 0  # variants that were left out for having more than two alleles
    is_swapped: Array | None = None  # for each variant, whether a model counts the other allele

    @property
    def name(self) -> str:
        first, *others = self.files
        return f"{first} with {len(others):,} more" if others else first


def read_calls(file: IO[bytes], offset: int, samples: int, variants: Array) -> Array:
    """From a file that is laid out as a .bed is, after `offset` bytes."""
    line = two_bits.bytes_for(samples)

    def read(first: int, stop: int) -> Array:
        file.seek(offset + first * line)
        content = bytearray(file.read((stop - first) * line))
        return np.frombuffer(content, np.uint8).reshape(stop - first, line)

    first, stop = int(variants.min()), int(variants.max()) + 1
    if stop - first > _MOST_PASSED_OVER * len(variants):
        return np.concatenate([read(at, at + 1) for at in variants.tolist()])
    packed = read(first, stop)
    return packed if np.array_equal(variants, np.arange(first, stop)) else packed[variants - first]
