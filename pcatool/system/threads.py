"""An ordered parallel map, which keeps BLAS's own threads out of its way."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from pcatool.system.limits import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")
_Slot: TypeAlias = "queue.SimpleQueue[tuple[Any, BaseException | None]]"
_END: Any = object()


def usable_cpus() -> int:
    """The CPUs that this process may use, by its affinity and its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(count or 1, cpu_quota()))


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
) -> Generator[Result, None, None]:
    """`map` on `threads` threads, a few items ahead of its consumer. One item starts no thread."""
    _keep_working_memory()
    if threads == 1 or (isinstance(items, list) and len(items) < 2):
        yield from map(function, items)
    elif isinstance(items, list):
        yield from _pooled_map(function, iter(items), threads)
    else:
        remaining = iter(items)
        yield from map(function, islice(remaining, 1))
        if (second := next(remaining, _END)) is not _END:
            remaining = _prepend(second, remaining)
            del second
            yield from _pooled_map(function, remaining, threads)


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
    """Each thread draws its own items: a thread that fed them would only compete for the GIL.

    The consumer draws none, so results flow while a slow pipe keeps the threads waiting.
    """
    slots: queue.SimpleQueue[_Slot] = queue.SimpleQueue()  # in the order of the items
    room, drawing, is_over = threading.Semaphore(2 * threads + 1), threading.Lock(), False

    def work(busy: threading.Lock) -> None:
        while room.acquire() and not is_over:
            slot: _Slot = queue.SimpleQueue()
            try:
                with drawing:
                    slots.put(slot)
                    item = next(items, _END)
                with busy:
                    slot.put((_END if is_over or item is _END else function(item), None))
            except BaseException as error:
                slot.put((None, error))
                return

    locks = [threading.Lock() for _ in range(threads)]
    with serial_blas():
        try:
            for busy in locks:
                threading.Thread(target=work, args=(busy,), daemon=True).start()
            while True:
                result, error = slots.get().get()
                if error:
                    raise error
                if result is _END:
                    return
                yield result
                room.release()
        finally:
            is_over = True
            # Work under way is waited for, unless Python's exit has frozen it. A slow pipe is not.
            for busy in () if sys.is_finalizing() else locks:
                with busy:
                    room.release()
