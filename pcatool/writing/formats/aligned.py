"""A table for a terminal: in columns, and rounded. The first rows set the decimals."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from rich.cells import cell_len

from pcatool.data.block import Block
from pcatool.data.labels import Labels
from pcatool.data.values import Array
from pcatool.errors import printable
from pcatool.writing.formats.text import write_lines
from pcatool.writing.options import Style
from pcatool.writing.sheet import Encoding, Sheet

_WIDEST = 40  # a longer cell sticks out, where it would push every row off the screen
_SCIENTIFIC, _LARGEST_PLAIN = "z.3e", 1e12


class _Column:
    """Widens when later rows need it, since earlier ones are already on the screen."""

    def __init__(self, name: str, first: Labels | Array) -> None:
        self._name, self._width = printable(name), 0
        self._is_text = isinstance(first, Labels) and str in map(type, first.values())
        self._spelling = "" if isinstance(first, Labels) else _spelling_for(first)

    def shown(self, cells: Labels | Array, with_name: bool) -> list[str]:
        if isinstance(cells, Labels):
            texts = list(map(printable, cells.texts()))
        else:
            texts = list(map(self._spelt, cells.tolist()))
        texts = [self._name, *texts] if with_name else texts
        sizes = list(map(cell_len, texts))
        self._width = max([self._width, *(size for size in sizes if size <= _WIDEST)])
        pairs = zip(texts, (" " * (self._width - size) for size in sizes), strict=True)
        return [text + gap if self._is_text else gap + text for text, gap in pairs]

    def _spelt(self, number: float) -> str:
        if math.isnan(number):
            return ""
        return format(number, self._spelling if abs(number) < _LARGEST_PLAIN else _SCIENTIFIC)


def _spelling_for(numbers: Array) -> str:
    """Three decimals, unless a typical number would then show under 3 digits or over 6."""
    sizes = np.sort(abs(numbers[abs(numbers) > 0]))
    power = math.floor(math.log10(sizes[len(sizes) * 3 // 4])) if len(sizes) else 0
    return f"z.{max(2 - power, min(3, 5 - power), 0)}f" if -5 < power < 9 else _SCIENTIFIC


def encoding(sheet: Sheet, style: Style) -> Encoding:
    def encode(block: Block) -> list[Labels | Array]:
        columns: list[Labels | Array] = []
        for run in sheet.runs():
            columns += [block.labels[run]] if isinstance(run, int) else list(block.dense.T[run])
        return columns

    def lines(pieces: Iterator[Sequence[Labels | Array]]) -> Iterator[bytes]:
        columns: list[_Column] = []
        for piece in pieces:
            with_names = sheet.named and not columns
            columns = columns or list(map(_Column, sheet.header(), piece))
            shown = (c.shown(cells, with_names) for c, cells in zip(columns, piece, strict=True))
            rows = zip(*shown, strict=True)
            yield "".join("  ".join(row).rstrip() + "\n" for row in rows).encode()

    def write(file: IO[bytes], pieces: Iterator[Sequence[Labels | Array]]) -> None:
        write_lines(file, b"", lines(pieces), style)

    return Encoding(encode, write)
