# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One change to a file, from taking the lock to seeing that it has lasted: steps 1, 2 and 8 of docs/writing.md."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import time
from typing import Callable

from .._base.errors import Error
from . import backup as _backup
from . import fallback, writer
from .disk import copy_attributes, is_file_of, opened, remove
from .lease import WRITE, pause, read_all, read_finished, take_lease
from .lock import Lock
from .rewrite import FileError, Method, Rewrite, Rewritten, leftovers, read

# kops and etcd-manager write their stale buffer again for up to 200 ms.
SETTLE_SECONDS = 0.25
# Enough for a writer that had found the stand-in by its name to open it.
_WATCHED_SECONDS = 0.02
_LEASE_PATIENCE = 2.0
_ROUNDS = 20


def commit(path: str, job: Rewrite) -> Rewritten:
    """Apply the job under the lock, and see that the change lasts."""
    if not os.path.exists(path):
        _make_folder(os.path.dirname(path))
    elif not os.access(path, os.W_OK, effective_ids=True):
        # Fails with the exact cause, before there is a lock file to leave behind.
        os.close(os.open(path, os.O_RDWR))
    transaction = _Transaction(path, job)
    try:
        return transaction.run()
    finally:
        transaction.close()


def _make_folder(folder: str) -> None:
    mask = os.umask(0o022)
    try:
        os.makedirs(folder, exist_ok=True)
    finally:
        os.umask(mask)


def merge(base: bytes, theirs: bytes, current: bytes | None) -> bytes:
    """Bring into `current` what another writer did to a copy that read `base`."""
    if current is None or current == base:
        return theirs
    known = {*base.splitlines(), *current.splitlines()}
    added = b"".join(line + b"\n" for line in theirs.splitlines() if line not in known)
    if added and current and not current.endswith(b"\n"):
        current += b"\n"
    return current + added


class _Transaction:
    def __init__(self, path: str, job: Rewrite) -> None:
        self.path = path
        self.job = job
        self.lock = Lock(path, job.key)
        self.retired: list[writer.Retired] = []
        self.outcome = Rewritten(None, None)
        self.backup_file: str | None = None
        self.method = Method.EXCHANGE
        self.fallback: str | None = None

    def run(self) -> Rewritten:
        with self.lock.held(self.job.timeout), self.job.locked():
            repaired = self._clean_up()
            wrote = self._edit()
        rounds = 0
        while wrote:
            rounds += 1
            # Step 8. Other runs may have the lock meanwhile.
            time.sleep(_WATCHED_SECONDS if self.job.watched else SETTLE_SECONDS)
            with self.lock.held(max(self.job.timeout, 2 * _LEASE_PATIENCE)), self.job.locked():
                if rounds > _ROUNDS:
                    raise FileError(f"Another program keeps undoing the change to {self.path}. Stop it, and run again.")
                self._clean_up()
                if self.job.watched or self.lock.superseded() or self._is_as_written():
                    break
                wrote = self._edit()
        if self.backup_file:
            _backup.prune(self.path, self.backup_file)
        return self.outcome._replace(repaired=repaired, backup_file=self.backup_file)

    def close(self) -> None:
        if self.backup_file and not self._has_written:
            remove(self.backup_file)
        for fd in (self.lock.fd, *(retired.fd for retired in self.retired)):
            os.close(fd)

    @property
    def _has_written(self) -> bool:
        return self.outcome.method is not Method.NONE

    def _is_as_written(self) -> bool:
        with contextlib.suppress(FileNotFoundError), opened(self.path, os.O_RDONLY) as fd:
            return read_all(fd) == self.outcome.after
        return False

    def _clean_up(self) -> bool:
        """Deal with what a killed run left. Return whether the file needed repair."""
        repaired = False
        for leftover in leftovers(self.path):
            if fallback.mend(self.path, leftover) or writer.unpark(self.path, leftover, self.job.timeout, self.retired):
                repaired = True
            remove(leftover)
        self._rescue()
        return repaired

    def _rescue(self) -> None:
        """Carry over what was written to a file that had left the path by then."""
        for index, (fd, base) in enumerate(self.retired):
            if is_file_of(self.path, fd):
                continue
            try:
                theirs = read_finished(fd, self.job.timeout)
            except Error as error:
                raise FileError(f"Cannot finish with {self.path}: {error}.") from None
            if theirs != base:
                self.retired[index] = writer.Retired(fd, theirs)
                self._write(functools.partial(merge, base, theirs))

    def _edit(self) -> bool:
        """Make the job's edit, and return whether that wrote anything."""
        before, after = self._write(self.job.edit, self.job.validate, self.job.backup)
        if before == after:
            if not self._has_written:
                self.outcome = Rewritten(before, after)
            return False
        self.lock.sign()
        first = self.outcome.before if self._has_written else before
        self.outcome = Rewritten(first, after, self.method, self.fallback)
        self._rescue()
        return True

    def _write(
        self,
        edit: Callable[[bytes | None], bytes | None],
        validate: Callable[[bytes], None] | None = None,
        backup: Callable[[bytes], bool] | None = None,
    ) -> tuple[bytes | None, bytes | None]:
        """Apply an edit, starting over whenever another writer gets in first. Return the content before and after."""
        deadline = time.monotonic() + self.job.timeout + 2 * _LEASE_PATIENCE
        patience = _LEASE_PATIENCE
        while time.monotonic() < deadline:
            # The slow work comes before the lease, which makes every other opener wait.
            old = read(self.path, self.job.timeout, self.job.empty_seconds)
            new = edit(old)
            if new is None or new == old:
                return old, old
            if validate:
                validate(new)
            if old is None:
                self.method = Method.CREATE
                if fallback.create(self.path, new, self.job.like):
                    return old, new
                continue
            with contextlib.suppress(FileNotFoundError), opened(self.path, os.O_RDWR) as fd:
                # Step 2.
                leased = take_lease(fd, WRITE, patience)
                current = read_all(fd)
                if current != old and current and leased and not validate:
                    old = current
                    new = edit(current) or b""
                if current == old and is_file_of(self.path, fd):
                    if backup and new != old and backup(old):
                        self._back_up(old, fd)
                    if new == old or self._replace(fd, old, new, leased):
                        return old, new
                if not leased:
                    patience /= 4
            pause()
        raise FileError(f"Other programs change {self.path} without pause. Stop them, and run again.")

    def _back_up(self, content: bytes, fd: int) -> None:
        if not self._has_written:
            if self.backup_file:
                remove(self.backup_file)
            self.backup_file = _backup.save(self.path, content, fd)

    def _replace(self, fd: int, old: bytes, new: bytes, leased: bool | None) -> bool:
        """Write by the best method that the file allows."""
        if not old and self.job.like is not None:
            copy_attributes(self.job.like, fd)
        if not os.access(os.path.dirname(self.path), os.W_OK, effective_ids=True):
            self.method = Method.IN_PLACE
            self.fallback = "its folder is not writable"
            return fallback.in_place(self.path, fd, old, new, leased, journal=False)
        self.method = Method.EXCHANGE
        self.fallback = None
        if not leased:
            self.method = Method.EXCHANGE_UNLEASED
            self.fallback = "no lease is to be had on it" if leased is None else "another process holds it open"
        try:
            return writer.replace(self.path, fd, old, new, bool(leased), self.retired)
        except writer.NoExchange as refusal:
            mounted = refusal.errno in (errno.EBUSY, errno.EXDEV)
            linked = os.fstat(fd).st_nlink > 1 or refusal.errno == errno.EPERM
        self.fallback = "it is a mount point" if mounted else "its filesystem cannot exchange two names"
        if mounted or linked:
            self.method = Method.IN_PLACE
            return fallback.in_place(self.path, fd, old, new, leased, journal=True)
        self.method = Method.RENAME
        return fallback.by_rename(self.path, fd, old, new, self.retired)
