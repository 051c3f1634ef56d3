"""One type for each label of a result, where its inputs or its blocks disagree.

A type is carried as a column with no rows, which for categories also holds their levels.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import chain

from pcatool.data.block import Block
from pcatool.data.labels import Labels, stack_labels
from pcatool.data.store import Store
from pcatool.data.store.spill import SpillCache

Types = tuple[Labels, ...]
# As `Store.map` is: it gives a function's result for each block, and can be called again.
Replay = Callable[[Callable[[Block], Types]], Iterator[Types]]


def with_steady_types(store: Store) -> Iterator[Block]:
    """The store's blocks, in one pass. They wait for the last, unless no type can change."""
    blocks = filter(lambda block: block.rows, store.map(lambda block: block))
    if (first := next(blocks, None)) is None:
        return
    types, rest = _types_of(first), chain([first], blocks)
    if store.has_steady_labels or all(column.is_text for column in types):
        yield from (with_types(types, block) for block in rest)
        return
    references = list(map(SpillCache(store.job.memory // 8).put, rest))
    types = shared_types(lambda function: (function(reference()) for reference in references))
    yield from (with_types(types, reference()) for reference in references)


def shared_types(replay: Replay) -> Types:
    types = reduce(_widest, replay(_types_of))
    if all(column.is_text for column in types):
        return types
    # A value may not fit the common type, as a huge integer does not fit a float.
    return reduce(_widest, replay(lambda block: _types_of(with_types(types, block))))


def with_types(types: Types, block: Block) -> Block:
    return block._replace(labels=_widest(types, block.labels))


def _widest(ones: Types, others: Types) -> Types:
    if not (ones and others):
        return ones or others
    return tuple(map(stack_labels, zip(ones, others, strict=True)))


def _types_of(block: Block) -> Types:
    """A block with no rows has no say."""
    return tuple(column.cut([0, 0])[0] for column in block.labels) if block.rows else ()
