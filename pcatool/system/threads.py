"""An ordered parallel map, which keeps BLAS's own threads out of its way."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import (
    AbstractContextManager,
    contextmanager,
    nullcontext,
)
from functools import cache
from itertools import islice
from typing import Any, Generic, TypeAlias, TypeVar, cast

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
# In multiply-adds. BLAS keeps a smaller product on one thread anyway, and a larger one gains.
_SHARED_TO_NO_GAIN = range(200_000, 200_000_000)


def serial_if_small(work: int) -> AbstractContextManager[None]:
    """For a loop of products of this size: BLAS's threads would mostly wait for each other."""
    return serial_blas() if work in _SHARED_TO_NO_GAIN else nullcontext()


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, is_live: bool = False
) -> Generator[Result, None, None]:
    """`map` on `threads` threads, a few items ahead of its consumer. One item starts no thread.

    The consumer is one of the threads, unless the items are live: it would then wait on a slow
    pipe while results or errors were ready.
    """
    _keep_working_memory()
    if threads == 1 or (isinstance(items, list) and len(items) < 2):
        yield from map(function, items)
    elif isinstance(items, list):
        yield from _Pool(function, iter(items), threads).results(helps=True)
    else:
        remaining = iter(items)
        yield from map(function, islice(remaining, 1))
        if (second := next(remaining, _END)) is not _END:
            remaining = _prepend(second, remaining)
            del second
            yield from _Pool(function, remaining, threads).results(helps=not is_live)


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


class _Pool(Generic[Item, Result]):
    """Each thread draws its own items: a thread that fed them would only compete for the GIL."""

    def __init__(
        self, function: Callable[[Item], Result], items: Iterator[Item], threads: int
    ) -> None:
        self._function, self._items, self._threads = function, items, threads
        self._slots: queue.SimpleQueue[_Slot] = queue.SimpleQueue()  # in the order of the items
        self._room, self._drawing = threading.Semaphore(2 * threads + 1), threading.Lock()
        self._is_over = False

    def results(self, helps: bool) -> Iterator[Result]:
        locks = [threading.Lock() for _ in range(self._threads - helps)]
        with serial_blas():
            try:
                for busy in locks:
                    threading.Thread(target=self._work, args=(busy,), daemon=True).start()
                while (result := self._next_result(helps)) is not _END:
                    yield result
                    self._room.release()
            finally:
                self._is_over = True
                # Work under way is waited for, unless Python's exit has frozen it. A pipe is not.
                for busy in () if sys.is_finalizing() else locks:
                    with busy:
                        self._room.release()

    def _next_result(self, helps: bool) -> Result:
        def help_until(is_ready: Callable[[], bool]) -> None:
            while helps and not is_ready() and self._room.acquire(blocking=False):
                self._do_one(nullcontext(), Exception)  # a signal is not left to wait its turn

        help_until(lambda: not self._slots.empty())
        slot = self._slots.get()
        help_until(lambda: not slot.empty())
        result, error = slot.get()
        if error:
            raise error
        return cast(Result, result)

    def _work(self, busy: threading.Lock) -> None:
        while self._room.acquire() and not self._is_over:
            self._do_one(busy, BaseException)

    def _do_one(self, busy: AbstractContextManager[Any], passed_on: type[BaseException]) -> None:
        slot: _Slot = queue.SimpleQueue()
        try:
            with self._drawing:
                self._slots.put(slot)
                item = next(self._items, _END)
            with busy:
                slot.put((_END if self._is_over or item is _END else self._function(item), None))
        except passed_on as error:
            self._items = iter(())
            slot.put((None, error))
