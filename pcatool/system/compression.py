"""The four compressions, for reading and for writing."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import IO, Any, Literal

_READ_BYTES = 1 << 18


class _Readable(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def decompressing(name: str, read: Callable[[int], bytes]) -> Any:
    return codec_file(name, io.BufferedReader(_Readable(read), _READ_BYTES), "rb")


def codec_file(name: str, file: IO[bytes], mode: Literal["rb", "wb"]) -> Any:
    if name == "gzip":
        from isal.igzip import IGzipFile

        # Without a name or a time in the header, the same table gives the same bytes.
        return IGzipFile("", mode, fileobj=file, mtime=0)  # type: ignore[no-untyped-call]
    if name == "bzip2":
        import bz2

        return bz2.open(file, mode)
    if name == "xz":
        import lzma

        return lzma.open(file, mode, preset=1 if mode == "wb" else None)
    import pyarrow

    stream = pyarrow.CompressedInputStream if mode == "rb" else pyarrow.CompressedOutputStream
    return stream(file, "zstd")
