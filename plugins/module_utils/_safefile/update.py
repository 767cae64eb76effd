# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Apply an edit to a file. One that is right already is only read."""

from __future__ import annotations

import errno
import os

from .._base.errors import Error
from .lease import check_size
from .rewrite import FileError, Rewrite, Rewritten, leftovers, read

_ADVICE = {
    errno.ENOSPC: "Free some space on its filesystem",
    errno.EDQUOT: "Free some space within the quota",
    errno.EROFS: "Remount it read-write, or change the file at its source",
    errno.EACCES: "Run as a user who may write it, with become: true",
    errno.EPERM: "If lsattr shows it as immutable or append-only, clear that with chattr",
}


def update(path: str, job: Rewrite, check_mode: bool = False, lock: bool = False) -> Rewritten:
    """Apply the job to the file, or to the file that `path` links to. `lock` takes the lock in any case."""
    real = os.path.realpath(path)
    try:
        if check_mode or not (lock or leftovers(real)):
            before = read(real, job.timeout)
            after = job.edit(before)
            if after == before:
                return Rewritten(before, before)
            try:
                check_size(len(after or b""))
            except Error as error:
                raise FileError(f"Cannot update {path}: {error}.") from None
            if check_mode:
                return Rewritten(before, after)
        from .transaction import commit

        return commit(real, job)
    except OSError as error:
        where = f" ({error.filename})" if error.filename not in (None, path) else ""
        advice = _ADVICE.get(error.errno or 0, "Correct that, and run again")
        raise FileError(f"Cannot update {path}: {error.strerror}{where}. {advice}.") from error
