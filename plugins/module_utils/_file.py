# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a hosts file, and load the machinery for writing only if it has to change."""

from __future__ import annotations

import errno
import os
import stat
from typing import Callable, NamedTuple

from ._errors import Error
from ._lease import check_size, read_finished

_ADVICE = {
    errno.ENOSPC: "Free some space on its filesystem",
    errno.EDQUOT: "Free some space within the quota",
    errno.EROFS: "Remount it read-write, or change the file at its source",
    errno.EACCES: "Run as a user who may write it, with become: true",
    errno.EPERM: "If lsattr shows it as immutable or append-only, clear that with chattr",
}


class Job(NamedTuple):
    # From the old content to the new, with None for no file. It may be called often, and may refuse with Error.
    edit: Callable[[bytes | None], bytes | None]
    # Tells this block from the file's others.
    key: bytes
    timeout: float = 30
    backup: bool = False
    # Refuses new content with Error. It may read the file, so it never runs under a lease.
    validate: Callable[[bytes], None] | None = None


class Outcome(NamedTuple):
    before: bytes | None
    after: bytes | None
    method: str = "none"
    # Why the method is not the best one.
    fallback: str | None = None
    backup_file: str | None = None
    repaired: bool = False

    @property
    def changed(self) -> bool:
        return self.repaired or self.before != self.after


class FileError(Error):
    """A fault of the file or the disk, as opposed to a refusal of the edit."""


def sibling(path: str, suffix: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.{suffix}")


def stand_in(path: str, tag: object = "") -> str:
    return sibling(path, f"kubehosts-new.{tag}")


def leftovers(path: str) -> list[str]:
    """Return the files of a write that is under way, or that was killed."""
    folder, prefix = os.path.split(stand_in(path))
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.startswith(prefix)]
    except (FileNotFoundError, PermissionError):
        return []


def read(path: str, timeout: float) -> bytes | None:
    try:
        if stat.S_ISREG(os.stat(path).st_mode):
            return read_finished(path, timeout)
    except FileNotFoundError:
        return None
    except Error as error:
        raise FileError(f"Cannot use {path}: {error}.") from None
    raise FileError(f"{path} is not a regular file. Give the path of a hosts file.")


def update(path: str, job: Job, check_mode: bool = False) -> Outcome:
    """Apply the job to the file, or to the file that `path` links to."""
    real = os.path.realpath(path)
    try:
        if check_mode or not leftovers(real):
            before = read(real, job.timeout)
            after = job.edit(before)
            if after == before:
                return Outcome(before, before)
            try:
                check_size(len(after or b""))
            except Error as error:
                raise FileError(f"Cannot update {path}: {error}.") from None
            if check_mode:
                return Outcome(before, after)
        from ._transaction import commit

        return commit(real, job)
    except OSError as error:
        where = f" ({error.filename})" if error.filename not in (None, path) else ""
        advice = _ADVICE.get(error.errno or 0, "Correct that, and run again")
        raise FileError(f"Cannot update {path}: {error.strerror}{where}. {advice}.") from error
