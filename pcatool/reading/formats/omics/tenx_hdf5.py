"""Cell Ranger's .h5. Its matrix is stored by cell, so each stored column is a row as it stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pcatool.errors import PcaError, listed, quoted
from pcatool.reading.columns.selection import DROPPED
from pcatool.reading.formats.numpy.npy import table_shape
from pcatool.reading.formats.omics.hdf5 import Hdf5File, text_labels, texts
from pcatool.reading.formats.omics.tenx import cells_part, cells_schema
from pcatool.reading.formats.sparse import RowRun
from pcatool.reading.source import Part, Request, Selection, Source

# Each feature's id, symbol and kind, since Cell Ranger 3 and before it.
_FEATURES = ("features/id", "features/name", "features/feature_type")
_OLD_FEATURES = ("genes", "gene_names")


def open_source(request: Request) -> Source:
    file, options, job = Hdf5File(request.stream), request.options, request.job
    with file.errors():
        group = _matrix_group(file, options.layer)
        genes, cells = map(int, file.get("shape", group)[:3])
        shape = table_shape((cells, genes), file.get("data", group).dtype, file.name)
        matrix = file.compressed(group, shape, True, job)
        barcodes = file.get("barcodes", group)
        is_old = file.find("features", group) is None
        features = [file.get(path, group) for path in (_OLD_FEATURES if is_old else _FEATURES)]
        if barcodes.shape != (cells,) or any(names.shape != (genes,) for names in features):
            raise ValueError("its barcodes or features do not fit its matrix")
        ids, symbols, *kinds = (texts(names[...]) for names in features)
        genomes = file.find("features/genome", group)
        genomes = texts(genomes[...]) if genomes is not None and options.layer else []
    schema = cells_schema(file.name, ids, symbols, kinds[0] if kinds else (), job)
    if options.layer and options.layer != group.name[1:]:
        if options.layer not in genomes or len(genomes) != genes:
            raise _which_genome(file.name, options.layer, genomes or [group.name[1:]])
        schema.roles[1:][[genome != options.layer for genome in genomes]] = DROPPED

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        def convert(run: RowRun) -> Part:
            names = text_labels(barcodes[run.rows.start : run.rows.stop])
            return cells_part(run.read(), names, selection, schema, options)

        with file.errors():
            yield from job.map(convert, matrix.runs(span or range(cells)))

    return Source(file.name, schema, parts, range(cells))


def _matrix_group(file: Hdf5File, genome: str | None) -> Any:
    """Before Cell Ranger 3, each genome had a group of its own."""
    names = [name for name in file.root if file.find(f"{name}/barcodes") is not None]
    if genome not in names and len(names) != 1:
        raise _which_genome(file.name, genome, names)
    return file.get(names[names.index(genome) if genome in names else 0])


def _which_genome(name: str, asked: str | None, genomes: list[str]) -> PcaError:
    problem = f"no genome {quoted(asked)}" if asked else "a matrix for each of several genomes"
    known = listed([genome for genome in dict.fromkeys(genomes) if genome])
    return PcaError(f"{name} has {problem}.\nPick one with --layer: {known}.")
