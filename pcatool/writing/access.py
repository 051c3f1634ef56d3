"""Putting a new file in an old one's place, so that nobody gains access by it."""

from __future__ import annotations

import os
import stat
import sys
from contextlib import suppress

_ACCESS_LISTS = ("system.posix_acl_access", "system.nfs4_acl")


def replace_keeping_access(new: str, old: str) -> None:
    if not os.path.exists(old):
        os.replace(new, old)
    elif sys.platform == "win32":
        import ctypes

        # Unlike a rename, this call carries the access list over.
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        if not kernel.ReplaceFileW(old, new, None, 0, None, None):
            raise ctypes.WinError(ctypes.get_last_error())
    else:
        descriptor = os.open(new, os.O_WRONLY | os.O_NOFOLLOW)
        try:
            _copy_access(old, descriptor)
        finally:
            os.close(descriptor)
        os.replace(new, old)


def _copy_access(old: str, new: int) -> None:
    """`new` starts out private, and stays so if the old file's rules cannot be given to it."""
    status = os.stat(old)
    with suppress(OSError):
        os.fchown(new, -1, status.st_gid)
    with suppress(OSError):
        mode, lists = status.st_mode & 0o777, _access_lists(old)
        for inherited in _access_lists(new).keys() - lists.keys():
            os.removexattr(new, inherited)
        if os.fstat(new).st_gid != status.st_gid:
            # People move between "group" and "others", so each gets what both had.
            shared = 0 if lists else mode >> 3 & mode & stat.S_IRWXO
            mode, lists = mode & stat.S_IRWXU | shared << 3 | shared, {}
        for name, entries in lists.items():
            os.setxattr(new, name, entries)  # which sets the mode too
        if not lists:
            os.fchmod(new, mode)
    with suppress(OSError):  # only root may give a file away
        os.fchown(new, status.st_uid, -1)


def _access_lists(file: str | int) -> dict[str, bytes]:
    """Linux keeps a file's access list among its extended attributes."""
    names: list[str] = []
    with suppress(AttributeError, OSError):  # a system, or a file system, that has none
        names = os.listxattr(file)
    return {name: os.getxattr(file, name) for name in names if name in _ACCESS_LISTS}
