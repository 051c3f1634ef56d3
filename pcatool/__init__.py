"""Fast, exact principal component analysis. The names below are the public API."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from pcatool.api import Reduction, fit, load
    from pcatool.errors import PcaError, PcaWarning
    from pcatool.estimator import PCA as PCA
    from pcatool.reading.options import Reading
    from pcatool.system.resources import Resources

__all__ = ["PcaError", "PcaWarning", "Reading", "Reduction", "Resources", "fit", "load"]
_HOMES = {
    "PCA": "estimator",  # not in __all__, as it needs an extra
    "PcaError": "errors",
    "PcaWarning": "errors",
    "Reading": "reading.options",
    "Resources": "system.resources",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line sets up its process before NumPy starts.
    if name not in (*__all__, *_HOMES):
        raise AttributeError(f"module 'pcatool' has no attribute {name!r}")
    return getattr(import_module(f"pcatool.{_HOMES.get(name, 'api')}"), name)
