"""The store whose blocks stay on the workers. Functions go to them, and results come back."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import islice
from typing import Any

from pcatool.cluster.connection import Cluster
from pcatool.cluster.shard import Account, Shard
from pcatool.data.block import Block
from pcatool.data.store import Result, Store
from pcatool.system.job import Job


class ClusterStore(Store):
    def __init__(self, job: Job, cluster: Cluster) -> None:
        super().__init__(job)
        self.cluster = cluster
        self.shards: list[tuple[Any, int]] = []  # a future, and the rows before it

    @property
    def remote_parts(self) -> int:
        return len(self.shards)

    def append(self, shard: Any, account: Account) -> None:
        if account.rows:
            self.shards.append((shard, self.rows))
            self._count(account.rows)
            self.cells += account.cells
            self.sparse |= account.sparse

    def map(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        for results in self.each_part(lambda store, _: list(store.map(function))):
            yield from results

    def fold(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result],
    ) -> Result:
        # Results arrive in buffers that may be read-only, and `merge` may write to its first.
        results = self.each_part(lambda store, _: store.fold(function, merge))
        return reduce(merge, results, copy.deepcopy(next(results)))

    def each_part(self, function: Callable[[Store, int], Result]) -> Iterator[Result]:
        changes, most_rows = self.changes, self.most_rows

        def run(shard: Shard, index: int, start: int) -> Result:
            store = shard.store().view(lambda block: block._replace(start=block.start + start))
            store.changes, store.most_rows = store.changes + changes, most_rows
            return function(store, index)

        shipped = self.cluster.ship(run)
        # Only so many results are under way at once, which bounds the client's memory.
        ahead = 4 * sum(self.cluster.threads.values())
        calls = (
            self.cluster.call(shipped, s, i, start) for i, (s, start) in enumerate(self.shards)
        )
        pending = deque(islice(calls, ahead))
        for done in range(1, len(self.shards) + 1):
            result = self.cluster.result(pending.popleft())
            pending.extend(islice(calls, 1))
            self.job.progress("", done, len(self.shards))
            yield result
