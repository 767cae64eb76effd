# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Change a file's content and keep its inode."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
from typing import Callable

from .lease import WRITE, drop_lease, read_all, take_lease

_FALLOC_FL_KEEP_SIZE = 1


def write_at(fd: int, data: bytes, offset: int = 0) -> None:
    view = memoryview(data)
    while view:
        written = os.pwrite(fd, view, offset)
        view, offset = view[written:], offset + written


def reserve(fd: int, size: int) -> bool:
    """Claim disk space without changing the content. Return False where that can't be done."""
    # os.posix_fallocate would show readers a tail of zeros.
    libc = ctypes.CDLL(None, use_errno=True)
    fallocate = getattr(libc, "fallocate64", None) or getattr(libc, "fallocate", None)
    if fallocate is None:
        return False
    if fallocate(fd, _FALLOC_FL_KEEP_SIZE, ctypes.c_int64(0), ctypes.c_int64(max(size, 1))) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        raise OSError(code, os.strerror(code))
    return False


def overwrite(fd: int, old: bytes, new: bytes) -> None:
    """Replace `old` with `new`, or raise OSError with `old` back in place. The file is never empty in between."""
    reserved = len(new) <= len(old) or reserve(fd, len(new))
    try:
        if not reserved:
            write_at(fd, b"\n" * (len(new) - len(old)), len(old))
        # Until the trim, blank lines stand where the tail of the old content would.
        write_at(fd, new.ljust(len(old), b"\n"))
        os.ftruncate(fd, len(new))
        os.fsync(fd)
    except OSError:
        with contextlib.suppress(OSError):
            os.ftruncate(fd, len(old))
            write_at(fd, old)
        raise


def rewrite_in_place(fd: int, edit: Callable[[bytes], bytes], patience: float = 0.5) -> bool:
    """Apply `edit` to the file behind a read-write descriptor, and return whether that changed it.

    With a lease, which is awaited for `patience` seconds, readers see the old content or the new. `edit` runs under
    that lease, so it must not open the file.
    """
    leased = take_lease(fd, WRITE, patience)
    try:
        old = read_all(fd)
        new = edit(old)
        if new != old:
            overwrite(fd, old, new)
        return new != old
    finally:
        if leased:
            drop_lease(fd)
