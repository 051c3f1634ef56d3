"""A 10x Genomics folder. Its matrix has a column a cell, which becomes a row here."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.values import pick_columns
from pcatool.errors import PcaError, PlacedError, UsageError
from pcatool.reading.formats.mtx import MatrixFile
from pcatool.reading.options import Reading
from pcatool.reading.scan.lines import check_text, chunks
from pcatool.reading.source import FEATURE, LABEL, Part, Request, Schema, Selection, Source
from pcatool.reading.streams import Stream
from pcatool.reading.typed import number_labels, typed_part
from pcatool.system.job import Job


def open_folder(folder: str, options: Reading, job: Job) -> Source:
    matrix = Stream(_member(folder, "matrix.mtx"), job)
    file = MatrixFile(matrix, options, job, turned=True)
    cells, genes = file.shape
    barcodes = [row[0] for row in _rows(_member(folder, "barcodes.tsv"), cells, options, job)]
    features = _rows(_member(folder, "features.tsv", "genes.tsv"), genes, options, job)
    # Symbols are what people know, but only the ids are unique.
    symbols = Counter(row[:2][-1] for row in features)
    names = [(row[:2][-1] if symbols[row[:2][-1]] == 1 else row[0]).decode() for row in features]
    roles = np.append(LABEL, np.full(genes, FEATURE))
    schema = Schema(["barcode", *names], roles, True, {"format": "10x", "header": True})

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        if 0 in selection.features:
            raise UsageError("the barcodes are text, and cannot be a feature")
        start = 0
        for values in file.matrices():
            stop = start + values.shape[0]
            labels = tuple(
                number_labels(values[:, [column - 1]])
                if column
                else TextLabels.of_cells(barcodes[start:stop])
                for column in selection.labels
            )
            block = Block(pick_columns(values, selection.features - 1), labels)
            yield typed_part(block, selection, schema, options)
            start = stop

    return Source(folder, schema, parts, request=Request(matrix, options, job))


def _member(folder: str, *endings: str) -> str:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    found = [name for name in names if name.removesuffix(".gz").endswith(endings)]
    if len({name.removesuffix(".gz") for name in found}) != 1:
        raise PcaError(
            f"{folder} is not a 10x folder: that has one {endings[0]}, gzipped or not.\n"
            "To read the tables in a folder, name them: folder/*.csv"
        )
    return os.path.join(folder, found[0])


def _rows(path: str, count: int, options: Reading, job: Job) -> list[list[bytes]]:
    stream = Stream(path, job)
    stream.decode_from(options.encoding)
    try:
        raw = b"".join(chunk.raw for chunk in chunks(stream, None))
        check_text(raw)
    except PlacedError as error:
        raise error.within(path, 0) from None
    rows = [line.split(b"\t") for line in raw.splitlines() if line]
    if len(rows) != count:
        raise PcaError(f"{path} has {len(rows):,} names, but the matrix needs {count:,}.")
    return rows
