"""Arrow's IPC file, also known as Feather."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

import pyarrow.ipc

from pcatool.data.block import Block
from pcatool.writing.arrow_tables import arrow_tables
from pcatool.writing.options import Style
from pcatool.writing.sheet import Encoding, Sheet


def encoding(sheet: Sheet, style: Style) -> Encoding:
    def write(file: IO[bytes], pieces: Iterator[Block]) -> None:
        schema, tables = arrow_tables(sheet, style, pieces)
        with pyarrow.ipc.new_file(file, schema) as writer:
            for table in tables:
                writer.write_table(table)

    return Encoding(lambda block: block, write)
