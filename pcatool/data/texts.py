"""Ordering and numbering the texts that name levels, groups and files."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pcatool.data.values import Array

# Among more dots, as in part.0.10.parquet, a dot is no decimal point.
_NUMBER = re.compile(r"((?:^-)?(?:(?<![.\d])\d+\.\d+(?![.\d])|\d+))")


def naturally(text: str) -> tuple[list[str | float], str]:
    """A sort key: day2 before Day10, -2 before -1, and 0.25 before 0.5."""
    parts = _NUMBER.split(text.casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)], text


def coded_cells(cells: Sequence[bytes]) -> tuple[list[bytes], Array]:
    """The distinct cells, and each cell's place among them."""
    code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return list(code_of), np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
