"""Which format a table's path calls for, and the writer that puts it there."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain
from typing import IO

from pcatool.data.store import Store
from pcatool.errors import PcaError, UsageError, listed, quoted
from pcatool.options import either
from pcatool.writing.files import Files, is_stream, is_terminal, split_extensions, write_errors
from pcatool.writing.formats import FORMATS
from pcatool.writing.label_types import shared_types, with_types
from pcatool.writing.options import Style, Writing
from pcatool.writing.sheet import Sheet, write_sheet

Writer = Callable[[IO[bytes]], object]
# Options that shape only some tables, and those tables' titles.
_SHAPED_TABLES = {
    "dtype": ("scores", "reconstruction"),
    "vector_column": ("scores",),
    "unit_length": ("scores",),
}
# Extensions that promise some format. One that names none, such as .out or .eigenvec, gets text.
_KINDS_OF_FORMAT = {
    "spreadsheets": "xls xlsm xlsb xltx ods fods numbers dbf dif slk",
    "statistics": "rds rda rdata qs fst sav zsav por dta sas7bdat xpt jmp mat jld jld2 arff",
    "arrays": "npz mtx mm svm libsvm svmlight h5 hdf hdf5 he5 h5ad h5mu loom zarr nc fits nii",
    "vectors": "safetensors pt pth ckpt onnx gguf pb tfrecord fvecs bvecs ivecs faiss lance",
    "objects": "pkl pickle joblib json geojson bson msgpack cbor xml yaml yml toml",
    "databases": "db sqlite sqlite3 duckdb mdb accdb sql orc avro arrows",
    "genetics": "bed pgen bgen vcf bcf biom qza gct",
    "documents": "html htm pdf doc docx odt rtf pptx tex md",
    "pictures": "png svg jpg jpeg gif tif tiff bmp webp eps",
    "archives": "zip tar tgz 7z rar lz4 lzma br bgz sz snappy gz bz2 xz zst",
}
_FOREIGN = {f".{name}" for names in _KINDS_OF_FORMAT.values() for name in names.split()}


def format_named_by(path: str) -> str | None:
    extension = split_extensions(path)[0]
    return next((name for name, form in FORMATS.items() if extension in form.extensions), None)


def format_of(path: str, options: Writing, is_main: bool, default: str) -> str:
    """-f decides for the main result, and for other files whose extension allows it."""
    by_name, asked = format_named_by(path), options.format
    if asked and (is_main or not by_name or split_extensions(path)[0] in FORMATS[asked].extensions):
        return asked
    return by_name or default


def check_table_path(path: str, flag: str, options: Writing, is_main: bool) -> None:
    extension = split_extensions(path)[0]
    if extension in _FOREIGN and not (options.format or format_named_by(path)):
        ours = dict.fromkeys(form.extensions[0] for form in FORMATS.values())
        raise UsageError(
            f"{flag} {path}: pcatool does not write a table as {extension}.\n"
            f"Use {', '.join(ours)}, or say the format with -f."
        )
    form = format_of(path, options, is_main, "tsv")
    if is_terminal(path) and not FORMATS[form].is_text:
        raise UsageError(f"-f {options.format} is binary; write it with -o or to a pipe")
    # A folder of results always has the scores, in the format of its other tables.
    if options.vector_column and (is_main or flag == "--out-dir") and not FORMATS[form].has_lists:
        able = [name for name, declared in FORMATS.items() if declared.has_lists]
        raise UsageError(
            f"--vector-column needs a format that holds lists: {either(able)}.\n"
            "Name one with -f, or by the extension of -o."
        )


def check_text_path(path: str) -> None:
    """Plain text or JSON must not go under a name that promises a binary format."""
    form, extension = format_named_by(path), split_extensions(path)[0]
    is_binary = not FORMATS[form].is_text if form else extension in _FOREIGN - {".json"}
    if is_binary:
        raise UsageError(f"-o {path}: this result is plain text or JSON; name a .txt or .json file")


def check_model_path(path: str) -> None:
    extension = split_extensions(path)[0]
    if extension in _FOREIGN - {".npz"}:
        raise UsageError(f"--save-model {path}: a model is not written as {extension}.\nUse .npz.")


def check_options_apply(options: Writing, titles: Collection[str]) -> None:
    """Refuse an option that shapes none of a run's tables, which have these `titles`."""
    for declared in options.declared(*_SHAPED_TABLES):
        shaped = _SHAPED_TABLES[declared.name]
        if getattr(options, declared.name) and not set(shaped) & set(titles):
            raise UsageError(f"{declared.flag} is for {either(shaped)}, and this call writes none")


def can_stream(form: str) -> bool:
    return not FORMATS[form].is_matrix


def style_of(sheet: Sheet, store: Store, path: str, form: str, options: Writing) -> Style:
    """Says what the format will lose."""
    if FORMATS[form].is_matrix and sheet.labels and not sheet.is_by_feature:
        store.job.warn(
            f".{form} holds only numbers, so the {sheet.title} lack {listed(sheet.labels)}; "
            ".parquet keeps labels"
        )
    shaping = {
        name: value
        for name, titles in _SHAPED_TABLES.items()
        if sheet.title in titles and (value := getattr(options, name))
    }
    if (name := shaping.get("vector_column", "")) and name in sheet.labels:
        raise UsageError(f"--vector-column {quoted(name)} is a label's name; choose another")
    return Style(
        form,
        options.precision,
        options.output_header if sheet.title != "basis" else None,
        is_stream(path),
        is_terminal(path),
        is_aligned=is_terminal(path) and not (options.format or options.precision),
        keep_formulas=options.keep_formulas,
        **shaping,
    )


def table_writer(sheet: Sheet, store: Store, path: str, form: str, options: Writing) -> Writer:
    style = style_of(sheet, store, path, form, options)
    return lambda file: write_sheet(sheet, store, style, file)


def write_parts(
    sheet: Sheet, whole: Store, style: Style, paths: Sequence[str], files: Files
) -> None:
    with write_errors(paths[0]):
        staged = [files.stage(path) for path in paths]
    sheet = sheet._replace(rows=None)
    if FORMATS[style.format].is_typed and sheet.labels:
        # The parts are read as one table, so all must give a label the same type.
        whole = whole.view(partial(with_types, shared_types(whole.map)))

    def write(store: Store, index: int) -> list[str]:
        # The client made the file. A worker never does, so none outlives a failed run.
        if not os.path.exists(staged[index]):
            raise PcaError(
                f"a worker cannot see {os.path.dirname(staged[index])}.\n"
                "With --cluster, --out-dir must have the same path on every worker."
            )
        earlier = len(store.job.warnings)  # the client has given its own about the reading
        with write_errors(paths[index]), open(staged[index], "r+b") as file:
            write_sheet(sheet, store, style, file)
        return store.job.warnings[earlier:]

    for message in chain.from_iterable(whole.each_part(write)):
        whole.job.warn_once(message)
