"""One refusal for all the cells that are no numbers, with the options that get past them."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from pcatool.errors import PlacedError, listed, printable, quoted
from pcatool.reading.columns.words import is_stray_mark
from pcatool.reading.scan.numbers import DOUBTFUL, NUMBER, PERCENT
from pcatool.reading.text.findings import Stray

# A column with more different texts than this is no measurement with marks for missing.
_MOST_WORDS, _MOST_MARKS = 2, 8
_LONGEST_MARK = 40


def refusal(strays: Sequence[Stray]) -> PlacedError:
    first = strays[0]
    if first.remedy:
        return PlacedError(first.place, f"{first.problem}.\n{first.remedy}.")
    strays = [stray for stray in strays if not stray.remedy]
    by_column: dict[int, dict[str, None]] = {}
    for stray in strays:
        by_column.setdefault(stray.column, {})[stray.text] = None
    labels = sorted(column for column, texts in by_column.items() if _are_labels(list(texts)))
    marks = dict.fromkeys(stray.text for stray in strays if stray.column not in labels)
    options = [printable(f"--na={shlex.quote(mark)}") for mark in marks]
    options += ["--missing mean"] if marks else []
    options += [f"-l {','.join(str(column + 1) for column in labels)}"] if labels else []
    lines = [f"{first.problem}."]
    others = [text for text in dict.fromkeys(s.text for s in strays) if text != first.text]
    columns = list({stray.column: stray.place.column for stray in strays}.values())
    if others or columns[1:]:
        more = f" and {len(columns) - 8:,} more" if columns[8:] else ""
        texts = listed([first.text, *others], 12)
        lines.append(
            f"The cells seen so far have {texts} in column {', '.join(columns[:8])}{more}."
        )
    if first.column in labels or labels:
        lines.append(f"Correct the cells, or get past them all with: {' '.join(options)}")
        if _share_words([set(by_column[column]) for column in labels]):
            lines.append("If the words are a scale, list them from low to high with --answers.")
    else:
        lines.append(
            f"Correct {'them' if len(lines) > 1 else quoted(first.text)}, carry the column as a "
            f"label with -l {first.column + 1}, or read as missing with: {' '.join(options)}"
        )
    return PlacedError(first.place, "\n".join(lines))


def misread(text: str, kind: int, decimal: str | None) -> tuple[str, str] | None:
    """The problem and the remedy, for a number that is not written as its column's are."""
    if kind in (NUMBER, PERCENT):
        way = "with" if kind == NUMBER else "without"
        return (
            f"{quoted(text)} is in a column whose numbers are written {way} %",
            "Write them all one way: in every row, in every file, and as in a model's fit",
        )
    if kind == DOUBTFUL and ("," in text or (decimal == "," and "." in text)):
        why = f"does not fit the file's decimal mark '{decimal}'" if decimal else "is ambiguous"
        return (
            f"{quoted(text)} {why}",
            "Give the mark with --decimal . or --decimal , or carry the column as a label with -l",
        )
    return None


def _share_words(columns: Sequence[set[str]]) -> bool:
    return len(columns) > 1 and len(columns[0] & columns[1]) > 1


def _are_labels(texts: list[str]) -> bool:
    words = [text for text in texts if not is_stray_mark(text)]
    is_too_long = max(map(len, texts)) > _LONGEST_MARK
    return len(words) > _MOST_WORDS or len(texts) > _MOST_MARKS or is_too_long
