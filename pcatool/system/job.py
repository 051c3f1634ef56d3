"""One run: its resources, what it has open, and what it tells the user."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any
from weakref import WeakSet

from pcatool.errors import PcaError
from pcatool.system.limits import default_memory, threads_that_fit
from pcatool.system.resources import Resources
from pcatool.system.threads import Item, Result, blas, ordered_map, usable_cpus

# Working arrays up to this size are allowed however low --memory is set.
_LEAST_WORKSPACE = 64 << 20


class Job(ExitStack):
    """The base class is silent; the command line overrides the methods that speak."""

    def __init__(self, resources: Resources) -> None:
        super().__init__()
        self.memory = resources.memory or default_memory()
        self.workspace = max(self.memory, _LEAST_WORKSPACE)
        self.threads = resources.threads or int(min(usable_cpus(), threads_that_fit()))
        self.cluster = resources.cluster
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.is_live = False  # an input is a pipe, which may fall idle
        if self.threads < (os.cpu_count() or 1):
            self.enter_context(blas().limit(limits=self.threads))
        self._maps: WeakSet[Generator[Any, None, None]] = WeakSet()
        self.callback(self._stop_maps)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def warn_once(self, message: str) -> None:
        if message not in self.warnings:
            self.warn(message)

    def note(self, message: str) -> None:
        """Say something that needs no action, but qualifies the result. Reports keep it."""
        self.notes.append(message)
        self.say(message)

    def say(self, message: str) -> None:
        """Say something that no report keeps, such as the summary line."""

    def progress(self, stage: str, done: float = 0, total: float | None = None) -> None:
        """Say what is under way. An empty `stage` continues the current one."""

    def progress_over(self) -> None:
        """Leave the terminal to the results."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        results = ordered_map(function, items, self.threads, self.is_live)
        self._maps.add(results)
        return results

    def _stop_maps(self) -> None:
        """A traceback keeps a map alive, and with it its threads and their limit on BLAS."""
        for results in list(self._maps):
            with suppress(ValueError):  # another map's thread is drawing from it
                results.close()

    def require_memory(self, size: float, purpose: str, remedy: str = "") -> None:
        """Refuse work that needs more memory than the run may use."""
        if size > self.workspace:
            raise too_large(size, self.memory, purpose, remedy)


def too_large(size: float, memory: int, purpose: str, remedy: str = "") -> PcaError:
    return PcaError(
        f"{purpose} would need about {size_text(size)} of memory, and --memory is "
        f"{size_text(memory)}.\n{f'{remedy}, or raise' if remedy else 'Raise'} --memory."
    )


def size_text(size: float) -> str:
    for unit in "KMGT":
        size /= 1024
        if size < 1000:
            return f"{size:.3g}{unit}"
    return f"{size:,.0f}T"


def temporary_file() -> IO[bytes]:
    """A file that has no name, so that it is private and gone however the process ends."""
    import tempfile

    return tempfile.TemporaryFile()


@contextmanager
def temporary_folder_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        import tempfile

        raise PcaError(
            f"cannot write to the temporary folder {tempfile.tempdir or ''}: {error.strerror}.\n"
            "Free some space there, point TMPDIR at a larger folder, or raise --memory."
        ) from None
