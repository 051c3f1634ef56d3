"""Genotype files of the same samples and other variants, such as one for each chromosome, as one.

Tests: tests/reading/formats/test_vcf.py.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np

from pcatool.data import two_bits
from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.errors import PcaError, counted, listed
from pcatool.reading.columns.selection import DROPPED
from pcatool.reading.formats.omics.calls import Genotypes, Reader
from pcatool.reading.formats.omics.genotypes import genotype_source
from pcatool.reading.formats.omics.variants import NO_ID, Variants, matched, places
from pcatool.reading.source import FEATURE, Source


def side_by_side(sources: Sequence[Source], expected: Columns | None) -> dict[int, Source]:
    """The inputs that are left to stack, each under the position of its first file.

    The first of them follows the columns that are `expected`, as its first file did.
    """
    files = {at: source.genotypes for at, source in enumerate(sources) if source.genotypes}
    tables = {first: _joined(group) for first, group in _groups(files).items()}
    _check_stackable(list(tables.values()))
    inputs = {at: source for at, source in enumerate(sources) if at in tables or at not in files}
    for at, table in tables.items():
        if table.files[1:]:
            inputs[at] = following(inputs[at]._replace(genotypes=table), None if at else expected)
    if not expected and len(tables) > 1:
        inputs[0] = _with_shared_variants(inputs[0], list(tables.values()))
    return inputs


def _with_shared_variants(lead: Source, tables: Sequence[Genotypes]) -> Source:
    """Means in the place of a variant that one file lacks would set that file's samples apart."""
    first, *others = tables
    names, roles = lead.schema.names[len(first.samples) :], lead.schema.roles.copy()
    columns = Columns(names, range(len(names)), annotations=first.variants.annotations)
    shared = set(names).intersection(*(matched(other.variants, columns).names for other in others))
    is_lacking = (roles == FEATURE) & [name not in shared for name in lead.schema.names]
    if not is_lacking.any() or not shared or not lead.request:
        return lead
    lead.request.job.warn(
        f"{is_lacking.sum():,} of the {counted(int((roles == FEATURE).sum()), 'variant')} of "
        f"{first.name} left out, as not every file has a match for them"
    )
    roles[is_lacking] = DROPPED
    return lead._replace(schema=lead.schema._replace(roles=roles))


def following(source: Source, expected: Columns | None) -> Source:
    """An input that is open already, with its variants matched to those that are `expected`."""
    if not (source.genotypes and source.request):
        return source
    return genotype_source(source.genotypes, source.request._replace(expected=expected))


def _groups(files: Mapping[int, Genotypes]) -> dict[int, list[Genotypes]]:
    groups: dict[int, list[Genotypes]] = {}
    held: dict[int, set[str]] = {}
    for index, file in files.items():
        own = _identities(file.variants)
        for first, group in groups.items():
            # A file that repeats most of the variants has other samples, whatever their names.
            if _has_same_samples(group[0], file) and 2 * len(own & held[first]) <= len(own):
                _check_apart(group, file, own & held[first])
                group.append(file)
                held[first] |= own
                break
        else:
            groups[index], held[index] = [file], own
    return groups


def _identities(variants: Variants) -> set[str]:
    return set(map(" ".join, zip(*variants, strict=True)))


def _has_same_samples(first: Genotypes, other: Genotypes) -> bool:
    ours, theirs = first.samples["IID"], other.samples["IID"]
    if len(ours) != len(theirs):
        return False
    return ours == theirs or (len(set(ours)) == len(ours) and set(ours) == set(theirs))


def _check_apart(group: Sequence[Genotypes], file: Genotypes, repeated: set[str]) -> None:
    if repeated:
        earlier = next(other for other in group if repeated & _identities(other.variants))
        raise PcaError(
            f"{earlier.name} and {file.name} have the same samples, and both have "
            f"{listed(sorted(repeated), 2)}.\nGive each variant in one file only; "
            "`bcftools concat --allow-overlaps --remove-duplicates` joins files that overlap."
        )


def _check_stackable(tables: Sequence[Genotypes]) -> None:
    def keys(variants: Variants) -> set[str]:
        return {*variants.ids, *places(variants.chromosomes, variants.positions)} - {"", NO_ID}

    first, *others = tables
    known = keys(first.variants) if others else set()
    for other in others:
        if known.isdisjoint(keys(other.variants)):
            ours, theirs = first.samples["IID"], other.samples["IID"]
            odd = sorted(set(ours) ^ set(theirs))
            difference = f"only one of them has {listed(odd, 3)}" if odd else "some names repeat"
            raise PcaError(
                f"{other.files[0]} lists other samples than {first.files[0]}, and other variants "
                f"too: {counted(len(theirs), 'sample')} against {len(ours):,}, and {difference}.\n"
                "Files are joined side by side only if they have the same samples; "
                "`bcftools view --samples-file` or `plink2 --keep` picks those."
            )


def _joined(group: Sequence[Genotypes]) -> Genotypes:
    first = group[0]
    if not group[1:]:
        return first
    texts = zip(*(file.variants for file in group), strict=True)
    starts = np.cumsum([0, *(len(file.variants.ids) for file in group)])
    readers = [_in_order_of(first, file) for file in group]

    def read(variants: Array) -> Array:
        owners = np.searchsorted(starts, variants, "right") - 1
        packed = np.empty((len(variants), two_bits.bytes_for(len(first.samples["IID"]))), np.uint8)
        for at in set(owners.tolist()):
            packed[owners == at] = readers[at](variants[owners == at] - starts[at])
        return packed

    return first._replace(
        files=[name for file in group for name in file.files],
        variants=Variants(*(list(chain.from_iterable(lists)) for lists in texts)),
        read=read,
        multiallelic=sum(file.multiallelic for file in group),
    )


def _in_order_of(first: Genotypes, file: Genotypes) -> Reader:
    if file.samples["IID"] == first.samples["IID"]:
        return file.read
    position = {name: at for at, name in enumerate(file.samples["IID"])}
    order = np.array([position[name] for name in first.samples["IID"]])
    pick = partial(two_bits.of_samples, samples=order)
    return lambda variants: pick(file.read(variants))
