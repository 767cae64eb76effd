# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""System calls that the write protocol is made of."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import stat
import sys
from typing import Iterator

from .inplace import write_at

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
# For C libraries without a renameat2(): glibc before 2.28, and musl.
_SYS_RENAMEAT2 = {"x86_64": 316, "aarch64": 276, "riscv64": 276, "ppc64le": 357, "s390x": 347}


@contextlib.contextmanager
def opened(path: str, flags: int, mode: int = 0o600) -> Iterator[int]:
    fd = os.open(path, flags | os.O_NOFOLLOW, mode)
    try:
        yield fd
    finally:
        os.close(fd)


def exchange(one: str, other: str) -> None:
    """Swap two names in one step."""
    libc = ctypes.CDLL(None, use_errno=True)
    here = ctypes.c_long(_AT_FDCWD)
    arguments = (here, os.fsencode(one), here, os.fsencode(other), ctypes.c_long(_RENAME_EXCHANGE))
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


def write_new(path: str, data: bytes, like: int | None = None, mode: int = 0o644) -> None:
    """Create a durable file with the attributes of the open file `like`, or else with `mode`. Or leave nothing."""
    with opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
        try:
            write_at(fd, data)
            if like is None:
                os.fchmod(fd, mode)
            else:
                copy_attributes(like, fd)
            os.fsync(fd)
        except OSError:
            remove(path)
            raise
