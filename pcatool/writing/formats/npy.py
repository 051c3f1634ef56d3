"""NumPy's .npy, which holds the numbers alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

import numpy as np

from pcatool.data.values import Array
from pcatool.writing.options import Style
from pcatool.writing.sheet import Encoding, Sheet


def encoding(sheet: Sheet, style: Style) -> Encoding:
    def write(file: IO[bytes], pieces: Iterator[Array]) -> None:
        shape = (sheet.rows, len(sheet.names))
        header = {"descr": np.dtype(style.dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for piece in pieces:
            file.write(piece.ravel().view(np.uint8).data)

    return Encoding(lambda block: block.values, write)
