"""The four compressions, for reading and for writing."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from importlib import import_module
from typing import IO, Any, Literal

_READ_BYTES = 1 << 18
_USUAL_WINDOW_LOG = 27


class _Readable(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def decompressing(name: str, read: Callable[[int], bytes], memory: int) -> Any:
    file = io.BufferedReader(_Readable(read), _READ_BYTES)
    if name != "zstd":
        return codec_file(name, file, "rb")
    # By default, zstd refuses the larger windows of its own --long.
    window = _zstd().DecompressionParameter.window_log_max
    most = min(max(memory.bit_length() - 1, _USUAL_WINDOW_LOG), window.bounds()[1])
    return _zstd().ZstdFile(file, options={window: most})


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
    return _zstd().ZstdFile(file, mode, level=1 if mode == "wb" else None)


def _zstd() -> Any:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
