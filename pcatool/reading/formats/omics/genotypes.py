"""Genotypes as a table: samples are rows, and each variant is a feature that counts one allele."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from pcatool.data import two_bits
from pcatool.data.labels import TextLabels
from pcatool.data.store.column_major import ColumnMajorStore
from pcatool.data.store.column_runs import ColumnRuns
from pcatool.data.table import ALLELES
from pcatool.data.values import Array
from pcatool.errors import counted, listed
from pcatool.options import require
from pcatool.reading import limits
from pcatool.reading.columns.selection import DROPPED
from pcatool.reading.formats.omics.calls import Genotypes
from pcatool.reading.formats.omics.variants import matched, not_autosomes
from pcatool.reading.formats.typed import typed_part
from pcatool.reading.source import FEATURE, LABEL, Part, Request, Schema, Selection, Source
from pcatool.system.job import Job

RUN_BYTES = 2 << 20
_DEFAULTS = {"missing": "mean", "scale_by": "binomial"}


def genotype_source(genotypes: Genotypes, request: Request) -> Source:
    """The variants take the names, and count the alleles, of any that the request expects."""
    job, expected = request.job, request.expected
    variants, first, notes = genotypes.variants, len(genotypes.samples), []
    limits.check_columns(genotypes.name, len(variants.ids), job)
    if count := genotypes.multiallelic:
        notes.append(f"{counted(count, 'variant')} with more than two alleles left out")
    if expected and ALLELES in expected.annotations:
        names, is_swapped, note = matched(variants, expected)
        notes += filter(None, [note])
    else:
        names, is_swapped = variants.names(), np.zeros(len(variants.ids), bool)
    others = not_autosomes(variants.chromosomes)
    is_aside = np.fromiter(map(others.__contains__, variants.chromosomes), bool, len(names))
    schema = Schema(
        [*genotypes.samples, *names],
        np.concatenate([[LABEL] * first, np.where(is_aside, DROPPED, FEATURE)]),
        True,
        {"format": genotypes.format},
        defaults=_DEFAULTS,
        annotations={name: [""] * first + texts for name, texts in variants.annotations.items()},
        notes=[f"{genotypes.name}: {note}" for note in notes],
        set_aside=_set_aside(is_aside, others, first),
    )

    genotypes = genotypes._replace(is_swapped=is_swapped)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        present = stored([(genotypes, selection._replace(absent=None))], job)
        return present.map(lambda block: typed_part(block, selection, schema, request.options))

    return Source(genotypes.name, schema, parts, request=request, genotypes=genotypes)


def stored(inputs: Sequence[tuple[Genotypes, Selection]], job: Job) -> ColumnMajorStore:
    """The selected calls of one input above those of the next, still in two bits."""
    wanted = [_wanted(*pair) for pair in inputs]
    counts = [len(genotypes.samples["IID"]) for genotypes, _ in inputs]
    step = max(1, RUN_BYTES // two_bits.bytes_for(sum(counts)))

    def run(start: int) -> Array:
        own = zip(inputs, wanted, strict=True)
        parts = [_calls(genotypes, at[start : start + step]) for (genotypes, _), at in own]
        return two_bits.stacked(parts, counts)

    runs = ColumnRuns(job, map(run, range(0, len(wanted[0]), step)), sum(counts), is_two_bit=True)
    labels = ([list(own.samples.values())[at] for at in chosen.labels] for own, chosen in inputs)
    texts = (chain.from_iterable(parts) for parts in zip(*labels, strict=True))
    return ColumnMajorStore(runs, tuple(map(TextLabels.of_texts, texts)))


def _wanted(genotypes: Genotypes, selection: Selection) -> Array:
    """The positions of the selected variants, with -1 for one that is absent."""
    first = len(genotypes.samples)
    require(
        max(selection.labels, default=0) < first <= selection.features.min(initial=first),
        f"the variants of {genotypes.name} can only be features, "
        f"and {' and '.join(genotypes.samples)} only labels",
    )
    absent = np.array(selection.absent or (), np.intp)
    return np.insert(selection.features - first, absent - np.arange(len(absent)), -1)


def _calls(genotypes: Genotypes, wanted: Array) -> Array:
    shape = len(wanted), two_bits.bytes_for(len(genotypes.samples["IID"]))
    packed = np.full(shape, two_bits.ALL_MISSING, np.uint8)
    if (is_present := wanted >= 0).any():
        packed[is_present] = genotypes.read(wanted[is_present])
    if genotypes.is_swapped is not None:
        is_swapped = is_present & genotypes.is_swapped[wanted]
        packed[is_swapped] = two_bits.other_allele(packed[is_swapped])
    return packed


def _set_aside(is_aside: Array, chromosomes: set[str], labels: int) -> str:
    if not (count := int(is_aside.sum())):
        return "" if len(is_aside) else "there are no variants with two alleles"
    return (
        f"{counted(count, 'variant')} on {listed(sorted(chromosomes))} left out, as only autosomes "
        f"are analysed; -c picks variants on any chromosome, and -c {labels + 1}- picks them all"
    )
