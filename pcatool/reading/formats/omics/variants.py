"""What a file says of its variants: their names, their chromosomes, and their match in a model.

Tests: tests/reading/formats/test_variants.py.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
_MOST_IN_A_PLACE = 50  # a key that more variants share identifies none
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
        names = list(self.ids)
        # The alleles are sorted, unless an insertion and a deletion would then share a name.
        for arranged in (sorted, reversed):
            repeats = Counter(names)
            if len(repeats) == len(names) and NO_ID not in repeats:
                break
            names = [
                name
                if repeats[name] == 1 and name != NO_ID
                else ":".join([chromosome, position, *arranged(alleles.split("/"))])
                for name, chromosome, position, alleles in zip(names, *self[1:], strict=True)
            ]
        return names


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
    names, known = variants.names(), model.annotations
    if names == list(model.features) and variants.alleles == list(known[ALLELES]):
        return Match(names, np.zeros(len(names), bool), "")
    pairs = _Pairs(variants.alleles, known[ALLELES])
    by_id = pairs.add(model.features, variants.ids)
    if POSITION in known and by_id < len(model.features):
        theirs = list(places(known[CHROMOSOME], known[POSITION]))
        pairs.add(theirs, places(variants.chromosomes, variants.positions))
    # Models of format 2 know a place only as the name of a variant that has no id.
    by_place = pairs.add(model.features, names) - by_id
    found, agreements = np.array(pairs.found), np.array(pairs.agreements)
    flipped = int(np.isin(agreements, (_OTHER_STRAND, _OTHER_STRAND_SWAPPED)).sum())
    is_ambiguous = np.zeros(len(found), bool)
    if flipped:
        is_ambiguous = (found >= 0) & [pair.upper() in _AMBIGUOUS for pair in known[ALLELES]]
    kept = np.flatnonzero((found >= 0) & ~is_ambiguous)
    is_swapped = np.zeros(len(names), bool)
    is_swapped[found[kept]] = agreements[kept] % 2
    lacking, unlike = {model.features[i] for i in np.flatnonzero(found < 0).tolist()}, 0
    taken = set(model.features)
    for at in np.setdiff1d(np.arange(len(names)), found[kept], assume_unique=True).tolist():
        if names[at] in taken:
            unlike += names[at] in lacking
            names[at] += f" ({variants.alleles[at]})"
    for i, at in zip(kept.tolist(), found[kept].tolist(), strict=True):
        names[at] = model.features[i]
    counts = {
        "matched by place and alleles": by_place,
        "with swapped alleles turned": (agreements[kept] == _SWAPPED).sum(),
        "on the other strand turned": flipped,
        "of A/T or C/G, whose strand cannot be told, taken as absent": is_ambiguous.sum(),
        "with other alleles taken as absent": unlike,
    }
    note = "; ".join(f"{counted(int(n), 'variant')} {what}" for what, n in counts.items() if n)
    return Match(names, is_swapped, note)


class _Pairs:
    """For each of a model's variants, the position of a file's, or -1, and how they agree."""

    def __init__(self, alleles: Sequence[str], of_model: Sequence[str]) -> None:
        self._alleles, self._of_model, self._taken = alleles, of_model, set[int]()
        self.found, self.agreements = [-1] * len(of_model), [_UNLIKE] * len(of_model)

    def add(self, of_model: Sequence[str], keys: Iterable[str]) -> int:
        """Pair those that are free and have one key, the best first. Returns the pairs so far."""
        free = defaultdict[str, list[int]](list)
        for i, key in enumerate(of_model):
            if key and self.found[i] < 0:
                free[key].append(i)
        candidates: list[list[tuple[int, int]]] = [[] for _ in range(_UNLIKE + 1)]
        for at, key in enumerate(keys if free else ()):
            for i in free.get(key, ())[:_MOST_IN_A_PLACE]:
                candidates[_agreement(self._alleles[at], self._of_model[i])].append((i, at))
        for agreement in range(_UNLIKE):
            for i, at in candidates[agreement]:
                if self.found[i] < 0 and at not in self._taken:
                    self.found[i], self.agreements[i] = at, agreement
                    self._taken.add(at)
        return len(self._taken)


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
