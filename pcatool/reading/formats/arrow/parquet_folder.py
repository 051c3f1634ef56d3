"""A folder of Parquet parts, as Spark, Dask and Arrow write. Each key=value folder is a label."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow

from pcatool.data.labels import TextLabels, naturally
from pcatool.data.table import Columns
from pcatool.errors import PcaError, listed
from pcatool.reading.formats import PARQUET
from pcatool.reading.formats.archive import NOTE_BYTES, is_note
from pcatool.reading.formats.arrow.parquet import ParquetTable
from pcatool.reading.formats.arrow.row_groups import File
from pcatool.reading.formats.records import Field
from pcatool.reading.formats.typed import typed_labels
from pcatool.reading.options import Reading
from pcatool.reading.source import Request, Source
from pcatool.reading.streams import Stream, folder_members, unknown_folder
from pcatool.system.job import Job

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


def open_folder(folder: str, options: Reading, job: Job, expected: Columns | None) -> Source:
    members = [(path, keys, _head(path)) for path, keys in _files(folder, {})]
    found = [(path, keys) for path, keys, head in members if re.match(PARQUET, head)]
    if not found:
        raise unknown_folder(folder)
    for path, _, head in members:
        if not (re.match(PARQUET, head) or _is_marker(path, head) or is_note(path, head)):
            raise PcaError(
                f"{path} stands among Parquet parts, but is not one.\n"
                "If it is damaged, write it again; else move it, or name the files to read."
            )
    files = [File(path, partial(pyarrow.OSFile, path)) for path, _ in found]
    keys = list(dict.fromkeys(key for _, of_part in found for key in of_part))
    cells = {key: _key_cells([of_part.get(key) for _, of_part in found]) for key in keys}
    for number, file in enumerate(files):
        file.constants = {key: cells[key][number : number + 1] for key in keys}
    schema = _common_schema(files, keys)
    for file in files:
        untyped = (
            c.name for c in file.schema if pyarrow.types.is_null(c.type) and c.name not in keys
        )
        file.constants.update({name: pyarrow.nulls(1, schema.field(name).type) for name in untyped})
    table = ParquetTable(files, folder, options, job)
    fields = table.fields(schema, schema.names) + [Field(key, key, False) for key in keys]
    source = table.source(fields, "parquet", table.extent)
    source.schema.layout.update(header=True, parts=len(files))
    return source._replace(request=Request(Stream(files[0].name, job), options, job, expected))


def _files(folder: str, keys: dict[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each file with the keys of its folders. Names that start with _ or . are not data."""
    for name in sorted(folder_members(folder), key=naturally):
        path, (key, is_keyed, value) = os.path.join(folder, name), name.partition("=")
        if name.startswith(".") or (name.startswith("_") and not is_keyed):
            continue
        if os.path.isdir(path):
            yield from _files(path, {**keys, unquote(key): unquote(value)} if is_keyed else keys)
        else:
            yield path, keys


def _head(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(NOTE_BYTES)
    except OSError as error:
        raise PcaError(f"cannot read {path}: {error.strerror}.") from None


def _is_marker(path: str, head: bytes) -> bool:
    """Object stores mark folders with empty files. An empty part is one that was never written."""
    return not head and ".parquet" not in os.path.basename(path).lower()


def _key_cells(values: Sequence[str | None]) -> Any:
    """A key's value in each part: whole numbers if all are, else text."""
    are_null = np.array([value in (None, _NULL_KEY) for value in values])
    texts = ["0" if is_null else str(v) for v, is_null in zip(values, are_null, strict=True)]
    if all(map(_WHOLE.fullmatch, texts)):
        return typed_labels(np.array(list(map(int, texts))), are_null).as_arrow()
    return typed_labels(TextLabels.of_texts(texts), are_null).as_arrow()


def _common_schema(files: Sequence[File], keys: Sequence[str]) -> Any:
    """A part in which a column is all null gives that column no type."""
    first = files[0]
    columns = {column.name: column for column in first.schema if column.name not in keys}
    for file in files[1:]:
        if differing := set(file.schema.names).difference(keys).symmetric_difference(columns):
            raise PcaError(
                f"{first.name} and {file.name} are not parts of one table: only one of them has "
                f"{listed(sorted(differing))}.\nName the files to read."
            )
        untyped = [name for name, column in columns.items() if pyarrow.types.is_null(column.type)]
        columns.update({name: file.schema.field(name) for name in untyped})
    return pyarrow.schema(columns.values(), first.schema.metadata)
