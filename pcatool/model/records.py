"""Records of plain fields, to and from a JSON description with named arrays beside it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from types import UnionType
from typing import Any, ClassVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from pcatool.data.values import Array


def _fields(kind: type, without: Collection[str]) -> dict[str, Any]:
    hints = get_type_hints(kind).items()
    return {n: hint for n, hint in hints if get_origin(hint) is not ClassVar and n not in without}


class Archive:
    """An array is stored once, under the first name that it gets."""

    def __init__(self, arrays: Mapping[str, Array] | None = None) -> None:
        self.arrays = dict(arrays or {})

    def put(self, name: str, value: Any) -> Any:
        """What stands for `value` in the description."""
        if not isinstance(value, np.ndarray):
            return value
        while name in self.arrays:  # a recipe may have two steps of one kind
            name += "+"
        name = next((known for known, array in self.arrays.items() if array is value), name)
        self.arrays[name] = value
        return {"array": name}

    def put_fields(
        self, record: Any, prefix: str = "", without: Collection[str] = ()
    ) -> dict[str, Any]:
        names = _fields(type(record), without)
        return {name: self.put(prefix + name, getattr(record, name)) for name in names}

    def get(self, name: str, value: Any, hint: Any) -> Any:
        """A ValueError names a value that is not of the type `hint`."""
        if isinstance(value, dict) and list(value) == ["array"] and isinstance(value["array"], str):
            value = self.arrays[value["array"]]
        if not _is_of(value, hint):
            raise ValueError(f"{name} is not what it should be")
        return value

    def get_fields(self, kind: Any, described: Mapping[str, Any], **others: Any) -> Any:
        """A `kind` of record. Fields that are not described must have defaults, or be `others`."""
        hints = _fields(kind, others)
        found = {n: self.get(n, described[n], hint) for n, hint in hints.items() if n in described}
        return kind(**found, **others)


def _is_of(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_is_of(value, choice) for choice in arguments)
    if hint == Array:
        is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "fiu"
        return is_numeric and value.ndim > 0 and bool(np.isfinite(value).all())
    if origin is Mapping:
        return isinstance(value, dict) and all(_is_of(v, arguments[1]) for v in value.values())
    if origin is Sequence:
        is_list = isinstance(value, list)
        if is_list and arguments[0] in (str, int):
            return set(map(type, value)) <= {arguments[0]}
        return is_list and all(_is_of(item, arguments[0]) for item in value)
    if hint is float:
        return type(value) in (int, float) and math.isfinite(value)
    return type(value) is hint
