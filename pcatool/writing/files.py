"""Output files: checked before the work, written beside their place, and renamed together."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from pcatool.errors import PcaError, UsageError
from pcatool.system.job import Job
from pcatool.writing.access import replace_keeping_access

STANDARD_OUTPUT = "-"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
_DESCRIPTORS = {STANDARD_OUTPUT: 1, "/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2}
_PART = ".part"


def split_extensions(path: str) -> tuple[str, str | None]:
    """The extension that names the format, in lower case, and the compression."""
    stem, extension = os.path.splitext(path.lower())
    if extension in COMPRESSIONS:
        return os.path.splitext(stem)[1], COMPRESSIONS[extension]
    return extension, None


def is_stream(path: str) -> bool:
    """Whether `path` is written to as it is, because it cannot be replaced."""
    if path in _DESCRIPTORS or path.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def is_terminal(path: str) -> bool:
    return path in _DESCRIPTORS and os.isatty(_DESCRIPTORS[path])


def _identity(path: str, descriptor: int | None) -> object:
    """The same for two paths to one file. Terminals and /dev/null may be shared."""
    try:
        status = os.stat(path if descriptor is None else descriptor)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    is_file = stat.S_ISREG(status.st_mode) or (descriptor is None and stat.S_ISFIFO(status.st_mode))
    return (status.st_dev, status.st_ino) if is_file else object()


@contextmanager
def write_errors(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and is_stream(path):
            raise BrokenPipeError from None  # as Windows says it
        name = "standard output" if path == STANDARD_OUTPUT else path
        is_full = error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        remedy = (
            "Free some space, or write elsewhere."
            if is_full
            else "Check its folder, or name another file."
        )
        raise PcaError(f"cannot write {name}: {error.strerror or error}.\n{remedy}") from None


@contextmanager
def open_output(
    target: str | int, compression: str | None, mode: str = "wb"
) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(open(target, mode, closefd=isinstance(target, str)))
        if compression:
            from pcatool.system.compression import codec_file

            file = stack.enter_context(codec_file(compression, file, "wb"))
        yield file


class Files:
    def __init__(self, job: Job, inputs: Sequence[str]) -> None:
        self._job = job
        paths = [member for path in inputs for member in files_in(path)]
        self._inputs = {_identity(path, 0 if path == "-" else None) for path in paths}
        self._claimed: dict[object, str] = {}
        self._staged: dict[str, str] = {}

    def claim(self, path: str, option: str) -> None:
        """Refuse an output that would harm an input or another output, or cannot be written."""
        identity = _identity(path, _DESCRIPTORS.get(path))
        self._spare_inputs(path, option)
        if not is_stream(path):
            with write_errors(path):
                ignores_case = self._try_writing(path)
            if ignores_case and isinstance(identity, str):
                identity = identity.lower()
        if identity in self._claimed and path not in _DESCRIPTORS:
            raise UsageError(f"{self._claimed[identity]} and {option} are both {path}")
        self._claimed[identity] = option

    def _try_writing(self, path: str) -> bool:
        """Also learns whether the folder takes A and a for the same name."""
        if os.path.isdir(path) or not os.path.basename(path):
            raise OSError(errno.EISDIR, "it is a folder")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        trial = self._create_beside(os.path.realpath(path))
        ignores_case = os.path.exists(trial.removesuffix(_PART) + _PART.upper())
        os.unlink(trial)
        return ignores_case

    def _spare_inputs(self, path: str, writer: str) -> None:
        if _identity(path, _DESCRIPTORS.get(path)) in self._inputs:
            raise UsageError(f"{writer} would overwrite an input; name another file than {path}")

    def make_folder(self, folder: str) -> None:
        """A folder that this run made goes again if it stays empty."""
        missing = [] if os.path.lexists(folder) else [os.path.abspath(folder)]
        while missing and not os.path.lexists(os.path.dirname(missing[-1])):
            missing.append(os.path.dirname(missing[-1]))
        for made in reversed(missing):
            self._job.callback(_quietly, os.rmdir, made)
        with write_errors(folder):
            os.makedirs(folder, exist_ok=True)

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        compression = split_extensions(path)[1]
        with write_errors(path):
            if is_stream(path):
                # No mode empties an open descriptor, and Windows' console refuses to append.
                mode = "wb" if path in _DESCRIPTORS or sys.platform == "win32" else "ab"
                with open_output(_DESCRIPTORS.get(path, path), compression, mode) as file:
                    yield file
            else:
                with open_output(self.stage(path), compression) as file:
                    yield file

    def stage(self, path: str) -> str:
        """A hidden file that becomes `path` at `commit`, and is removed otherwise."""
        self._spare_inputs(path, "a result")  # a cluster's parts cannot be claimed beforehand
        final = os.path.realpath(path)
        staged = self._staged[final] = self._create_beside(final)
        return staged

    def _create_beside(self, final: str) -> str:
        folder, name = os.path.split(final)
        staged = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}{_PART}")
        # The removal is arranged first, as a signal may come at any moment.
        self._job.callback(_quietly, os.unlink, staged)
        # A replacement is private until it is given the old file's rules.
        mode = 0o600 if os.path.exists(final) else 0o666
        os.close(os.open(staged, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode))
        return staged

    def commit(self) -> None:
        for final, staged in self._staged.items():
            with write_errors(final):
                replace_keeping_access(staged, final)
        self._staged = {}


def files_in(path: str) -> list[str]:
    """Those of a folder, at any depth, or else `path` itself."""
    return [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names] or [
        path
    ]


def _quietly(action: Callable[..., None], *arguments: object) -> None:
    with suppress(OSError):
        action(*arguments)
