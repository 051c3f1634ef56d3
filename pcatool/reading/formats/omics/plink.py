"""A PLINK 1 fileset: .bed with its .bim and .fam. Samples are rows, and variants features."""

from __future__ import annotations

import os
import sys
from functools import partial

from pcatool.data import two_bits
from pcatool.data.values import Array
from pcatool.errors import PcaError, Place, PlacedError, counted
from pcatool.reading.formats.omics.calls import Genotypes, read_calls
from pcatool.reading.formats.omics.genotypes import genotype_source
from pcatool.reading.formats.omics.variants import Variants
from pcatool.reading.source import Request, Source
from pcatool.reading.streams import Stream, changed_input

_MAGIC_BYTES, _BY_VARIANT = 3, b"\x01"
# The fields that are read, and where they stand in a file of at least so many. PLINK 2 also takes
# a .bim without centimorgans, and a header line that names the fields.
_FAM = {6: {"FID": 0, "IID": 1}}
_BIM = {
    6: {"CHROM": 0, "ID": 1, "POS": 3, "ALT": 4, "REF": 5},
    5: {"CHROM": 0, "ID": 1, "POS": 2, "ALT": 3, "REF": 4},
}


def open_source(request: Request) -> Source:
    stream = request.stream
    if stream.peek(_MAGIC_BYTES)[2:3] != _BY_VARIANT:
        raise PcaError(
            f"{stream.name} is an old .bed, stored by sample.\n"
            "Write it again with `plink --bfile NAME --make-bed`."
        )
    families, samples = _fields(stream.beside(".fam"), request, _FAM)
    chromosomes, ids, places, firsts, seconds = _fields(stream.beside(".bim"), request, _BIM)
    file, line = stream.as_file(), two_bits.bytes_for(len(samples))
    size, needed = os.fstat(file.fileno()).st_size, _MAGIC_BYTES + line * len(ids)
    if size != needed:
        raise PcaError(
            f"{stream.name} has {size:,} bytes, but the {counted(len(samples), 'sample')} of its "
            f".fam and the {counted(len(ids), 'variant')} of its .bim need {needed:,}.\n"
            "Use three files of one fileset; if one was cut short, fetch or write it again."
        )
    alleles = [sys.intern(f"{a}/{b}") for a, b in zip(firsts, seconds, strict=True)]
    variants = Variants(ids, list(map(sys.intern, chromosomes)), places, alleles)
    read = partial(read_calls, file, _MAGIC_BYTES, len(samples))
    if path := stream.own_path():
        # Any number of filesets can then wait to be joined, as none holds a descriptor.
        read = partial(_read_anew, path, os.fstat(file.fileno()).st_mtime_ns, len(samples))
        stream.finish()
    labels = {"FID": families, "IID": samples}
    genotypes = Genotypes([stream.name], "plink", labels, variants, read)
    return genotype_source(genotypes, request)


def _read_anew(path: str, last_change: int, samples: int, variants: Array) -> Array:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_mtime_ns != last_change:
            raise changed_input(path)
        return read_calls(file, _MAGIC_BYTES, samples, variants)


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
