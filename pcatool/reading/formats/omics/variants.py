"""What a file says of its variants: their names, their chromosomes, and their match in a model.

Tests: tests/reading/formats/test_variants.py.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pcatool.data.table import ALLELES, CHROMOSOME, POSITION, Columns
from pcatool.data.values import Array
from pcatool.errors import counted

NO_ID = "."
_UNKNOWN_ALLELES = {"0", "."}
# PLINK's numbers for the human chromosomes that are no autosomes.
_NUMBERS = {"X": "23", "Y": "24", "XY": "25", "PAR1": "25", "PAR2": "25", "MT": "26", "M": "26"}
_LAST_AUTOSOME, _LAST_NUMBER = 22, 26
_COMPLEMENTS = {"A": "T", "C": "G", "G": "C", "T": "A"}
_AMBIGUOUS = {"A/T", "T/A", "C/G", "G/C"}
# How two files' alleles can agree, the likeliest first. In the odd ones they are swapped.
_SAME, _SWAPPED, _OTHER_STRAND, _OTHER_STRAND_SWAPPED, _UNLIKE = range(5)


class Variants(NamedTuple):
    """A text for each variant."""

    ids: list[str]
    chromosomes: list[str]
    positions: list[str]
    alleles: list[str]  # such as A/G, with the counted one first

    @property
    def annotations(self) -> dict[str, list[str]]:
        return {CHROMOSOME: self.chromosomes, POSITION: self.positions, ALLELES: self.alleles}

    def names(self) -> list[str]:
        """A variant whose id is absent or not its own is named by its place and alleles."""
        if len(distinct := set(self.ids)) == len(self.ids) and NO_ID not in distinct:
            return list(self.ids)
        repeats = Counter(self.ids)
        return [
            name
            if repeats[name] == 1 and name != NO_ID
            else ":".join([chromosome, position, *sorted(alleles.split("/"))])
            for name, chromosome, position, alleles in zip(*self, strict=True)
        ]


def not_autosomes(chromosomes: Sequence[str]) -> set[str]:
    """X, Y, XY and MT; and 23 to 26, unless a higher number shows that the species has more."""
    bare = {name: _bare(name) for name in set(chromosomes)}
    numbers = {name: float(text) for name, text in bare.items() if text.isdecimal()}
    found = {name for name, text in bare.items() if text in _NUMBERS}
    if max(numbers.values(), default=0) <= _LAST_NUMBER:
        found |= {name for name, number in numbers.items() if number > _LAST_AUTOSOME}
    return found


def _bare(chromosome: str) -> str:
    return chromosome.upper().removeprefix("CHR").lstrip("0")


def places(chromosomes: Sequence[str], positions: Sequence[str]) -> Iterator[str]:
    """Spelt alike for chr1 and 1, or X and 23. Empty where the file gives 0 for unknown."""
    codes = {name: _NUMBERS.get(_bare(name), _bare(name)) for name in set(chromosomes)}
    for chromosome, position in zip(chromosomes, positions, strict=True):
        yield f"{codes[chromosome]}:{position}" if codes[chromosome] and position != "0" else ""


class Match(NamedTuple):
    names: list[str]  # the model's name for a variant that it has, and none of its names otherwise
    is_swapped: Array  # the model counts the other allele
    note: str


def matched(variants: Variants, model: Columns) -> Match:
    """Find the model's variants by id, or else by place. Either way the alleles must agree.

    A/T and C/G read alike on both strands, so they are given up once any variant is on the other.
    """
    names, alleles = variants.names(), model.annotations[ALLELES]
    found, agreements = np.full(len(alleles), -1), np.full(len(alleles), _UNLIKE)
    is_taken = [False] * len(names)

    def match_by(wanted: Sequence[str], offered: Iterator[str] | Sequence[str]) -> None:
        lacking = [i for i in np.flatnonzero(found < 0).tolist() if wanted[i]]
        keys, candidates = {wanted[i] for i in lacking}, defaultdict[str, list[int]](list)
        for at, key in enumerate(offered):
            if key in keys:
                candidates[key].append(at)
        for i in lacking:
            free = (at for at in candidates.get(wanted[i], ()) if not is_taken[at])
            rated = ((_agreement(variants.alleles[at], alleles[i]), at) for at in free)
            agreement, at = min(rated, default=(_UNLIKE, -1))
            if agreement != _UNLIKE:
                found[i], agreements[i], is_taken[at] = at, agreement, True

    match_by(model.features, names)
    if found.min(initial=0) < 0 and names != variants.ids:
        match_by(model.features, variants.ids)
    by_id = int((found >= 0).sum())
    if by_id < len(found) and POSITION in model.annotations:
        wanted = list(places(model.annotations[CHROMOSOME], model.annotations[POSITION]))
        match_by(wanted, places(variants.chromosomes, variants.positions))
    by_place = int((found >= 0).sum()) - by_id
    flipped = int(np.isin(agreements, (_OTHER_STRAND, _OTHER_STRAND_SWAPPED)).sum())
    is_ambiguous = np.zeros(len(found), bool)
    if flipped:
        is_ambiguous = (found >= 0) & [pair.upper() in _AMBIGUOUS for pair in alleles]
    kept = np.flatnonzero((found >= 0) & ~is_ambiguous)
    is_swapped = np.zeros(len(names), bool)
    is_swapped[found[kept]] = agreements[kept] % 2
    theirs = set(model.features)
    unlike = sum(name in theirs and not taken for name, taken in zip(names, is_taken, strict=True))
    names = [
        f"{name} ({pair})" if name in theirs else name
        for name, pair in zip(names, variants.alleles, strict=True)
    ]
    for i, at in zip(kept.tolist(), found[kept].tolist(), strict=True):
        names[at] = model.features[i]
    counts = {
        "matched by place and alleles": by_place,
        "with swapped alleles turned": int((agreements[kept] == _SWAPPED).sum()),
        "on the other strand turned": flipped,
        "with the alleles A/T or C/G, whose strand cannot be told, taken as absent": int(
            is_ambiguous.sum()
        ),
        "with other alleles taken as absent": unlike,
    }
    note = "; ".join(f"{counted(n, 'variant')} {what}" for what, n in counts.items() if n)
    return Match(names, is_swapped, note)


@lru_cache(maxsize=1024)
def _agreement(ours: str, theirs: str) -> int:
    """Files need not know an allele that no sample has."""
    own, other = ours.upper().split("/"), theirs.upper().split("/")
    ways = [own, own[::-1]]
    if _COMPLEMENTS.keys() | _UNKNOWN_ALLELES >= {*own, *other}:
        ways += [[_COMPLEMENTS.get(allele, allele) for allele in way] for way in ways]
    for agreement, way in enumerate(ways):
        pairs = [pair for pair in zip(way, other, strict=False) if not _UNKNOWN_ALLELES & {*pair}]
        if ours == theirs or (pairs and all(a == b for a, b in pairs)):
            return agreement
    return _UNLIKE
