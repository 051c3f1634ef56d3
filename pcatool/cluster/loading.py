"""Cutting the inputs into shards for the workers to read, and settling their accounts in order."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from pcatool.cluster.connection import Cluster
from pcatool.cluster.shard import Account, Shard, Span, read_shard, signature
from pcatool.cluster.store import ClusterStore
from pcatool.data.store.local import table_budget
from pcatool.errors import PlacedError, UsageError
from pcatool.reading.assemble.stacking import Stack
from pcatool.reading.assemble.tally import Tally
from pcatool.reading.scan.lines import UnclosedQuoteError
from pcatool.reading.source import Selection, Source

# The lower bound keeps a file's footer within its last shard.
_LEAST_SHARD_BYTES, _MOST_SHARD_BYTES = 64 << 10, 256 << 20
_SHARDS_PER_THREAD = 2


class _Started(NamedTuple):
    span: Span
    shard: Any  # these two are futures
    account: Any


def load_on_cluster(stack: Stack, selected: Iterator[tuple[Source, Selection]]) -> ClusterStore:
    job, inputs = stack.job, zip(stack.items, selected, strict=True)
    cluster = Cluster(job)
    files = [_whole_file(path, source, selection) for path, (source, selection) in inputs]
    total = sum(whole.signature[0] for _, whole in files)
    even = total // (_SHARDS_PER_THREAD * sum(cluster.threads.values()))
    size = min(max(even, _LEAST_SHARD_BYTES), _MOST_SHARD_BYTES)
    spans = [_cut(whole, size) for _, whole in files]
    # --memory is each worker's, and is shared out among the shards that it will hold.
    workers, count = len(cluster.threads), sum(map(len, spans))
    budget = table_budget(job) * workers // max(count, workers)
    account = cluster.ship(Shard.account)

    def start(span: Span) -> _Started:
        shard = cluster.call(cluster.ship(partial(read_shard, span, job.memory, budget)))
        return _Started(span, shard, cluster.call(account, shard))

    def finished(shards: list[_Started], tally: Tally) -> Iterator[tuple[_Started, Account]]:
        for index, shard in enumerate(shards):
            try:
                found = cluster.result(shard.account)
            except PlacedError as error:
                cut, last = shard.span.extent, shards[-1].span.extent
                is_cut_in_quotes = isinstance(error, UnclosedQuoteError) and shards[index + 1 :]
                if not (is_cut_in_quotes and cut and last):
                    raise tally.placed(error) from None
                # No later cut can be trusted either, so the rest of the file is one shard.
                rest = shard.span._replace(extent=range(cut.start, last.stop))
                del shards[index + 1 :]
                yield from finished([start(rest)], tally)
                return
            tally.add(found.part, found.rows)
            job.progress("", len(store.shards) + index + 1, count)
            yield shard, found

    store = ClusterStore(job, cluster)
    started = [list(map(start, of_file)) for of_file in spans]
    for (name, _), shards in zip(files, started, strict=True):
        tally = stack.account(name)
        read = list(finished(shards, tally))
        kept, before = tally.settle(job), 0
        for shard, found in read:
            own = range(kept.start - before, kept.stop - before)
            before += found.rows
            if own.start > 0 or own.stop < found.rows:
                shard = start(shard.span._replace(kept=own))
                found = cluster.result(shard.account)
            store.append(shard.shard, found)
    return store


def _whole_file(path: str, source: Source, selection: Selection) -> tuple[str, Span]:
    if not source.request:
        raise UsageError(f"--cluster cannot share out {source.name}.\nRun without it.")
    request = source.request
    request.stream.finish()
    path = os.path.abspath(path)
    whole = Span(path, signature(path), request.options, request.expected, selection, source.extent)
    beside = source.genotypes.files[1:] if source.genotypes else ()
    return source.name, whole._replace(beside=list(map(os.path.abspath, beside)))


def _cut(whole: Span, size: int) -> list[Span]:
    """Into spans of about `size` bytes."""
    extent = whole.extent
    count = min(len(extent or ()), round(whole.signature[0] / size))
    if not extent or count < 2:
        return [whole._replace(extent=None)]
    cuts = [extent.start + len(extent) * index // count for index in range(count + 1)]
    return [whole._replace(extent=range(*ends)) for ends in pairwise(cuts)]
