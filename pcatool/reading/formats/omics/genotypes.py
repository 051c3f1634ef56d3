"""Genotypes as a table: samples are rows, and each variant is a feature that counts one allele."""

from __future__ import annotations

from collections.abc import Iterator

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

RUN_BYTES = 2 << 20
_DEFAULTS = {"missing": "mean", "scale_by": "binomial"}


def genotype_source(genotypes: Genotypes, request: Request) -> Source:
    """The variants take the names, and count the alleles, of any that the request expects."""
    job, expected = request.job, request.expected
    variants, samples = genotypes.variants, list(genotypes.samples.values())
    limits.check_columns(genotypes.name, len(variants.ids), job)
    first, rows, notes = len(samples), len(samples[0]), []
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

    def runs(wanted: Array) -> Iterator[Array]:
        """A variant at the position -1 is absent, so all its calls are missing."""
        line = two_bits.bytes_for(rows)
        step = max(1, RUN_BYTES // line)
        for some in (wanted[start : start + step] for start in range(0, len(wanted), step)):
            packed = np.full((len(some), line), two_bits.ALL_MISSING, np.uint8)
            if (is_present := some >= 0).any():
                packed[is_present] = genotypes.read(some[is_present])
                packed[is_swapped[some]] = two_bits.other_allele(packed[is_swapped[some]])
            yield packed

    def whole(selection: Selection) -> ColumnMajorStore:
        require(
            max(selection.labels, default=0) < first <= selection.features.min(initial=first),
            f"the variants of {genotypes.name} can only be features, "
            f"and {' and '.join(genotypes.samples)} only labels",
        )
        absent = np.array(selection.absent or (), np.intp)
        wanted = np.insert(selection.features - first, absent - np.arange(len(absent)), -1)
        labels = tuple(TextLabels.of_texts(samples[at]) for at in selection.labels)
        return ColumnMajorStore(ColumnRuns(job, runs(wanted), rows, is_two_bit=True), labels)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        present = whole(selection._replace(absent=None))
        return present.map(lambda block: typed_part(block, selection, schema, request.options))

    return Source(genotypes.name, schema, parts, request=request, whole=whole, genotypes=genotypes)


def _set_aside(is_aside: Array, chromosomes: set[str], labels: int) -> str:
    if not (count := int(is_aside.sum())):
        return "" if len(is_aside) else "there are no variants with two alleles"
    return (
        f"{counted(count, 'variant')} on {listed(sorted(chromosomes))} left out, as only autosomes "
        f"are analysed; -c picks variants on any chromosome, and -c {labels + 1}- picks them all"
    )
