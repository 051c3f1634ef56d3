"""PHYLIP's distances: a count, then each row's name with its lower triangle or its whole row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pcatool.errors import PcaError
from pcatool.reading.formats import text
from pcatool.reading.source import Request, Source

_BYTES_PER_WORD = 60


def open_source(request: Request) -> Source:
    """It is read as the square table that it stands for. Long rows may be wrapped."""
    stream = request.stream
    request.job.require_memory((stream.size or 0) // 8 * _BYTES_PER_WORD, f"reading {stream.name}")
    first, *words = b"".join(iter(partial(stream.read, 1 << 24), b"")).split() or [b""]
    count = int(first) if first.isdigit() and int(first) <= len(words) else 0
    shapes = (range(count), range(1, count + 1), [count] * count)
    lengths = next((shape for shape in shapes if count and count + sum(shape) == len(words)), None)
    if lengths is None:
        raise PcaError(
            f"{stream.name} starts like PHYLIP's distances, but its rows do not fit the count on "
            "its first line.\nWrite the names without spaces. If it is a plain table, give "
            "--input-format text."
        )
    names, rows, start = [], [], 0
    for length in lengths:
        names.append(b'"%s"' % words[start].replace(b'"', b'""'))
        rows.append(words[start + 1 : start + 1 + length])
        start += 1 + length
    stream.replace_with(_square_lines(names, rows))
    options = replace(request.options, delimiter="\t", header=True, encoding="utf-8")
    source = text.open_source(request._replace(options=options))
    source.schema.layout.update(format="phylip", delimiter=None)
    return source


def _square_lines(names: list[bytes], rows: list[list[bytes]]) -> Iterator[bytes]:
    yield b"\t".join([b'""', *names]) + b"\n"
    for at, (name, row) in enumerate(zip(names, rows, strict=True)):
        mirrored = [
            b"0" if other == at else rows[other][at] for other in range(len(row), len(rows))
        ]
        yield b"\t".join([name, *row, *mirrored]) + b"\n"
