"""The table formats. Each is a line here, and a module with an `encoding` function."""

from __future__ import annotations

from typing import NamedTuple


class Format(NamedTuple):
    module: str
    extensions: tuple[str, ...]  # the first is the one that pcatool gives
    is_text: bool = False


FORMATS = {
    "csv": Format("text", (".csv",), is_text=True),
    "tsv": Format("text", (".tsv", ".txt", ".tab"), is_text=True),
    "csv2": Format("text", (".csv", ".csv2"), is_text=True),
    "parquet": Format("parquet", (".parquet", ".pq")),
    "npy": Format("npy", (".npy",)),
    "xlsx": Format("xlsx", (".xlsx",)),
}
