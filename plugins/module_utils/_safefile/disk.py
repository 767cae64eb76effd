# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""System calls that the write protocol is made of."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import stat
import sys
from typing import Callable, Iterator

from .lease import WRITE, drop_lease, read_all, take_lease

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_FALLOC_FL_KEEP_SIZE = 1
# For C libraries without a renameat2(): glibc before 2.28, and musl.
_SYS_RENAMEAT2 = {"x86_64": 316, "aarch64": 276, "riscv64": 276, "ppc64le": 357, "s390x": 347}


@contextlib.contextmanager
def opened(path: str, flags: int, mode: int = 0o600) -> Iterator[int]:
    fd = os.open(path, flags | os.O_NOFOLLOW, mode)
    try:
        yield fd
    finally:
        os.close(fd)


def exchange(path: str, other: str) -> None:
    """Swap two names in one step."""
    libc = ctypes.CDLL(None, use_errno=True)
    here = ctypes.c_long(_AT_FDCWD)
    arguments = (here, os.fsencode(path), here, os.fsencode(other), ctypes.c_long(_RENAME_EXCHANGE))
    number = _SYS_RENAMEAT2.get(os.uname().machine) if sys.platform == "linux" and sys.maxsize > 1 << 32 else None
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(*arguments)
    elif number:
        failed = libc.syscall(ctypes.c_long(number), *arguments)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if failed:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))


def is_file_of(path: str, fd: int) -> bool:
    """Whether the path still names the open file."""
    try:
        return os.path.samestat(os.lstat(path), os.fstat(fd))
    except FileNotFoundError:
        return False


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def sync_folder(path: str) -> None:
    # Some filesystems can't, and a folder may be writable without being readable.
    with contextlib.suppress(OSError), opened(os.path.dirname(path), os.O_RDONLY) as fd:
        os.fsync(fd)


def copy_attributes(source: int, target: int) -> None:
    """Copy owner, mode, ACL, SELinux label and other extended attributes, as far as we may."""
    status = os.fstat(source)
    with contextlib.suppress(OSError):
        os.fchown(target, status.st_uid, status.st_gid)
    with contextlib.suppress(OSError, AttributeError):
        # Inherited from the folder's default ACL.
        os.removexattr(target, "system.posix_acl_access")
    with contextlib.suppress(OSError, AttributeError):
        for name in os.listxattr(source):
            with contextlib.suppress(OSError):
                os.setxattr(target, name, os.getxattr(source, name))
    os.fchmod(target, stat.S_IMODE(status.st_mode))


def write_new(path: str, data: bytes, like: int | None = None, mode: int = 0o644, durable: bool = True) -> None:
    """Create a file with the attributes of the open file `like`, or else with `mode`. Or leave nothing."""
    with opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
        try:
            write_at(fd, data)
            if like is None:
                os.fchmod(fd, mode)
            else:
                copy_attributes(like, fd)
            if durable:
                os.fsync(fd)
        except OSError:
            remove(path)
            raise


def write_at(fd: int, data: bytes | mmap.mmap, offset: int = 0) -> None:
    view = memoryview(data)
    while view:
        written = os.pwrite(fd, view, offset)
        view = view[written:]
        offset += written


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


def padded_size(old: bytes, new: bytes) -> int:
    """Return the most that the file holds during an overwrite: whole pages, which a direct write needs."""
    return (max(len(old) - 1, len(new) - 1, 0) // mmap.PAGESIZE + 1) * mmap.PAGESIZE


def _write_direct(fd: int, data: bytes, size: int) -> bool:
    """Write past the page cache, with blank lines up to `size`. Return False if the filesystem refuses.

    A reader that uses sendfile or splice, as BusyBox's cat does, leaves the file's cached pages in a pipe after it has
    closed the file. A plain write would change them there. A direct one takes them from the file as they are.
    """
    aligned = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    aligned.write(data)
    aligned.write(b"\n" * (size - len(data)))
    flags = fcntl.fcntl(fd, fcntl.F_GETFL)
    try:
        fcntl.fcntl(fd, fcntl.F_SETFL, flags | os.O_DIRECT)
        write_at(fd, aligned)
    except OSError:
        return False
    finally:
        fcntl.fcntl(fd, fcntl.F_SETFL, flags)
    return True


def overwrite(fd: int, old: bytes, new: bytes, leased: bool | None) -> None:
    """Replace `old` with `new`, or raise OSError with `old` back in place. The file is never empty in between."""
    reserved = len(new) <= len(old) or reserve(fd, len(new))
    try:
        if not reserved:
            write_at(fd, b"\n" * (len(new) - len(old)), len(old))
        # Without a lease, a direct write would give other writers more time to collide with ours.
        if not (leased and _write_direct(fd, new, padded_size(old, new))):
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
            overwrite(fd, old, new, leased)
        return new != old
    finally:
        if leased:
            drop_lease(fd)


def replace_file(path: str, content: bytes, mode: int = 0o600, like: int | None = None, durable: bool = True) -> None:
    """Replace a file of our own atomically. It must have one writer at a time, and gets a new inode."""
    remove(f"{path}.new")
    write_new(f"{path}.new", content, like, mode, durable)
    os.rename(f"{path}.new", path)
    if durable:
        sync_folder(path)
