"""An ordered parallel map, which keeps BLAS's own threads out of its way."""

from __future__ import annotations

import math
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cpus() -> int:
    """The CPUs that this process may use, by its affinity and its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as limit:
        quota, period = map(int, limit.read().split())
        return min(count or 1, math.ceil(quota / period))
    return count or 1


@cache
def blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """The limit is process-wide, so overlapping maps share it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit = blas().limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()


serial_blas = _SerialBlas()


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on `threads` threads, a few items ahead of its consumer. One item starts no thread."""
    if threads == 1 or (isinstance(items, list) and len(items) < 2):
        yield from map(function, items)
    elif isinstance(items, list):
        yield from _pooled_map(function, iter(items), threads)
    else:
        remaining = iter(items)
        for first in remaining:
            yield function(first)
            for second in remaining:
                yield from _pooled_map(function, _prepend(second, remaining), threads)


def _prepend(first: Item, rest: Iterator[Item]) -> Iterator[Item]:
    yield first
    del first
    yield from rest


@cache
def _keep_working_memory() -> None:
    """Freeing one large buffer raises glibc's thresholds for handing memory back to the kernel.

    Each block's working arrays are then reused, where they would be faulted in afresh.
    """
    bytes(30 << 20)


def _pooled_map(
    function: Callable[[Item], Result], items: Iterator[Item], threads: int
) -> Iterator[Result]:
    from concurrent.futures import Future, ThreadPoolExecutor

    _keep_working_memory()
    pool = ThreadPoolExecutor(threads)
    pending: queue.SimpleQueue[Future[Result] | Exception | None] = queue.SimpleQueue()
    room = threading.Semaphore(2 * threads + 1)

    # A thread of its own draws the items, so results flow while a slow pipe makes it wait.
    def feed() -> None:
        try:
            for item in items:
                pending.put(pool.submit(function, item))
                room.acquire()
            pending.put(None)
        except Exception as error:
            pending.put(error)

    with serial_blas():
        threading.Thread(target=feed, daemon=True).start()
        try:
            while (outcome := pending.get()) is not None:
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome.result()
                room.release()
        finally:
            pool.shutdown(cancel_futures=True)
            room.release()
