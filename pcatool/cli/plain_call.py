"""Splitting a well-formed call by getopt, as importing Typer takes a third of a small run.

Whatever else is typed goes to Typer: help, completion, and every call that needs an explanation.
"""

from __future__ import annotations

import getopt
from collections.abc import Sequence
from typing import Any

from pcatool.cli.command import Command


def split_call(
    command: Command, words: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The options and the arguments in `words`, or None if this is no plain call."""
    known = {
        spelling: (declared, "/" + spelling not in declared.spellings)
        for declared in command.options
        for spelling in declared.spellings.replace("/", " ").split()
    }
    letters = "".join(s[1] + ":" * bool(o.metavar) for s, (o, _) in known.items() if s[1] != "-")
    names = [s[2:] + "=" * bool(o.metavar) for s, (o, _) in known.items() if s[1] == "-"]
    try:
        pairs, paths = getopt.gnu_getopt(list(words), letters, names)
    except getopt.GetoptError:
        return None
    # getopt also takes abbreviations, and under POSIXLY_CORRECT later options for paths.
    if any(word.startswith("--") and word.partition("=")[0] not in known for word in words):
        return None
    if any(path.startswith("-") and path != "-" for path in paths):
        return None
    typed: dict[str, Any] = {}
    for spelling, text in pairs:
        declared, is_on = known[spelling]
        if declared.is_collected:
            typed.setdefault(declared.name, []).append(text)
        else:
            typed[declared.name] = text if declared.metavar else is_on
    *single, many = command.arguments
    if len(paths) < len(single):
        return None
    return typed, {**dict(zip(single, paths, strict=False)), many: paths[len(single) :]}
