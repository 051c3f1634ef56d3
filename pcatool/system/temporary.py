"""Private files in the temporary folder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from pcatool.errors import PcaError


def temporary_file() -> IO[bytes]:
    """A file that has no name, so that it is private and gone however the process ends."""
    import tempfile

    return tempfile.TemporaryFile()


@contextmanager
def temporary_folder_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        import tempfile

        raise PcaError(
            f"cannot write to the temporary folder {tempfile.tempdir or ''}: {error.strerror}.\n"
            "Free some space there, point TMPDIR at a larger folder, or raise --memory."
        ) from None
