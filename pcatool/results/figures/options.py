"""The options that say how figures are drawn."""

from __future__ import annotations

from dataclasses import dataclass

from pcatool.options import Options, option


@dataclass(frozen=True)
class Drawing(Options):
    color: str | None = option(
        "--color", "COLUMN", "Colour the points of figures by this label or feature."
    )
