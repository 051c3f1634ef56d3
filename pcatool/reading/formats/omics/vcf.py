"""VCF: the GT of each sample, as the count of the ALT allele, for variants with two alleles.

The calls are packed in two bits as they are read, and kept in a temporary file like a .bed.

Tests: tests/reading/formats/test_vcf.py.
"""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from pcatool.data import two_bits
from pcatool.data.values import Array, gather
from pcatool.errors import PcaError, Place, PlacedError, counted, quoted
from pcatool.reading import limits
from pcatool.reading.formats.omics.calls import Genotypes, read_calls
from pcatool.reading.formats.omics.genotypes import genotype_source
from pcatool.reading.formats.omics.variants import Variants
from pcatool.reading.source import Request, Source
from pcatool.reading.streams import Stream
from pcatool.system.job import temporary_folder_errors

PIECE_BYTES = 1 << 20
_FIXED = 9  # the fields before the first sample's
_CHROM, _POS, _ID, _REF, _ALT, _FORMAT = 0, 1, 2, 3, 4, 8
_CALL = re.compile(rb"[/|]?([01.])(?:[/|]([01.]))?")
_TAB, _COLON = ord("\t"), ord(":")
_HASH_BITS, _GOLDEN_RATIO = 12, np.uint32(0x9E3779B1)
_BGZF_START = re.compile(rb"(?s)\x1f\x8b\x08\x04.{8}BC")
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_AGAIN = "If the file was cut short, fetch or write it again."


class _Piece(NamedTuple):
    lines: int
    variants: Variants
    packed: Array
    multiallelic: int


def open_source(request: Request) -> Source:
    stream, job = request.stream, request.job
    _check_ending(stream)
    pieces = _whole_lines(stream)
    samples, lines, rest = _header(pieces, stream.name)
    # Many small files, such as one for each scaffold, need no descriptor each.
    calls = job.enter_context(SpooledTemporaryFile(PIECE_BYTES))  # noqa: SIM115
    variants, multiallelic = Variants([], [], [], []), 0
    try:
        for piece in job.map(partial(_parse, samples), _after(rest, pieces)):
            for texts, more in zip(variants, piece.variants, strict=True):
                texts += more
            with temporary_folder_errors():
                calls.write(piece.packed.tobytes())
            lines, multiallelic = lines + piece.lines, multiallelic + piece.multiallelic
            _check_size(len(variants.ids), request)
    except PlacedError as error:
        raise error.within(stream.name, lines) from None
    stream.finish()
    read = partial(read_calls, calls, 0, len(samples))
    genotypes = Genotypes([stream.name], "vcf", {"IID": samples}, variants, read, multiallelic)
    return genotype_source(genotypes, request)


def _check_size(count: int, request: Request) -> None:
    try:
        limits.check_columns(request.stream.name, count, request.job)
    except PcaError as error:
        raise PcaError(
            f"{error}\nReading stopped there. `plink2 --vcf FILE --maf 0.05 --make-bed` keeps only "
            "the common variants."
        ) from None


def _check_ending(stream: Stream) -> None:
    """bgzip's blocks are whole archives that may end with a line, so only its last shows a cut."""
    if stream.compression != "gzip" or not stream.size or not os.path.isfile(stream.name):
        return
    with open(stream.name, "rb") as file:
        start = file.read(len(_BGZF_END))
        file.seek(max(stream.size - len(_BGZF_END), 0))
        if _BGZF_START.match(start) and file.read() != _BGZF_END:
            raise PcaError(
                f"{stream.name} is cut short: it lacks the block with which bgzip ends a file.\n"
                "Fetch or write it again. If you know it to be whole, unpack it with gunzip."
            )


def _whole_lines(stream: Stream) -> Iterator[bytes]:
    while piece := stream.read_lines(PIECE_BYTES):
        while not piece.endswith(b"\n") and (more := stream.read_lines(len(piece))):
            piece += more
            if not piece.endswith(b"\n"):
                limits.check_limit(stream.name, len(piece), limits.LINE_BYTES, "bytes in a line")
        yield piece.replace(b"\r\n", b"\n") if b"\r" in piece else piece


def _after(first: bytes, pieces: Iterator[bytes]) -> Iterator[bytes]:
    yield first
    yield from pieces


def _header(pieces: Iterator[bytes], name: str) -> tuple[list[str], int, bytes]:
    """The samples, the number of lines up to theirs, and what was read beyond it."""
    count = 0
    for piece in map(io.BytesIO, pieces):
        for line in piece:
            count += 1
            if line.startswith(b"##") or line.isspace():
                continue
            fields = line.decode(errors="replace").rstrip().split("\t")
            if fields[0] != "#CHROM":
                problem = (
                    "the line #CHROM, with tabs between its fields, must come before the variants."
                    "\nWrite the file again with its header."
                )
                raise PlacedError(Place(count, file=name), problem)
            if not fields[_FIXED:]:
                problem = "no samples are listed, so there is no GT.\nGive a VCF with genotypes."
                raise PlacedError(Place(count, file=name), problem)
            return fields[_FIXED:], count, piece.read()
    raise PlacedError(Place(count, file=name), f"the file ends before its line #CHROM.\n{_AGAIN}")


def _parse(samples: Sequence[str], piece: bytes) -> _Piece:
    rows, numbers, multiallelic, number = [], [], 0, 0
    for number, line in enumerate(io.BytesIO(piece), 1):
        fields = line.split(b"\t", _FIXED)
        if len(fields) <= _FIXED or b"," in fields[_ALT] or not line.endswith(b"\n"):
            if line.isspace():
                continue
            _check_whole(line, len(samples), number)
            if b"," in fields[_ALT]:
                multiallelic += 1
                continue
            fields[_FIXED] += b"\n"
        if fields[_FORMAT] != b"GT" and not fields[_FORMAT].startswith(b"GT:"):
            raise PlacedError(
                Place(number),
                f"FORMAT is {_shown(fields[_FORMAT])}, which has no GT at its start.\n"
                "Call genotypes first: `plink2 --vcf FILE dosage=DS --make-bed` does so from "
                "dosages, and `bcftools call` from likelihoods.",
            )
        rows.append(fields)
        numbers.append(number)
    if not rows:
        return _Piece(number, Variants([], [], [], []), np.empty(0, np.uint8), multiallelic)
    columns = list(zip(*rows, strict=True))
    codes = _usual_codes(columns[_FIXED], len(samples), set(columns[_FORMAT]) == {b"GT"})
    for row in np.flatnonzero(codes.max(axis=1) > two_bits.LAST_CODE).tolist():
        codes[row] = _any_codes(columns[_FIXED][row], samples, numbers[row])
    ids, chromosomes, positions, alts, refs = (
        b"\t".join(columns[at]).decode(errors="replace").split("\t")
        for at in (_ID, _CHROM, _POS, _ALT, _REF)
    )
    alleles = [sys.intern(f"{alt}/{ref}") for alt, ref in zip(alts, refs, strict=True)]
    variants = Variants(ids, list(map(sys.intern, chromosomes)), positions, alleles)
    return _Piece(number, variants, two_bits.packed(codes), multiallelic)


def _check_whole(line: bytes, samples: int, number: int) -> None:
    _check_count(line.rstrip().count(b"\t") + 1 - _FIXED, samples, number)
    # The first allele of a call that was cut would pass for a haploid call.
    if not line.endswith(b"\n") and re.search(rb"[/|]\S*\t.\Z", line[-200:]):
        raise PlacedError(Place(number), f"the file ends inside a call.\n{_AGAIN}")


def _check_count(calls: int, samples: int, number: int) -> None:
    if calls != samples:
        raise PlacedError(
            Place(number),
            f"the line has {counted(_FIXED + calls, 'field')}, where the header has "
            f"{_FIXED + samples:,}, with tabs between them.\n{_AGAIN}",
        )


def _code(call: bytes) -> int | None:
    """What a GT means. As in PLINK 2, a haploid call counts twice. Half a call is none."""
    if not (match := _CALL.fullmatch(call)):
        return None
    alleles = match[1] + (match[2] or match[1])
    return two_bits.MISSING if b"." in alleles else two_bits.CODES[alleles.count(b"1")]


def _any_codes(text: bytes, samples: Sequence[str], number: int) -> list[int | None]:
    """Of a line that `_usual_codes` could not read, and that is most likely at fault."""
    calls = [cell.partition(b":")[0] for cell in text.rstrip().split(b"\t")]
    _check_count(len(calls), len(samples), number)
    codes = list(map(cache(_code), calls))
    if None in codes:
        at = codes.index(None)
        raise PlacedError(
            Place(number, quoted(samples[at])),
            f"{_shown(calls[at])} is no call of one or two of the line's alleles, such as 0/1.\n"
            "Correct it, or write ./. for a missing call. For polyploids, give a table of dosages.",
        )
    return codes


def _usual_codes(texts: Sequence[bytes], samples: int, is_bare: bool) -> Array:
    """Lines x samples. A line with anything unusual in it has a number above every code.

    A call and the byte that ends it are one word of four bytes, which is looked up by its hash.
    """
    ends = np.cumsum([len(text) for text in texts])
    content = np.frombuffer(bytearray().join([*texts, bytes(4)]), np.uint8)
    content[ends - 1] = _TAB
    if is_bare and (np.diff(ends, prepend=0) == 4 * samples).all():
        words = content[:-4].view("<u4")
    else:
        words = _first_words(content, ends, samples)
    found = gather(_usual_calls(), _hash(words))
    found ^= words
    return np.asarray(np.minimum(found, 255).astype(np.uint8).reshape(-1, samples))


def _first_words(content: Array, ends: Array, samples: int) -> Array:
    """How each cell starts, with a tab after its GT. A line of the wrong length has no words."""
    starts = np.concatenate([[0], np.flatnonzero(content == _TAB)[:-1] + 1])
    words = np.ndarray(len(content) - 3, "<u4", content, strides=1)[starts]
    letters = words.view(np.uint8)
    np.putmask(letters, letters == _COLON, _TAB)
    words[letters[1::4] == _TAB] &= 0xFFFF
    counts = np.diff(np.searchsorted(starts, ends), prepend=0)
    if (is_whole := counts == samples).all():
        return np.asarray(words)
    lines = np.zeros((len(ends), samples), "<u4")
    lines[is_whole] = words[np.repeat(is_whole, counts)].reshape(-1, samples)
    return lines.ravel()


@cache
def _usual_calls() -> Array:
    """By its hash, each word XOR its code, so that only that word gives a code back."""
    calls = [*product(b"01.", b"/|", b"01."), *product(b"01.")]
    words = np.array([int.from_bytes([*call, _TAB], "little") for call in calls], np.uint32)
    # An entry of 0 gives a word back unchanged, which only the smallest words could pass by.
    table = np.zeros(1 << _HASH_BITS, np.uint32)
    table[_hash(np.arange(two_bits.LAST_CODE + 1, dtype=np.uint32))] = 255
    table[_hash(words)] = words ^ np.array([_code(bytes(call)) for call in calls], np.uint32)
    return table


def _hash(words: Array) -> Array:
    """Knuth's multiplicative hash."""
    hashes = words * _GOLDEN_RATIO
    hashes >>= 32 - _HASH_BITS
    return np.asarray(hashes)


def _shown(text: bytes) -> str:
    return quoted(text.decode(errors="replace"))
