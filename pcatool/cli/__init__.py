"""The command line. Its commands are in commands/."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from pcatool.cli.commands import COMMANDS
from pcatool.system.signals import unwind_on_ending_signals


def run(given: Sequence[str] | None = None) -> int:
    """Run one call, by default the process's own, and return its exit code."""
    arguments = sys.argv[1:] if given is None else list(given)
    # Only the command that is called is imported and built.
    called = [name for name in COMMANDS if [name] == arguments[:1]]
    # Windows' shells leave *.csv alone, and Typer expands it only when it is given None.
    if called and sys.platform != "win32":
        from pcatool.cli.command import Command
        from pcatool.cli.plain_call import split_call

        command = Command(called[0], arguments)
        if parts := split_call(command, arguments[1:]):
            return command.run(*parts)
    from pcatool.cli.app import build_app

    try:
        build_app(called or COMMANDS, arguments)(given, prog_name="pcatool")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    return 0


def main() -> None:
    _tune_process()
    try:
        code = run()
    except KeyboardInterrupt:
        code = 130
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # Every file is closed by now, and tearing down the interpreter would only take time.
    os._exit(code)


def _tune_process() -> None:
    # Idle OpenBLAS threads otherwise spin, on the cores that the parser needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Imports make many objects and no garbage, and arrays are freed by their reference counts.
    gc.set_threshold(100_000)
    unwind_on_ending_signals()
