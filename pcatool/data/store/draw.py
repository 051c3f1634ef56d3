"""Seeded samples of a store's rows."""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array


def drawn_rows(block: Block, share: float, seed: int) -> Array:
    """True for about `share` of the rows, by a hash of their numbers: any blocking draws alike."""
    if share >= 1:
        return np.ones(block.rows, bool)
    mixed = block.positions.astype(np.uint64)
    mixed += np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return mixed < np.uint64(share * 2**64)
