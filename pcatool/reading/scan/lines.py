"""Cutting text into chunks of whole rows, with line ends inside quotes left alone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data import bits
from pcatool.data.values import Array
from pcatool.errors import Place, PlacedError
from pcatool.reading import limits
from pcatool.reading.options import WHITESPACE
from pcatool.reading.streams import Stream

# Small enough for the parser's arrays to stay in cache, large enough to dwarf the calls.
CHUNK_BYTES = 1 << 20
_USUAL_CELL_BYTES = 5
QUOTE, LF, CR, SPACE, TAB = b'"\n\r \t'
_LINE_END = re.compile(rb"\r\n?|\n")
_NO_QUOTES = np.empty(0, np.intp)


class UnclosedQuoteError(PlacedError):
    """In a span of a file, it may only mean that the span ends inside a quoted field."""

    def within(self, file: str, lines_before: int) -> PlacedError:
        return UnclosedQuoteError(self.place.within(file, lines_before), self.problem)


class Chunk(NamedTuple):
    raw: bytes  # ends with a line end
    quotes: Array = _NO_QUOTES  # offsets of the quotes that open and close fields, in turn

    def line_at(self, offset: int) -> int:
        return line_at(self.raw, offset)

    def lines_at(self, offsets: Sequence[int]) -> list[int]:
        return lines_at(self.raw, offsets)


def lines_at(raw: bytes, offsets: Sequence[int]) -> list[int]:
    return list((np.searchsorted(bits.positions(line_ends(raw)), offsets) + 1).tolist())


def line_at(raw: bytes, offset: int) -> int:
    return lines_at(raw, [offset])[0]


def end_of_line(raw: bytes, offset: int) -> int:
    """The offset after the first line end from `offset` on, or -1."""
    match = _LINE_END.search(raw, offset)
    return match.end() if match else -1


def line_ends(raw: bytes) -> Array:
    """Bits, set at each LF and at each CR that no LF follows."""
    data = np.frombuffer(raw, np.uint8)
    feeds = bits.pack(data == LF)
    return feeds | bits.pack(data == CR) & ~bits.earlier(feeds) if CR in raw else feeds


def chunks(
    stream: Stream, delimiter: str | None, cell_bytes: float = _USUAL_CELL_BYTES
) -> Iterator[Chunk]:
    """The rest of `stream`. Without a `delimiter`, quotes mean nothing."""
    # The parser's working memory, and its time, go by cells more than by bytes.
    size, rest = int(CHUNK_BYTES * min(max(cell_bytes / _USUAL_CELL_BYTES, 0.7), 3)), b""
    while data := stream.read_lines(max(size, len(rest))):
        is_last = stream.ended and not stream.peek(1)
        chunk, rest = whole_rows(rest + data, delimiter, is_last)
        if chunk.raw:
            yield chunk
    if rest:
        yield whole_rows(rest, delimiter, is_last=True)[0]


def first_lines(stream: Stream, size: int = 1 << 16) -> bytes:
    """The next whole lines, still unread: about `size` bytes of them, and at least one."""
    while head := stream.peek(size):
        if lines := whole_rows(head, None, stream.ended)[0].raw:
            return lines
        if len(head) < size:
            stream.wait_for_more()
        else:
            size *= 4
    return b""


def skip_lines(stream: Stream, count: int) -> None:
    while count and (lines := first_lines(stream)):
        ends = bits.positions(line_ends(lines))[:count]
        stream.read(int(ends[-1]) + 1)
        count -= len(ends)


def narrow_to_lines(stream: Stream, span: range, extent: range) -> None:
    """Read only the lines that start after the span's first byte, up to and at its end."""

    def boundary(offset: int) -> int:
        size = 1 << 16
        while extent.start < offset < extent.stop:
            stream.narrow(offset, extent.stop)
            head = stream.read(size)
            if 0 <= (end := end_of_line(head, 0)) < len(head):
                return offset + end
            if len(head) < size:
                return extent.stop
            size *= 4
        return offset

    stream.narrow(boundary(span.start), boundary(span.stop))


def whole_rows(raw: bytes, delimiter: str | None, is_last: bool) -> tuple[Chunk, bytes]:
    """Split `raw` after its last complete row."""
    if is_last and not raw.endswith(b"\n"):
        raw += b"\n"
    cut = _after_last_line(raw, len(raw) - raw.endswith(b"\r"))
    quotes = _NO_QUOTES
    if delimiter and raw.find(QUOTE, 0, cut) >= 0:
        quotes = _field_quotes(raw, cut, delimiter)
        if len(quotes) % 2 and (is_last or len(raw) - quotes[-1] > limits.LINE_BYTES):
            raise _unclosed_quote(raw, int(quotes[-1]))
        while (before := int(np.searchsorted(quotes, cut))) % 2:
            cut = _after_last_line(raw, int(quotes[before - 1]))
        quotes = quotes[:before]
    if len(raw) - cut > limits.LINE_BYTES:
        raise PlacedError(
            Place(line_at(raw, cut)),
            f"the line is longer than the limit of {limits.LINE_BYTES >> 20} MiB.\n"
            "A table has one row a line; very wide ones are better kept as .npy.",
        )
    return Chunk(raw[:cut], quotes), raw[cut:]


def check_text(raw: bytes) -> None:
    """Refuse bytes that are not UTF-8 text."""
    if np.frombuffer(raw, np.int8).min(initial=1) > 0:  # ASCII, with no NUL
        return
    nul = raw.find(0)
    try:
        raw[: nul if nul >= 0 else None].decode()
    except UnicodeDecodeError as error:
        raise PlacedError(
            Place(line_at(raw, error.start)),
            f"these bytes do not decode as text{' (a binary file?)' if nul >= 0 else ''}.\n"
            "Name the file's encoding with --encoding, such as latin-1, cp1252, utf-16 or gbk.",
        ) from None
    if nul >= 0:
        raise PlacedError(
            Place(line_at(raw, nul)),
            "a NUL byte, so this is a binary file and not a text table.\n"
            "If it is UTF-16 text, say so with --encoding utf-16.",
        )


def _after_last_line(raw: bytes, stop: int) -> int:
    feed = raw.rfind(LF, 0, stop)
    return max(feed, raw.rfind(CR, feed + 1, stop)) + 1


def _unclosed_quote(raw: bytes, offset: int) -> PlacedError:
    return UnclosedQuoteError(
        Place(line_at(raw, offset)),
        "a quote opens here and is never closed.\n"
        'Close it, or write a quote inside a quoted field as "".',
    )


def _field_quotes(raw: bytes, stop: int, delimiter: str) -> Array:
    """The quotes that open and close fields. One inside an unquoted field, as in 5", is text."""
    data = np.frombuffer(raw, np.uint8, stop)
    quotes = bits.where(data == QUOTE)
    borders = {ord(delimiter), LF, CR} | ({TAB} if delimiter == WHITESPACE else set())
    # Nearly always they alternate, each beside a border or (doubled) beside another quote.
    expected = np.zeros(256, bool)
    expected[[*borders, QUOTE]] = True
    before, after = data.take(quotes[0::2] - 1), data.take(quotes[1::2] + 1)
    if expected.take(before).all() and expected.take(after).all():
        return quotes

    def is_at_border(offset: int, step: int) -> bool:
        offset += step
        while offset >= 0 and raw[offset] not in borders and raw[offset] in (SPACE, TAB):
            offset += step
        return offset < 0 or raw[offset] in borders

    found: list[int] = []
    for offset in quotes.tolist():
        if len(found) % 2 == 0:
            if (found and found[-1] == offset - 1) or is_at_border(offset, -1):
                found.append(offset)
            continue
        # A quote left open would otherwise swallow whole rows up to the next quoted field.
        spans_lines = _after_last_line(raw[found[-1] : offset], offset)
        if spans_lines and raw[offset + 1] != QUOTE and not is_at_border(offset, 1):
            raise _unclosed_quote(raw, found[-1])
        found.append(offset)
    return np.array(found, np.intp)
