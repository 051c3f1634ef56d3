"""What the process may use, by the control groups of its container or batch job."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress

MEMBERSHIP, HIERARCHY = "/proc/self/cgroup", "/sys/fs/cgroup"
_USUAL_MEMORY, _LEAST_MEMORY = 2 << 30, 16 << 20
_FOR_PYTHON = 200 << 20  # with its libraries and the blocks in flight
_FOR_A_THREAD = 128 << 20  # a thread's 30 MB should be a small part of the limit


def default_memory() -> int:
    """The rows may fill --memory, and the work that does not stream may take as much again."""
    return int(max(_LEAST_MEMORY, min(_USUAL_MEMORY, (_memory_limit() - _FOR_PYTHON) / 2)))


def threads_that_fit() -> float:
    return max(1, _memory_limit() / _FOR_A_THREAD)


def cpu_quota() -> float:
    """In whole CPUs. Version 1 says -1 where there is none."""
    version_1 = ("cpu.cfs_quota_us", "cpu.cfs_period_us")
    found = (_numbers(group, "cpu.max") or _numbers(group, *version_1) for group in _groups("cpu"))
    quotas = (math.ceil(time / period) for time, period in filter(None, found) if time > 0)
    return min(quotas, default=math.inf)


def _memory_limit() -> float:
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    sizes = (size for group in _groups("memory") for n in names for size in _numbers(group, n))
    return min(sizes, default=math.inf)


def _groups(controller: str) -> Iterator[str]:
    """The folders of the process's group and of all above it, in version 1 or 2.

    A container may see its own group as the root, so those below need not exist.
    """
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            names = path.rstrip("/").split("/")
            for depth in range(len(names), 0, -1):
                yield os.path.join(HIERARCHY, controllers and controller, *names[:depth])


def _numbers(group: str, *names: str) -> list[int]:
    """What these files hold; nothing if they are absent, or say "max"."""
    with suppress(ValueError):
        return [int(word) for name in names for word in _read(os.path.join(group, name)).split()]
    return []


def _read(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""
