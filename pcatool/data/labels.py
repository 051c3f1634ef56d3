"""One label column of a block: text, whole numbers, or any Arrow type with its nulls."""

from __future__ import annotations

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from pcatool.data import bits
from pcatool.data.spans import copy_spans, starts_of
from pcatool.data.values import Array

_END = b"\xff"  # a byte that UTF-8 never holds
_FEW_BYTES = 50_000  # which Python is through with before Arrow is imported
# Among more dots, as in part.0.10.parquet, a dot is no decimal point.
_NUMBER = re.compile(r"((?:^-)?(?:(?<![.\d])\d+\.\d+(?![.\d])|\d+))")


class Labels(ABC):
    """Every kind can be spelt as text, in which a null is an empty cell."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def as_text(self) -> TextLabels: ...

    @abstractmethod
    def as_arrow(self) -> Any: ...

    @abstractmethod
    def where(self, keep: Array) -> Labels:
        """The cells for which `keep` is true."""

    @abstractmethod
    def cut(self, cuts: Sequence[int]) -> list[Labels]:
        """The runs between neighbouring `cuts`."""

    @property
    def kind(self) -> object:
        """Equal for columns that stack with no change of type."""
        return type(self)

    @property
    def is_text(self) -> bool:
        return False

    @property
    def is_number(self) -> bool:
        """By its type, whatever its text may spell."""
        return False

    def values(self) -> list[Any]:
        """As Python's numbers, flags, lists and None. Anything else, such as a date, is text."""
        return self.texts()

    def cells(self) -> list[bytes]:
        return self.as_text().cells()

    def texts(self) -> list[str]:
        return [cell.decode() for cell in self.cells()]


class TextLabels(Labels):
    """All the cells' UTF-8 in one run of bytes, so that no cell costs a Python object."""

    def __init__(self, ended_cells: bytes = b"") -> None:
        self._bytes = ended_cells

    @staticmethod
    def of_cells(cells: Iterable[bytes]) -> TextLabels:
        return TextLabels(_END.join([*cells, b""]))

    @staticmethod
    def of_texts(texts: Iterable[str]) -> TextLabels:
        return TextLabels.of_cells(text.encode(errors="replace") for text in texts)

    @staticmethod
    def of_spans(data: Array, starts: Array, ends: Array) -> TextLabels:
        """The cells `data[starts[i]:ends[i]]`."""
        if not len(starts) or not len(data):
            return TextLabels(_END * len(starts))
        sizes = ends - starts
        lasts = np.cumsum(sizes + 1) - 1
        column = np.full(lasts[-1] + 1, _END[0], np.uint8)
        copy_spans(data, starts, sizes, column, lasts - sizes)
        return TextLabels(column.tobytes())

    @property
    def nbytes(self) -> int:
        return len(self._bytes)

    @property
    def is_text(self) -> bool:
        return True

    def holds(self, part: bytes) -> bool:
        return part in self._bytes

    def replace(self, old: bytes, new: bytes) -> TextLabels:
        return TextLabels(self._bytes.replace(old, new))

    def spans(self) -> tuple[Array, Array]:
        """The bytes, with a spare one after each cell, and the offsets of those spare ones."""
        data = np.frombuffer(self._bytes, np.uint8)
        return data, bits.where(data == _END[0])

    def cells_holding(self, marks: bytes, ends: Array) -> Array:
        """For each cell, whether it holds any of these bytes. `ends` are those of `spans`."""
        data = np.frombuffer(self._bytes, np.uint8)
        if found := [data == mark for mark in marks if mark in self._bytes]:
            return np.logical_or.reduceat(reduce(np.logical_or, found), starts_of(ends))
        return np.zeros(len(ends), bool)

    def cells(self) -> list[bytes]:
        cells = self._bytes.split(_END)
        cells.pop()
        return cells

    def coded(self) -> tuple[list[bytes], Array]:
        """The distinct cells, and each cell's place among them."""
        if self.nbytes < (_FEW_BYTES if "pyarrow" not in sys.modules else _FEW_BYTES // 50):
            return coded_cells(self.cells())
        coded = self.as_arrow().dictionary_encode()
        codes = np.frombuffer(coded.indices.buffers()[1], np.int32, len(coded))
        return ArrowLabels(coded.dictionary).cells(), codes

    def as_text(self) -> TextLabels:
        return self

    def as_arrow(self) -> Any:
        import pyarrow

        data, ends = self.spans()
        offsets = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
        return arrow_array(pyarrow.string(), len(ends), offsets, data[data != _END[0]])

    def where(self, keep: Array) -> Labels:
        data, ends = self.spans()
        return TextLabels.of_spans(data, starts_of(ends)[keep], ends[keep])

    def cut(self, cuts: Sequence[int]) -> list[Labels]:
        offsets = np.append(0, self.spans()[1] + 1)[list(cuts)]
        return [TextLabels(self._bytes[start:stop]) for start, stop in pairwise(offsets)]


class WholeLabels(Labels):
    """Row numbers, flags and ranks, which typed formats store as whole numbers."""

    def __init__(self, numbers: Array) -> None:
        self.numbers = numbers.astype(np.int64)

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes

    @property
    def is_number(self) -> bool:
        return True

    def values(self) -> list[Any]:
        return list(self.numbers.tolist())

    def as_text(self) -> TextLabels:
        import orjson

        listed = orjson.dumps(self.numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        return TextLabels(listed.replace(b",", _END) + _END if listed else b"")

    def as_arrow(self) -> Any:
        import pyarrow

        return arrow_array(pyarrow.int64(), len(self.numbers), self.numbers)

    def where(self, keep: Array) -> Labels:
        return WholeLabels(self.numbers[keep])

    def cut(self, cuts: Sequence[int]) -> list[Labels]:
        return [WholeLabels(self.numbers[start:stop]) for start, stop in pairwise(cuts)]


class ArrowLabels(Labels):
    """A column as a typed format or a data frame had it."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __reduce__(self) -> tuple[Any, ...]:
        import pyarrow

        # Pickling a slice would store all of the array that it was cut from.
        return ArrowLabels, (pyarrow.concat_arrays([self._array]),)

    @property
    def nbytes(self) -> int:
        import pyarrow.ipc

        # An array's own `nbytes` fails on views of strings in older releases of Arrow.
        return int(pyarrow.ipc.get_record_batch_size(pyarrow.record_batch([self._array], [""])))

    @property
    def kind(self) -> object:
        # Categories of one type still differ in their levels.
        return object() if "dictionary<" in str(self._array.type) else self._array.type

    @property
    def is_text(self) -> bool:
        return str(self._array.type) in ("string", "large_string", "string_view")

    @property
    def is_number(self) -> bool:
        from pyarrow import types

        tests = (types.is_integer, types.is_floating, types.is_decimal)
        return any(test(self._array.type) for test in tests)

    def values(self) -> list[Any]:
        from pyarrow import types

        array = self._array
        if types.is_dictionary(array.type):
            return ArrowLabels(array.dictionary_decode()).values()
        is_plain = (types.is_integer, types.is_boolean, types.is_decimal, types.is_nested)
        if any(test(array.type) for test in is_plain):
            return list(array.to_pylist())
        # By way of text, the float32 0.1 stays 0.1.
        read = float if types.is_floating(array.type) else str
        cells = zip(self.texts(), are_present(array).tolist(), strict=True)
        return [read(text) if is_present else None for text, is_present in cells]

    def as_text(self) -> TextLabels:
        import pyarrow

        try:
            texts = self._array.cast("large_string")
            texts.validate(full=True)
        except (pyarrow.ArrowNotImplementedError, pyarrow.ArrowInvalid):
            return TextLabels.of_texts("" if c is None else str(c) for c in self._array.to_pylist())
        offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, texts.offset * 8)
        ends = np.where(are_present(texts), offsets[1:], offsets[:-1])
        data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
        return TextLabels.of_spans(data, offsets[:-1], ends)

    def as_arrow(self) -> Any:
        return self._array

    def where(self, keep: Array) -> Labels:
        import pyarrow

        flags = arrow_array(pyarrow.bool_(), len(keep), np.packbits(keep, bitorder="little"))
        # Arrow cannot filter its views of strings.
        array = _as_strings(self) if str(self._array.type) == "string_view" else self._array
        return ArrowLabels(array.filter(flags))

    def cut(self, cuts: Sequence[int]) -> list[Labels]:
        return [ArrowLabels(self._array[start:stop]) for start, stop in pairwise(cuts)]


def stack_labels(parts: Sequence[Labels]) -> Labels:
    """One column of `parts`, in a type that holds them all. Text is the last resort."""
    if len(parts) == 1:
        return parts[0]
    if any(isinstance(part, ArrowLabels) for part in parts):
        return ArrowLabels(_stack_arrays(parts))
    wholes = [part.numbers for part in parts if isinstance(part, WholeLabels)]
    if len(wholes) == len(parts):
        return WholeLabels(np.concatenate(wholes))
    return TextLabels(b"".join(part.as_text()._bytes for part in parts))


def _stack_arrays(parts: Sequence[Labels]) -> Any:
    import pyarrow

    arrays = [part.as_arrow() for part in parts]
    # Arrow refuses types that have no common one, and values that the common one would change.
    with suppress(pyarrow.ArrowInvalid, pyarrow.ArrowTypeError, pyarrow.ArrowNotImplementedError):
        schemas = [pyarrow.schema([("label", array.type)]) for array in arrays]
        (kind,) = pyarrow.unify_schemas(schemas, promote_options="permissive").types
        if all(array.type == kind for array in arrays):
            return pyarrow.concat_arrays(arrays)
        if not any(part.is_text for part in parts):
            return pyarrow.concat_arrays([array.cast(kind) for array in arrays])
    return pyarrow.concat_arrays(list(map(_as_strings, parts)))


def _as_strings(column: Labels) -> Any:
    """Arrow's plain strings, with the nulls where they were."""
    strings, present = column.as_text().as_arrow(), are_present(column.as_arrow())
    return arrow_array(strings.type, len(strings), *strings.buffers()[1:], present=present)


def naturally(text: str) -> tuple[list[str | float], str]:
    """A sort key: day2 before Day10, -2 before -1, and 0.25 before 0.5."""
    parts = _NUMBER.split(text.casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)], text


def coded_cells(cells: Sequence[bytes]) -> tuple[list[bytes], Array]:
    """The distinct cells, and each cell's place among them."""
    code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return list(code_of), np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))


def arrow_array(kind: Any, length: int, *buffers: Any, present: Array | None = None) -> Any:
    """An array from its buffers: `pyarrow.array` would import pandas."""
    import pyarrow

    valid = None if present is None else pyarrow.py_buffer(np.packbits(present, bitorder="little"))
    return pyarrow.Array.from_buffers(kind, length, [valid, *map(pyarrow.py_buffer, buffers)])


def are_present(array: Any) -> Array:
    """Which cells of an Arrow array are not null."""
    if not array.null_count:
        return np.ones(len(array), bool)
    if array.null_count == len(array):  # the null type has no buffer
        return np.zeros(len(array), bool)
    flags = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return flags[array.offset : array.offset + len(array)].view(bool)
