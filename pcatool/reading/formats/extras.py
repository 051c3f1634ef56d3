"""Libraries that only some formats need."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from pcatool.errors import PcaError


def import_extra(module: str, extra: str, reason: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise PcaError(
            f'{reason}, which needs {module}.\nIn pcatool\'s folder, run: pip install ".[{extra}]"'
        ) from None
