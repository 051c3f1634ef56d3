"""Long names made short, without making different ones read the same."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from pcatool.errors import printable

_START, _CONTEXT, _LEAST_WIDTH = 7, 5, 14


def abridged(names: Sequence[str], width: int) -> list[str]:
    """About `width` characters of each: both its ends, or the place where it differs."""
    names = [printable(" ".join(name.split())) for name in names]
    alike = defaultdict(set)
    for name in names:
        alike[_ends(name, width)].add(name)
    short: dict[str, str] = {}
    for text, group in alike.items():
        members = sorted(group)
        short |= zip(members, _apart(members, width) if members[1:] else [text], strict=True)
    return [short[name] for name in names]


def _apart(names: list[str], width: int) -> list[str]:
    """The start that they share, and the words in which they differ."""
    start = _shared_words(names)
    end = _shared_words([name[start:][::-1] for name in names])
    if not start:
        return names
    rests = [name[start : len(name) - end] for name in names]
    opening = names[0][:start] if start <= _START else f"{names[0][:_START]}…"
    rests = abridged(rests, max(width - _START, _LEAST_WIDTH))
    short = [f"{opening}{rest}{'…' if end else ''}" for rest in rests]
    return short if len({*short}) == len(names) else names


def _shared_words(names: list[str]) -> int:
    """The length of the start that all have, without the word in which they part."""
    differences = (
        at for at, letters in enumerate(zip(*names, strict=False)) if len({*letters}) > 1
    )
    shared = next(differences, min(map(len, names)) - 1)
    word = re.search(rf"[^\W_]{{0,{_CONTEXT}}}$", names[0][: max(shared, 0)])
    return word.start() if word else 0


def _ends(name: str, width: int) -> str:
    if len(name) <= width:
        return name
    return f"{name[: width // 2]}…{name[-((width - 1) // 2) :]}"
