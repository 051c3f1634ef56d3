"""What each line is. The same answers serve above the table, within it and below it."""

from __future__ import annotations

import re

import numpy as np

from pcatool.data.values import Array, gather
from pcatool.reading.columns.words import WORDS, says, words_of
from pcatool.reading.scan.numbers import DOUBTFUL, MISSING, TEXT
from pcatool.reading.text.parsed import Parsed

BLANK = 0
COMMENT = 1  # put out with #
# These have the table's width, and under the features:
ROW = 2  # numbers or missing marks, perhaps with a typo
BARE = 3  # nothing
NAMES = 4  # words
# These have another width:
DAMAGED = 5  # numbers where a row has them
STUB = 6  # too short to reach the features
PROSE = 7

HASHES = r"#+(?![A-Z][A-Z/0]+[!?])"  # those of a comment, and not of a spreadsheet's #DIV/0!
_MARKED = re.compile(
    r'[ \t"]*(?:'
    rf"{HASHES}|[!*@^©†‡§¹²³\x1a]|//|%[ %A-Za-z]"  # a comment or a footnote
    r"|[(\[]?\w[)\]] |\(.* .*\)\W*$"  # a numbered footnote, or an aside
    r"|\d [A-Z].*[a-z]\.\W*$"  # 1 Provisional figures.
    r"|[^\d,;|\t]*[^\W\d] ?(?::(?:\W|$)|：)"  # Source: ...
    r"|\W*(?:[-_=~`]{3}|-\|)[\W_]*$)"  # a rule
)
SENTENCE = re.compile(r"\S+ +\S+ +.*[a-z\d]{4}\.$|.*。")
_MANY_WORDS = re.compile(r"(?:\S+ +){6}\S")


class Lines:
    """`types` has each row's type. `numbers` and `words` count its cells under the features."""

    def __init__(self, parsed: Parsed, numeric: Array, has_comments: bool) -> None:
        self.parsed, self.numeric = parsed, numeric
        cells, width, filled = parsed.cells, parsed.width, parsed.filled_counts
        fits = np.zeros(cells.rows, bool)
        fits[parsed.rows] = True
        column = np.arange(len(parsed.flat_kinds)) - np.repeat(cells.bounds[:-1], parsed.widths)
        from_right = column + np.repeat(width - parsed.widths, parsed.widths)
        column[parsed.index] = np.tile(np.arange(width), len(parsed.rows))
        is_feature = np.append(numeric, False)
        under, under_right = (is_feature[c.clip(-1, width)] for c in (column, from_right))
        is_number, is_word = parsed.flat_kinds <= DOUBTFUL, parsed.flat_kinds == TEXT
        numbers, words = cells.per_row(is_number & under), cells.per_row(is_word & under)
        # Among words alone, "true" is a word too.
        is_truth = gather(parsed.trimmed.data, parsed.trimmed.ends - 1) | 32 == ord("e")
        is_worded = (words > 0) & (cells.per_row(is_number & under & is_truth) == numbers)
        self.numbers, self.words = numbers * ~is_worded, words + numbers * is_worded
        numbers, words = self.numbers, self.words
        marks = cells.per_row((parsed.flat_kinds == MISSING) & parsed.flat_filled & under)
        # A label with spaces pushes the numbers to the right.
        is_pushed = (parsed.widths > width) & (cells.per_row(is_word & under_right) == 0)
        is_pushed &= cells.per_row(is_number & under_right) > 0
        is_row = np.where(numbers > 0, (words < 2) | (words < numbers), (words == 0) & (marks > 0))
        is_row |= (filled == 0) | (not numeric.any()) & (filled > (width > 1))
        # Notes and names have whole numbers in them, such as years, but seldom 1.25.
        is_fraction = is_number & (np.trunc(parsed.flat_values) != parsed.flat_values)
        self.has_fractions: Array = cells.per_row(is_fraction & under) > 0
        is_damaged = is_pushed | (numbers + self.has_fractions > words)
        self.has_numbers: Array = np.where(fits, is_row, is_damaged)
        self.has_numbers &= parsed.number_counts > 0
        rules = {
            BLANK: ~fits & (filled == 0),
            COMMENT: parsed.is_hashed & has_comments,
            ROW: fits & is_row,
            NAMES: fits & (words > 0),
            BARE: fits,
            DAMAGED: self.has_numbers,
            STUB: (parsed.widths < width) & (words == 0),
        }
        self.types: Array = np.select(list(rules.values()), list(rules), PROSE)
        is_slight = np.where(
            self.types == DAMAGED,
            (numbers < 2) | (words > 0),
            (self.types == ROW) & (numbers == 1) & (words > 0),
        )
        for row in np.flatnonzero(is_slight).tolist():
            if self.is_marked(row):
                self.types[row], self.has_numbers[row] = PROSE, False

    def is_marked(self, row: int) -> bool:
        return _MARKED.match(self.parsed.cells.text(row)) is not None

    def is_remark(self, row: int, has_sentences: bool = True) -> bool:
        """Whether a line that is neither blank nor a row reads like a title or a note.

        `has_sentences` says that the names of rows may be such, as a questionnaire's are.
        """
        kind, text = self.types[row], self.parsed.cells.text(row).strip(' \t,;|"')
        is_lone = self.parsed.filled_counts[row] == 1
        if kind == PROSE or (kind == NAMES and is_lone and self.parsed.width > 1):
            return True
        if kind == BARE and not is_lone:
            return text.split(self.parsed.delimiter)[0].rstrip('" ').endswith((":", "："))
        words = words_of(text)
        if self.is_marked(row) or not WORDS["remark"].isdisjoint(words[:1]):
            return True
        if kind != BARE:
            is_prose = SENTENCE.match(text) or _MANY_WORDS.match(text) or says(text, "issued")
            return bool(is_lone and is_prose)
        # A line of the table's width may be a row with a long name and no values.
        is_dated = any(map(str.isdigit, words))
        is_issued = not WORDS["issued"].isdisjoint(words if is_dated else words[:2])
        return is_issued or bool(not has_sentences and SENTENCE.match(text))

    def after_rows(self) -> int:
        """The row after the last that is data, sound or not, wherever it may stand."""
        rows = np.flatnonzero((self.types == ROW) | (self.types == DAMAGED))
        return int(rows[-1]) + 1 if len(rows) else 0

    def notes_start(self, is_apart: bool, has_sentences: bool) -> int | None:
        """Of lines that follow the last row: the first remark. Lines before it are data."""
        for row in np.flatnonzero(self.types > COMMENT).tolist():
            is_apart = self.types[row - 1] == BLANK if row else is_apart
            could_be_labels = self.types[row] != NAMES and self.parsed.filled_counts[row] > 1
            if self.is_remark(row, has_sentences) or (is_apart and not could_be_labels):
                return int(row)
        return None
