# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One look at the file, and its repair if one is due."""

from __future__ import annotations

import contextlib
import os
import time
from typing import Callable, NamedTuple, Sequence

from ..._base.errors import Error, listing
from ..._hosts.block import blank_out, find_blocks, make_marker
from ..._hosts.claims import Claim, Refusal
from ..._hosts.followed import followed_entries, without_followed
from ..._nodefile.records import Desired
from ..._safefile.rewrite import FileError, Rewrite, Rewritten, leftovers, read
from ..._safefile.update import update
from ..state import STATE, Status, Store
from . import rival
from .backoff import STRIKES, Backoff
from .journal import ERROR, INFO, WARNING, Condition, log, printable
from .last_good import LastGood
from .mending import Mended, mend

# For a writer that has truncated or deleted the file to fill it again.
GRACE_SECONDS = 0.5
_TIMEOUT = 6


class RightFile(NamedTuple):
    desired: Desired
    content: bytes


def load_desired(store: Store) -> Desired:
    try:
        return Desired.from_wire(store.load(STATE))
    except Error as error:
        raise Error(f"{error}. Run the playbook scale with etchosts_guard: true") from None


class Healer:
    def __init__(self, store: Store, root: str, backoff: Backoff) -> None:
        self._store, self._root, self._backoff = store, root, backoff
        self.last_good = LastGood(store)
        self.status = store.status()._replace(rival="")
        self._copy_problem = Condition(ERROR)
        self._refusals: set[Refusal] = set()
        self._last: tuple[object, Mended] | None = None
        self._written_inode: int | None = None

    def look(self, desired: Desired, claims: Sequence[Claim], since: float) -> RightFile | None:
        """Return the file if it is right by now. Raise Error if it can't be, or may not be, written."""
        path, real = desired.path, os.path.realpath(desired.path)
        data = read(real, _TIMEOUT) if _size(real) else None
        if data and not leftovers(real) and self._mend(data, desired, claims).content == data:
            return self._found_right(desired, data)

        missing = _stays_missing(real)
        decided: list[tuple[Desired, Mended]] = []

        def edit(data: bytes | None) -> bytes | None:
            decided.clear()
            # Only now, under the lock, is the state sure to be that of a run which has ended.
            current = load_desired(self._store)
            if data is None and not missing:
                return None
            mended = self._mend(data, current, claims)
            if mended.damage:
                self._backoff.found_damaged(since)
                self._tell_of_rival(current, data)
            if mended.content != data and not self._backoff.allows(time.monotonic()):
                return data
            decided.append((current, mended))
            return mended.content

        rewritten = self._update(path, edit)
        if not decided or rewritten.after is None:
            return None
        desired, mended = decided[0]
        if mended.damage and rewritten.method != "none":
            self._repaired(desired, mended, since)
        return self._found_right(desired, rewritten.after)

    def _update(self, path: str, edit: Callable[[bytes | None], bytes | None]) -> Rewritten:
        try:
            with self.last_good.attributes() as like:
                job = Rewrite(edit, b"guard", _TIMEOUT, watched=True, empty_seconds=GRACE_SECONDS, like=like)
                return update(path, job, lock=True)
        except OSError as error:
            raise FileError(str(error)) from None

    def _mend(self, data: bytes | None, desired: Desired, claims: Sequence[Claim]) -> Mended:
        # A damaged file is judged anew each time, since whether we may write depends on more than these.
        if self._last and self._last[0] == (data, desired, claims) and self._last[1].content == data:
            return self._last[1]
        mended = mend(data, desired, claims, self.last_good.content, self._root)
        self._last = (data, desired, claims), mended
        for refusal in sorted(set(mended.refusals) - self._refusals)[:20]:
            log(WARNING, f"{refusal}, so it is not followed.")
        self._refusals = set(mended.refusals)
        return mended

    def _tell_of_rival(self, desired: Desired, data: bytes | None) -> None:
        if self.status.rival or not self._backoff.active:
            return
        theirs = data and without_followed(blank_out(data, find_blocks(data, make_marker(desired.marker))[0]))
        known = rival.describe(self._root, desired.path, theirs, _inode(desired.path) != self._written_inode)
        self.status = self.status._replace(rival=printable(known))
        log(
            ERROR,
            f"Another program undid {STRIKES} repairs of {desired.path} in a row, each within a second."
            f" Backing off to one repair a minute. {known}.",
        )

    def _repaired(self, desired: Desired, mended: Mended, since: float) -> None:
        now = time.monotonic()
        self._backoff.repaired(now)
        self._written_inode = _inode(desired.path)
        damage, note = printable("; ".join(mended.damage)), ""
        self.status = self.status._replace(
            repairs=self.status.repairs + 1,
            last_repair=damage,
            last_repair_at=time.time(),
            last_repair_seconds=round(now - since, 3),
        )
        lost = self.last_good.lines_lost(mended.content, make_marker(desired.marker))
        if lost:
            note = f" Of the lines that others wrote, {lost} went too."
            with contextlib.suppress(OSError):
                self.status = self.status._replace(saved_copy=self.last_good.set_aside(), saved_by=self.status.repairs)
                note += f" The last good file is {self.status.saved_copy}"
        log(WARNING, f"Repaired {desired.path} in {now - since:.3f} s: {damage}.{note}")

    def _found_right(self, desired: Desired, content: bytes) -> RightFile:
        self._backoff.found_right(time.monotonic())
        if self.status.rival and not self._backoff.active:
            log(INFO, f"{desired.path} has stayed right, so repairs are prompt again.")
            self.status = self.status._replace(rival="")
        if content != self.last_good.content or not self.status.followed:
            self.status = _with_followed(self.status, self.last_good.content, content)
        try:
            self.last_good.keep(desired.path, content)
            self._copy_problem.set("")
        except OSError as error:
            self._copy_problem.set(f"Cannot keep a copy of the good file in {self._store.folder}: {error.strerror}.")
        return RightFile(desired, content)


def _with_followed(status: Status, before: bytes, after: bytes) -> Status:
    old, new = (set(followed_entries(data)) for data in (before, after))
    for verb, changed in (("Following", new - old), ("No longer following", old - new)):
        if changed:
            log(INFO, f"{verb} {listing(sorted(f'{names[0]} at {address}' for address, names in changed))}.")
    return status._replace(followed=len({entry.names for entry in new}))


def _stays_missing(path: str) -> bool:
    deadline = time.monotonic() + GRACE_SECONDS
    while not os.path.exists(path):
        if time.monotonic() >= deadline:
            return True
        time.sleep(0.01)
    return False


def _size(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.stat(path).st_size
    return 0


def _inode(path: str) -> int | None:
    with contextlib.suppress(OSError):
        return os.stat(path).st_ino
    return None
