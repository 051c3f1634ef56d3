"""The table formats. Each is a line here, and a module with an `encoding` function."""

from __future__ import annotations

from typing import NamedTuple


class Format(NamedTuple):
    module: str
    extensions: tuple[str, ...]  # the first is the one that pcatool gives
    is_text: bool = False
    delimiter: bytes = b""
    is_typed: bool = False  # a label need not be text
    has_lists: bool = False  # a cell can hold a whole row of numbers
    is_matrix: bool = False  # holds no labels, and starts with its number of rows


FORMATS = {
    "csv": Format("text", (".csv",), is_text=True, delimiter=b","),
    "tsv": Format("text", (".tsv", ".txt", ".tab"), is_text=True, delimiter=b"\t"),
    "csv2": Format("text", (".csv", ".csv2"), is_text=True, delimiter=b";"),
    "jsonl": Format("jsonl", (".jsonl", ".ndjson"), is_text=True, is_typed=True, has_lists=True),
    "parquet": Format("parquet", (".parquet", ".pq"), is_typed=True, has_lists=True),
    "arrow": Format("arrow", (".arrow", ".feather", ".ipc"), is_typed=True, has_lists=True),
    "npy": Format("npy", (".npy",), is_matrix=True),
    "xlsx": Format("xlsx", (".xlsx",), is_typed=True),
}
