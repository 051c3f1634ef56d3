"""Cutting the inputs into shards for the workers to read, and settling their accounts in order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

from pcatool.cluster.connection import Cluster
from pcatool.cluster.shard import Shard, Span, read_shard, signature
from pcatool.cluster.store import ClusterStore
from pcatool.data.block import Block
from pcatool.data.store.local import table_budget
from pcatool.errors import PlacedError
from pcatool.reading.source import Selection, Source
from pcatool.reading.tally import Tally
from pcatool.system.job import Job

# The lower bound keeps a file's footer within its last shard.
_LEAST_SHARD_BYTES, _MOST_SHARD_BYTES = 64 << 10, 256 << 20
_SHARDS_PER_THREAD = 2


def load_on_cluster(
    inputs: Iterable[tuple[str, tuple[Source, Selection]]],
    account_for: Callable[[str], Tally],
    job: Job,
) -> ClusterStore:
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

    def start(origin: Span | Block) -> tuple[Any, Any]:
        shard = cluster.call(cluster.ship(partial(read_shard, origin, job.memory, budget)))
        return shard, cluster.call(account, shard)

    store = ClusterStore(job, cluster)
    started = [list(map(start, of_file)) for of_file in spans]
    for (name, _), shards in zip(files, started, strict=True):
        tally = account_for(name)
        for shard, promised in shards:
            try:
                found = cluster.result(promised)
            except PlacedError as error:
                raise tally.placed(error) from None
            tally.add(found.part)
            tally.ending = found.ending
            store.append(shard, found)
            job.progress("", len(store.shards), count)
        for shard, promised in map(start, tally.settle(job)):
            store.append(shard, cluster.result(promised))
    return store


def _whole_file(path: str, source: Source, selection: Selection) -> tuple[str, Span]:
    assert source.request
    stream, reading, _, expected, _ = source.request
    stream.finish()
    path = os.path.abspath(path)
    return source.name, Span(path, signature(path), reading, expected, selection, source.extent)


def _cut(whole: Span, size: int) -> list[Span]:
    extent = whole.span
    count = min(len(extent or ()), round(whole.signature[0] / size))
    if not extent or count < 2:
        return [whole._replace(span=None)]
    cuts = [extent.start + len(extent) * index // count for index in range(count + 1)]
    return [whole._replace(span=range(*ends)) for ends in pairwise(cuts)]
