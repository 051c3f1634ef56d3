"""10x Genomics: a matrix with a column a cell, which becomes a row here. This is its folder."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels, TextLabels
from pcatool.data.table import Columns
from pcatool.data.values import Values, pick_columns
from pcatool.errors import PcaError, PlacedError, UsageError, listed, quoted
from pcatool.reading.columns.selection import DROPPED
from pcatool.reading.formats.mtx import MatrixFile
from pcatool.reading.formats.typed import number_labels, typed_part
from pcatool.reading.options import Reading
from pcatool.reading.scan.lines import check_text, chunks
from pcatool.reading.source import FEATURE, LABEL, Part, Request, Schema, Selection, Source
from pcatool.reading.streams import Stream, folder_members
from pcatool.system.job import Job

_GENES = "Gene Expression"
_MATRIX = "matrix.mtx"


def cells_schema(
    name: str, ids: Sequence[str], symbols: Sequence[str], kinds: Sequence[str], job: Job
) -> Schema:
    """Antibodies, guides and peaks are on other scales than genes, so they are dropped."""
    # Symbols are what people know, but only the ids are unique.
    uses = Counter(symbols)
    names = [s if uses[s] == 1 else id_ for id_, s in zip(ids, symbols, strict=True)]
    roles = np.append(LABEL, np.full(len(names), FEATURE))
    others = Counter(kinds)
    if others.pop(_GENES, 0) and others:
        roles[1:][np.array(kinds) != _GENES] = DROPPED
        left = ", ".join(f"{count:,} of {quoted(kind)}" for kind, count in others.items())
        job.note(f"{name}: only gene expression is read; the features left out are {left}")
    known = {"gene_id": ids, "gene_name": symbols, "feature_type": kinds}
    return Schema(
        ["barcode", *names],
        roles,
        True,
        {"format": "10x", "header": True},
        annotations={name: ["", *texts] for name, texts in known.items() if any(texts)},
    )


def cells_part(
    values: Values, barcodes: Labels, selection: Selection, schema: Schema, options: Reading
) -> Part:
    if 0 in selection.features:
        raise UsageError("the barcodes are text, and cannot be a feature")
    labels = tuple(
        number_labels(values[:, [column - 1]]) if column else barcodes
        for column in selection.labels
    )
    block = Block(pick_columns(values, selection.features - 1), labels)
    return typed_part(block, selection, schema, options)


def open_folder(folder: str, options: Reading, job: Job, expected: Columns | None) -> Source:
    names = folder_members(folder)
    found = [name for name in names if name.removesuffix(".gz").endswith(_MATRIX)]
    if not found:
        raise PcaError(f"{folder} is not a 10x folder: that has a {_MATRIX}, gzipped or not.")
    if len({name.removesuffix(".gz") for name in found}) > 1:
        raise PcaError(
            f"{folder} holds more than one sample: {listed(found)}.\n"
            f"Name the matrices to read, with --input-format 10x."
        )
    request = Request(Stream(os.path.join(folder, found[0]), job), options, job, expected)
    return open_source(request)._replace(name=folder, request=request)


def open_source(request: Request) -> Source:
    """A matrix, with the names beside it that share its prefix, as GEO gives them."""
    stream, options, job = request.stream, request.options, request.job
    file = MatrixFile(stream, options, job, turned=True)
    cells, genes = file.shape
    barcodes = [row[0] for row in _rows(request, cells, "barcodes.tsv")]
    features = _rows(request, genes, "features.tsv", "genes.tsv")
    ids, symbols = [row[0] for row in features], [row[:2][-1] for row in features]
    kinds = ["".join(row[2:3]) for row in features]
    schema = cells_schema(stream.name, ids, symbols, kinds, job)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        start = 0
        for values in file.matrices():
            stop = start + values.shape[0]
            names = TextLabels.of_texts(barcodes[start:stop])
            yield cells_part(values, names, selection, schema, options)
            start = stop

    return Source(stream.name, schema, parts)


def _beside(matrix: str, endings: Sequence[str]) -> str:
    """The file with the matrix's own prefix, or else the only one of its kind."""
    folder, name = os.path.split(matrix)
    prefix = name.rpartition(_MATRIX)[0]
    members = {n.removesuffix(".gz"): n for n in reversed(folder_members(folder or "."))}
    found = [n for n in members if n.endswith(tuple(endings))]
    own = [prefix + ending for ending in endings if prefix + ending in members]
    is_one_sample = len(found) == 1 and sum(n.endswith(_MATRIX) for n in members) == 1
    if not own and not is_one_sample:
        raise PcaError(
            f"{matrix} has no {prefix}{endings[0]} beside it, gzipped or not.\n"
            "10x data is a matrix, its barcodes and its features, in one folder."
        )
    return os.path.join(folder, members[(own or found)[0]])


def _rows(request: Request, count: int, *endings: str) -> list[list[str]]:
    stream = Stream(path := _beside(request.stream.name, endings), request.job)
    stream.decode_from(request.options.encoding)
    try:
        raw = b"".join(chunk.raw for chunk in chunks(stream, None))
        check_text(raw)
    except PlacedError as error:
        raise error.within(path, 0) from None
    stream.finish()
    rows = [line.decode().split("\t") for line in raw.splitlines() if line]
    if len(rows) != count:
        raise PcaError(f"{path} has {len(rows):,} names, but the matrix needs {count:,}.")
    return rows
