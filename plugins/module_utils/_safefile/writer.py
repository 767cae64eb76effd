# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Replace a file's content atomically and keep its inode. The steps are numbered as in docs/writing.md."""

from __future__ import annotations

import contextlib
import errno
import os
from typing import NamedTuple

from .._base.errors import Error
from .disk import copy_attributes, exchange, is_file_of, opened, overwrite, remove, reserve, sync_folder, write_new
from .lease import WRITE, read_all, read_finished, take_lease
from .rewrite import read, stand_in

# Everyone who opens the file waits while we hold its lease, so these bound what we do under it.
_HANDOVER_SECONDS = 1.0
_HANDOVER_ROUNDS = 10
_DRAIN_SECONDS = 0.1


class NoExchange(OSError):
    """The first exchange was refused, and nothing has changed."""


class Retired(NamedTuple):
    """A file that was at the path for a moment, and which a slow writer may yet change."""

    fd: int
    content: bytes


def replace(path: str, fd: int, old: bytes, new: bytes, leased: bool, retired: list[Retired]) -> bool:
    """Turn `old` into `new` in the file that is open as `fd`. Return False if another writer came first."""
    # The name says which inode is the original, for the run that comes after a crash.
    spare = stand_in(path, os.fstat(fd).st_ino)
    for round_number in range(_HANDOVER_ROUNDS):
        _exchange_out(path, spare, fd, new)
        if not leased:
            # No new reader can reach the original by its path, and those that have it get time to finish.
            leased = bool(take_lease(fd, WRITE, _DRAIN_SECONDS))
        if not is_file_of(spare, fd) or read_all(fd) != old:
            _exchange_back(path, spare, new, retired)
            return round_number > 0
        try:
            # Step 5.
            overwrite(fd, old, new, leased)
        except OSError:
            # A torn original stays parked, for the next run to mend.
            if read_all(fd) == old:
                _exchange_back(path, spare, new, retired)
            raise
        _exchange_back(path, spare, new, retired)
        # Step 7.
        theirs = new
        with contextlib.suppress(Error):
            theirs = read_finished(retired[-1].fd, _HANDOVER_SECONDS)
        if theirs == new or round_number == _HANDOVER_ROUNDS - 1:
            break
        retired[-1] = Retired(retired[-1].fd, theirs)
        old = new
        new = theirs
    return True


def _exchange_out(path: str, spare: str, fd: int, content: bytes) -> None:
    """Put a stand-in with this content at the path, and park the original under the name `spare`."""
    # Step 3.
    write_new(spare, content, like=fd)
    try:
        reserve(fd, len(content))
        # Step 4.
        exchange(spare, path)
    except OSError as error:
        remove(spare)
        if error.errno in (errno.EBUSY, errno.EXDEV, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EPERM):
            raise NoExchange(error.errno, error.strerror) from error
        raise
    # After a power cut, the path must not name the file that step 5 was writing.
    sync_folder(path)


def _exchange_back(path: str, spare: str, content: bytes, retired: list[Retired]) -> None:
    """Put the parked original back at the path, and keep the stand-in open among the retired files."""
    # Step 6.
    while True:
        try:
            exchange(spare, path)
            break
        except FileNotFoundError:
            # An editor has moved the stand-in away, and is about to create the path anew.
            with contextlib.suppress(FileExistsError):
                os.link(spare, path)
                remove(spare)
                write_new(spare, content)
                break
    retired.append(Retired(os.open(spare, os.O_RDONLY), content))
    remove(spare)


def unpark(path: str, leftover: str, timeout: float, retired: list[Retired]) -> bool:
    """If a killed run left the original under the name `leftover`, bring it up to date and put it back."""
    status = os.lstat(leftover)
    if leftover != stand_in(path, status.st_ino):
        return False
    content = read(path, timeout)
    if content is None or status.st_uid not in (os.geteuid(), os.stat(path).st_uid):
        return False
    with opened(leftover, os.O_RDWR) as fd:
        with opened(path, os.O_RDONLY) as current:
            copy_attributes(current, fd)
        leased = take_lease(fd, WRITE, _HANDOVER_SECONDS)
        overwrite(fd, read_all(fd), content, leased)
        _exchange_back(path, leftover, content, retired)
    return True
