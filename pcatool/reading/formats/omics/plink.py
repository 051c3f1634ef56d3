"""A PLINK 1 fileset: .bed with its .bim and .fam. Samples are rows, and variants features."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import numpy as np

from pcatool.data import two_bits
from pcatool.data.labels import TextLabels
from pcatool.data.store.column_major import ColumnMajorStore
from pcatool.data.store.column_runs import ColumnRuns
from pcatool.data.table import ALLELES, Columns
from pcatool.data.values import Array
from pcatool.errors import PcaError, Place, PlacedError, counted
from pcatool.options import require
from pcatool.reading import limits
from pcatool.reading.formats.typed import typed_part
from pcatool.reading.source import FEATURE, LABEL, Part, Request, Schema, Selection, Source
from pcatool.reading.streams import Stream

_LABELS = ("FID", "IID")
_MAGIC_BYTES, _BY_VARIANT = 3, b"\x01"
RUN_BYTES = 2 << 20
# The fields that are read, and where they stand in a file of at least so many. PLINK 2 also takes
# a .bim without centimorgans, and a header line that names the fields.
_FAM = {6: {"FID": 0, "IID": 1}}
_BIM = {
    6: {"CHROM": 0, "ID": 1, "POS": 3, "ALT": 4, "REF": 5},
    5: {"CHROM": 0, "ID": 1, "POS": 2, "ALT": 3, "REF": 4},
}
_UNKNOWN_ALLELES = ("0", ".")
_NOT_AUTOSOMES = {
    f"{prefix}{name}" for prefix in ("", "chr") for name in ("X", "Y", "XY", "MT", "M")
}
_DEFAULTS = {"missing": "mean", "scale_by": "binomial"}


def open_source(request: Request) -> Source:
    stream, job = request.stream, request.job
    if stream.peek(_MAGIC_BYTES)[2:3] != _BY_VARIANT:
        raise PcaError(
            f"{stream.name} is an old .bed, stored by sample.\n"
            "Write it again with `plink --bfile NAME --make-bed`."
        )
    families, samples = _fields(stream.beside(".fam"), request, _FAM)
    chromosomes, ids, places, firsts, seconds = _fields(stream.beside(".bim"), request, _BIM)
    limits.check_columns(stream.name, len(ids), job)
    file, line = stream.as_file(), -(-len(samples) // two_bits.CALLS_PER_BYTE)
    size, needed = os.fstat(file.fileno()).st_size, _MAGIC_BYTES + line * len(ids)
    if size != needed:
        raise PcaError(
            f"{stream.name} has {size:,} bytes, but the {counted(len(samples), 'sample')} of its "
            f".fam and the {counted(len(ids), 'variant')} of its .bim need {needed:,}.\n"
            "Use three files of one fileset; if one was cut short, fetch or write it again."
        )
    names, alleles = (
        _names(ids, chromosomes, places, firsts, seconds),
        list(map("/".join, zip(firsts, seconds, strict=True))),
    )
    is_swapped = np.zeros(len(ids), bool)
    if request.expected and ALLELES in request.expected.annotations:
        _follow(request.expected, names, alleles, is_swapped, request)
    elif others := sum(map(_NOT_AUTOSOMES.__contains__, chromosomes)):
        job.warn(
            f"{counted(others, 'variant')} on X, Y or MT may make a component of sex; "
            "`plink2 --autosome` leaves them out"
        )
    schema = Schema(
        [*_LABELS, *names],
        np.repeat([LABEL, FEATURE], [len(_LABELS), len(names)]),
        True,
        {"format": "plink"},
        defaults=_DEFAULTS,
        annotations={ALLELES: ["", "", *alleles]},
    )

    def runs(variants: Array) -> Iterator[Array]:
        """Read in the order of the file where the variants are in it, and else one by one."""
        for some in np.array_split(variants, -(-len(variants) * line // RUN_BYTES)):
            first, stop = int(some.min()), int(some.max()) + 1
            if stop - first <= 8 * len(some):
                packed = _read(file, first, stop, line)
                is_all = stop - first == len(some) and (np.diff(some) == 1).all()
                packed = packed if is_all else packed[some - first]
            else:
                packed = np.concatenate([_read(file, at, at + 1, line) for at in some.tolist()])
            packed[is_swapped[some]] = two_bits.other_allele(packed[is_swapped[some]])
            yield packed

    def whole(selection: Selection) -> ColumnMajorStore:
        require(
            max(selection.labels, default=0)
            < len(_LABELS)
            <= selection.features.min(initial=len(_LABELS)),
            "of a PLINK fileset, FID and IID are the labels and the variants the features",
        )
        labels = tuple(TextLabels.of_texts((families, samples)[at]) for at in selection.labels)
        stored = ColumnRuns(
            job, runs(selection.features - len(_LABELS)), len(samples), is_two_bit=True
        )
        return ColumnMajorStore(stored, labels)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        return whole(selection).map(
            lambda block: typed_part(block, selection, schema, request.options)
        )

    return Source(stream.name, schema, parts, whole=whole)


def _fields(path: str, request: Request, layouts: dict[int, dict[str, int]]) -> list[list[str]]:
    """The columns of a .bim or .fam that `layouts` name."""
    stream = Stream(path, request.job)
    stream.decode_from(request.options.encoding)
    text = b"".join(iter(partial(stream.read, 1 << 24), b"")).decode(errors="replace")
    stream.finish()
    lines = text.splitlines()
    start = next((at for at, line in enumerate(lines) if line.strip()[:1] not in "#"), len(lines))
    header = lines[start - 1].lstrip("#").split() if start else []
    width = len(lines[start].split()) if start < len(lines) else 0
    least = max((count for count in layouts if count <= width), default=max(layouts))
    places = layouts[least]
    if places.keys() - {"FID"} <= set(header):
        least, places = len(header), {n: header.index(n) if n in header else -1 for n in places}
    cells = " ".join(lines[start:]).split()
    if width < least or len(cells) != width * sum(map(bool, map(str.strip, lines[start:]))):
        rows = [line.split() for line in lines[start:]]
        short = (at for at, row in enumerate(rows) if 0 < len(row) < least)
        if (faulty := next(short, None if cells else 0)) is not None:
            raise PlacedError(
                Place(start + faulty + 1, file=path),
                f"the line should have {least} fields.\n"
                "Write the fileset again with `plink2 --make-bed`.",
            )
        cells, width = [cell for row in rows for cell in row[:least]], least
    return [
        cells[at::width] if at >= 0 else ["0"] * (len(cells) // width) for at in places.values()
    ]


def _names(ids: list[str], *details: list[str]) -> list[str]:
    """A variant whose id is absent or not its own is named by its place and alleles."""
    if len(distinct := set(ids)) == len(ids) and "." not in distinct:
        return ids
    repeats = Counter(ids)
    return [
        name
        if repeats[name] == 1 and name != "."
        else ":".join([chromosome, place, *sorted(alleles)])
        for name, chromosome, place, *alleles in zip(ids, *details, strict=True)
    ]


def _follow(
    fitted: Columns, names: list[str], alleles: list[str], is_swapped: Array, request: Request
) -> None:
    """Count the alleles that `fitted` counts. A variant with other ones gets another name."""
    known = dict(zip(fitted.features, fitted.annotations[ALLELES], strict=True))
    others = 0
    for index, (name, ours) in enumerate(zip(names, alleles, strict=True)):
        if (theirs := known.get(name, ours)) == ours or _agree(ours.split("/"), theirs.split("/")):
            continue
        if _agree(ours.split("/")[::-1], theirs.split("/")):
            is_swapped[index] = True
        else:
            names[index], others = f"{name} ({ours})", others + 1
    if is_swapped.any() or others:
        request.job.note(
            f"{request.stream.name}: {counted(int(is_swapped.sum()), 'variant')} with swapped "
            f"alleles turned; {others:,} with other alleles taken as absent"
        )


def _agree(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """PLINK does not know an allele that no sample has."""
    pairs = [
        (a, b) for a, b in zip(ours, theirs, strict=False) if not {a, b} & set(_UNKNOWN_ALLELES)
    ]
    return bool(pairs) and all(a.upper() == b.upper() for a, b in pairs)


def _read(file: IO[bytes], first: int, stop: int, line: int) -> Array:
    file.seek(_MAGIC_BYTES + first * line)
    return np.frombuffer(bytearray(file.read((stop - first) * line)), np.uint8).reshape(-1, line)
