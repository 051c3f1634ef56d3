"""An input's bytes: from a file or a pipe, decompressed, and as UTF-8 where they are text."""

from __future__ import annotations

import codecs
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import IO, Any, TypeVar

from pcatool.errors import PcaError
from pcatool.system.job import Job, temporary_file, temporary_folder_errors

STANDARD_INPUT = "-"
_COPY_BYTES = 1 << 20
_IDLE_SECONDS = 0.05
_MAGIC_BYTES = 10
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh.(1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # or a frame to skip, as pzstd writes
}
Held = TypeVar("Held")

# Undecodable input becomes a byte that is not UTF-8, which the line-aware check then reports.
codecs.register_error("pcatool.mark", lambda error: ("\udcff", getattr(error, "end", 0)))


class Stream:
    """Reads whole amounts, so that a pipe and a file give the same blocks.

    An `eager` stream instead returns what it has when a pipe falls idle.
    """

    def __init__(self, path: str, job: Job, eager: bool = False) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.compression: str | None = None
        self._job = job
        self._held = job.enter_context(ExitStack())
        self._file = self.hold(_open(path))
        status = os.fstat(self._file.fileno())
        is_regular = stat.S_ISREG(status.st_mode)
        self.size = status.st_size if is_regular else None
        self._signature = (status.st_size, status.st_mtime_ns) if is_regular else None
        # Plain: what is read is the file's own bytes, at the same offsets.
        self.is_plain = is_regular and self._file.tell() == 0
        self.eager = eager and not is_regular and os.name == "posix"
        self.position = 0
        self.ended = False
        self._ahead = b""
        self._copy: IO[bytes] | None = None
        self._stop: int | None = None
        self._read: Callable[[int], bytes] = self._file.read
        if stat.S_ISFIFO(status.st_mode):
            _widen_pipe(self._file)
        self._decompress()

    def hold(self, resource: AbstractContextManager[Held]) -> Held:
        """Keep `resource` open until this input is finished: a process has few descriptors."""
        return self._held.enter_context(resource)

    def beside(self, suffix: str) -> str:
        """The path of the file that has this input's name, with `suffix` for its extension."""
        path = os.path.splitext(self.name)[0] + suffix
        if self.size is None or not os.path.isfile(path):
            raise PcaError(
                f"{self.name} needs its {suffix} file beside it, under the same name.\n"
                "Keep the files together, and give the input by its path."
            )
        return path

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or more if they are at hand. An eager stream may give fewer."""
        parts, have = [self._ahead] if self._ahead else [], len(self._ahead)
        while have < size and not self.ended and not (have and self._is_idle()):
            parts.append(self._pull(size - have))
            have += len(parts[-1])
        self._ahead = b"".join(parts)
        return self._ahead

    def wait_for_more(self) -> None:
        self._ahead += self._pull(_COPY_BYTES)

    def read(self, size: int) -> bytes:
        if self._stop is not None:
            size = min(size, self._stop - self.position)
        ahead = self.peek(size)
        data, self._ahead = ahead[:size], ahead[size:]
        self.position += len(data)
        return data

    def read_lines(self, size: int) -> bytes:
        """The next `size` bytes, cut after any last line feed unless the input ends in them."""
        if self._stop is not None:
            size = min(size, self._stop - self.position)
        # Finding a file's cut before reading up to it spares a copy.
        can_probe = self.is_plain and not self._ahead and self.position + size <= (self.size or 0)
        tail = 1 << 12
        while can_probe and tail < size:
            self._file.seek(self.position + size - tail)
            cut = self._file.read(tail).rfind(b"\n") + 1
            self._file.seek(self.position)
            if cut:
                return self.read(size - tail + cut)
            tail *= 8
        ahead = self.peek(size)
        if self.ended and len(ahead) < size:
            return self.read(size)
        data = self.read(ahead.rfind(b"\n", 0, size) + 1 or size)
        if self.is_plain:
            self.narrow(self.position, self._stop)  # drops what was read ahead, for the next probe
        return data

    def extent(self) -> range | None:
        """The offsets of the bytes still to be read, if they can be read in any order."""
        return range(self.position, self.size) if self.is_plain and self.size else None

    def narrow(self, start: int, stop: int | None) -> None:
        """Read only these bytes of a plain file from now on."""
        self._file.seek(start)
        self.position, self._stop, self._ahead, self.ended = start, stop, b"", False

    def decode_from(self, encoding: str) -> None:
        """Yield UTF-8, without a byte-order mark, from now on."""
        if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
            decoder = codecs.getincrementaldecoder(encoding)("pcatool.mark")
            source = self._detach()

            def read(size: int) -> bytes:
                while not (text := decoder.decode(raw := source(size), not raw)) and raw:
                    pass
                return text.encode(errors="surrogateescape")

            self._read = read
        if self.peek(3).startswith(codecs.BOM_UTF8):
            self.read(3)

    def replace_with(self, pieces: Iterator[bytes]) -> None:
        """Yield `pieces`, none of them empty, in place of the input's own bytes."""
        self._detach()
        self._read, self.eager = lambda _: next(pieces, b""), False
        self._copy = None

    def unpack(self, container: str, read: Callable[[int], bytes]) -> None:
        """Yield a member of the archive that this input is, which may be compressed again."""
        self.replace_with(iter(()))
        self._read, self.compression = read, container
        self._decompress()

    def as_file(self) -> IO[bytes]:
        """All the bytes as a seekable file, for formats that are not read front to back."""
        if not self.is_plain and self._copy is None:
            with temporary_folder_errors():
                self._copy = self.hold(temporary_file())
                while data := self.read(_COPY_BYTES):
                    self._copy.write(data)
                self._copy.flush()
        file = self._copy or self._file
        file.seek(0)
        return file

    def own_path(self) -> str | None:
        """Where a library can open these very bytes. It reads a path faster than a Python file."""
        return self.name if self.is_plain and isinstance(self._file.name, str) else None

    def finish(self) -> None:
        """Close the input, and refuse it if it was written to meanwhile."""
        if self._file.closed:
            return
        status = os.fstat(self._file.fileno())
        self._held.close()
        if self._signature not in (None, (status.st_size, status.st_mtime_ns)):
            raise changed_input(self.name)

    def _pull(self, size: int) -> bytes:
        try:
            data = self._read(size)
        except (PcaError, MemoryError):
            raise
        except Exception as error:  # each decompressor and codec has types of its own
            if "too much memory" in str(error):
                raise PcaError(
                    f"{self.name} was compressed with a window that is larger than --memory.\n"
                    "Raise --memory, or unpack it with zstd -d --long=31."
                ) from None
            if self.compression:
                raise PcaError(
                    f"{self.name}: the {self.compression} archive is cut short or damaged "
                    f"({error}).\nFetch or write it again."
                ) from None
            hint = "\nCheck --encoding." if isinstance(error, UnicodeError) else ""
            raise PcaError(f"cannot read {self.name}: {error}.{hint}") from None
        self.ended = not data
        if self.size:
            self._job.progress("reading", self._file.tell(), self.size)
        return data

    def _is_idle(self) -> bool:
        if not self.eager:
            return False
        import select

        return not select.select([self._file], [], [], _IDLE_SECONDS)[0]

    def _detach(self) -> Callable[[int], bytes]:
        """The bytes from here on, for a filter that is about to stand in front of them."""
        ahead, read = [self._ahead] if self._ahead else [], self._read
        self._ahead, self.ended, self.is_plain = b"", False, False
        return lambda size: ahead.pop() if ahead else read(size)

    def _decompress(self) -> None:
        head = self.peek(_MAGIC_BYTES)
        if name := next((n for n, mark in _COMPRESSIONS.items() if re.match(mark, head)), None):
            from pcatool.system.compression import decompressing

            self.compression, self.eager = name, False
            self._read = decompressing(name, self._detach(), self._job.workspace).read


def changed_input(name: str) -> PcaError:
    return PcaError(f"{name} changed while it was being read.\nRun again once it is complete.")


def folder_members(folder: str) -> list[str]:
    """The names in `folder`, less the `._` files in which macOS keeps attributes."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("._"))
    except OSError as error:
        raise PcaError(f"cannot read {folder}: {error.strerror}.") from None


def _open(path: str) -> IO[bytes]:
    try:
        target: Any = 0 if path == STANDARD_INPUT else path
        return open(target, "rb", buffering=0, closefd=target != 0)
    except OSError as error:
        raise PcaError(f"cannot read {path}: {error.strerror}.") from None


def _widen_pipe(pipe: IO[bytes]) -> None:
    # With the default 64 KiB, the writer and this reader wake each other 16 times a megabyte.
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _COPY_BYTES)


def unknown_folder(folder: str) -> PcaError:
    return PcaError(
        f"{folder} is a folder, but not one of Parquet parts or a 10x folder.\n"
        f"To read the files in it, name them, as in {os.path.join(folder, '*.csv')}"
    )
