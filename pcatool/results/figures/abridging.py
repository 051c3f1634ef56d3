"""Long names made short, without making different ones read the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from pcatool.errors import printable

_START, _CONTEXT, _LEAST_WIDTH = 7, 4, 12


def abridged(names: Sequence[str], width: int) -> list[str]:
    """About `width` characters of each: both its ends, or the place where it differs."""
    names = [printable(" ".join(name.split())) for name in names]
    alike = defaultdict(set)
    for name in names:
        alike[_ends(name, width)].add(name)
    short = {}
    for text, group in alike.items():
        members = sorted(group)
        shared = _shared_letters(members[0], members[-1]) - _CONTEXT
        if len(members) == 1:
            short[members[0]] = text
        elif shared <= 0:
            short |= {name: name for name in members}
        else:
            rests = abridged([name[shared:] for name in members], max(width - _START, _LEAST_WIDTH))
            start = text[: min(_START, shared)]
            short |= {name: f"{start}…{rest}" for name, rest in zip(members, rests, strict=True)}
    return [short[name] for name in names]


def _shared_letters(first: str, last: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return next(differences, len(first))


def _ends(name: str, width: int) -> str:
    if len(name) <= width:
        return name
    return f"{name[: width // 2]}…{name[-((width - 1) // 2) :]}"
