"""Ending on a signal by unwinding, which removes the half-written files."""

from __future__ import annotations

import signal
import sys

_DO_NOT_END = "CHLD CONT INFO STOP TSTP TTIN TTOU URG WINCH"
# A handler that returned from a fault would only meet it again.
_CANNOT_BE_CAUGHT = "KILL BUS FPE ILL SEGV"


def unwind_on_ending_signals() -> None:
    """A signal that is ignored, as under nohup, or that has a handler, is left so."""
    names = f"{_DO_NOT_END} {_CANNOT_BE_CAUGHT}".split()
    for number in signal.valid_signals() - {getattr(signal, f"SIG{n}", None) for n in names}:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
