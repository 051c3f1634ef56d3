"""Standard error: warnings, notes, and on a terminal a progress bar for long work."""

from __future__ import annotations

import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any

from pcatool.errors import printable
from pcatool.system.job import Job
from pcatool.system.resources import Resources

_QUICK_SECONDS = 0.7
_COLOURS = {"error": "red", "warning": "yellow"}


def uses_colour(descriptor: int) -> bool:
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return os.isatty(descriptor) and not is_refused


def styled(text: str, **style: Any) -> str:
    import typer

    return typer.style(text, **style)


def say(message: str, level: str = "") -> None:
    prefix = f"{level}: " if level else ""
    if level and uses_colour(2):
        prefix = styled(prefix, fg=_COLOURS[level], bold=True)
    with suppress(OSError):
        print(prefix + "\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def for_terminal(view: str) -> bytes:
    """A plain view, with its bars in colour where that is wanted."""
    from pcatool.results.views import BAR_CHARACTERS

    if uses_colour(1):
        view = re.sub(f"[{BAR_CHARACTERS}]+", lambda bar: styled(bar[0], fg="cyan"), view)
    return view.encode(sys.stdout.encoding, errors="replace")


class Console(Job):
    def __init__(self, resources: Resources, is_quiet: bool) -> None:
        super().__init__(resources)
        self.is_quiet = is_quiet
        # Libraries that are loaded later, SciPy's BLAS and Arrow, size their pools by this.
        if self.threads < (os.cpu_count() or 1):
            os.environ["OMP_NUM_THREADS"] = str(self.threads)
        self._state: dict[str, Any] = {"description": "", "completed": 0, "total": None}
        self._is_over = threading.Event()
        self._painter: threading.Thread | None = None
        self.callback(self.progress_over)

    def warn(self, message: str) -> None:
        super().warn(message)
        say(message, "warning")

    def say(self, message: str) -> None:
        if not self.is_quiet:
            say(message)

    def progress(self, stage: str, done: float = 0, total: float | None = None) -> None:
        self._state = {
            "description": stage or self._state["description"],
            "completed": done,
            "total": total,
        }
        if not self._painter and not self.is_quiet and os.isatty(2):
            self._painter = threading.Thread(target=self._paint, daemon=True)
            self._painter.start()

    def progress_over(self) -> None:
        self._is_over.set()
        if self._painter:
            self._painter.join()

    def _paint(self) -> None:
        if self._is_over.wait(_QUICK_SECONDS):
            return
        from rich import console, progress

        columns = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn())
        screen = console.Console(stderr=True, color_system="auto" if uses_colour(2) else None)
        with progress.Progress(
            *columns, console=screen, transient=True, redirect_stdout=False
        ) as bar:
            task, shown = bar.add_task(**self._state), self._state
            while not self._is_over.wait(0.1):
                state = self._state
                # A task's total cannot be taken away again, so another stage gets a new task.
                if (state["description"], state["total"]) != (shown["description"], shown["total"]):
                    bar.remove_task(task)
                    task, shown = bar.add_task(**state), state
                bar.update(task, completed=state["completed"])
