# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One look at the hosts file, and a write if it is damaged or behind the state files."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import time
from typing import NamedTuple, Sequence

from ..._base.errors import Error, listing
from ..._hosts.block import without_blocks
from ..._hosts.claims import Refusal
from ..._hosts.followed import followed_entries

# Imported here so that the first repair does not wait for it to be compiled.
from ..._safefile import transaction  # noqa: F401  # pylint: disable=unused-import
from ..._safefile.rewrite import FileError, Method, Rewrite, leftovers, read
from ..._safefile.update import update
from ..copies import LastGood, missing_lines
from ..state import GuardedBlock, States, Store
from . import other_writer
from .mending import FirstPart, Mended, is_unfinished, markers_of, mend
from .other_writer import STRIKES, Backoff
from .reporting import ERROR, INFO, WARNING, Problem, log, printable

# For a writer that has truncated or deleted the file to fill it again.
EMPTY_SECONDS = 0.5
# For one that has written a part of it to write the rest.
UNFINISHED_SECONDS = 3.0
# For a file that is always unfinished, and never lies still.
_LONGEST_WAIT = 10.0
# For the rest of a file that has been repaired. Until then, its first part takes memory.
_REST_SECONDS = 600.0
_TIMEOUT = 6
_MOST_COUNTED = 1000
# A repair takes several times the file's size in memory.
LARGEST_FILE = 48 << 20


class RightFile(NamedTuple):
    blocks: Sequence[GuardedBlock]
    content: bytes


class _Decision(NamedTuple):
    """What one content of the file should become. It has nothing to do with a run's `Decision`."""

    # What it was made from.
    data: bytes | None
    states: States
    # The data with the two parts of a file put together, and what that should be.
    whole: bytes | None
    mended: Mended


class FileKeeper:
    def __init__(self, store: Store, root: str, backoff: Backoff) -> None:
        self._store = store
        self._root = root
        self._backoff = backoff
        self.last_good = LastGood(store)
        self.status = store.status()._replace(other_writer="", file_right=False)
        self.storage_problem = Problem(ERROR)
        self._refusals: set[Refusal] = set()
        self._decision: _Decision | None = None
        self._first_part: FirstPart | None = None
        self._first_part_expires = 0.0
        self._written_inode: int | None = None
        # While it waits for the rest of a file: since when, and until when.
        self._unfinished_since = math.inf
        self.waits_until = math.inf

    def look(self, path: str, states: States, since: float) -> RightFile | None:
        """Bring the file to what the states have, and return it. Return None if that has to wait.

        `since` is when the change was noticed. Raise Error if the file can't be, or may not be, written.
        """
        self.status = self.status._replace(file_right=False)
        self.waits_until = math.inf
        real = os.path.realpath(path)
        since = min(since, self._unfinished_since)
        if time.monotonic() > self._first_part_expires:
            self._first_part = None
        try:
            if not states.blocks:
                raise Error(mend(None, states, b"", self._root).problem)
            size = _status_of(real).st_size
            if size > LARGEST_FILE:
                raise Error(f"{path} is larger than the guard's limit of {LARGEST_FILE >> 20} MiB. Serve that from DNS")
            decision = self._decide(read(real, _TIMEOUT), states) if size else None
            if decision and self._waits(path, decision, since):
                return None
            if not decision or decision.mended.content != decision.data or leftovers(real):
                decision = self._write(path, since)
            if decision and decision.mended.problem:
                raise Error(decision.mended.problem)
            return decision and self._found_right(path, decision)
        finally:
            self._unfinished_since = since if self.waits_until < math.inf else math.inf
            # A damaged file is judged anew each time, since whether we may write depends on more than its bytes.
            if not self.status.file_right or self.waits_until < math.inf:
                self._decision = None

    def _decide(self, data: bytes | None, states: States) -> _Decision:
        if self._decision and (self._decision.data, self._decision.states) == (data, states):
            return self._decision
        data = self.last_good.content if data and data == self.last_good.content else data
        whole = self._first_part.joined(data) if self._first_part and data else data
        mended = mend(whole, states, self.last_good.content, self._root)
        if whole != data:
            mended = mended._replace(damage=["the rest of a file came after the repair of its first part"])
        for refusal in sorted(set(mended.refusals) - self._refusals)[:20]:
            log(WARNING, f"{refusal}, so it is not followed.")
        self._refusals = set(mended.refusals)
        self._decision = _Decision(data, states, whole, mended)
        return self._decision

    def _good_before(self, decision: _Decision) -> bytes:
        return (
            self._first_part.source if self._first_part and decision.whole != decision.data else self.last_good.content
        )

    def _waits(self, path: str, decision: _Decision, since: float) -> bool:
        """Return whether to wait for the rest of an unfinished file. If so, note until when, and any damage."""
        part = decision.whole or b""
        good = self._good_before(decision)
        if not is_unfinished(part, good):
            return False
        # This is the commonest damage. If our blocks do come after all, they only replace themselves.
        if (
            part.endswith(b"\n")
            and good.startswith(part)
            and not without_blocks(good[len(part) :], markers_of(decision.states))
        ):
            return False
        now = time.monotonic()
        age = max(time.time() - _status_of(path).st_ctime, 0)
        due = min(now + UNFINISHED_SECONDS - age, since + _LONGEST_WAIT)
        if due <= now:
            return False
        if decision.mended.damage:
            self._backoff.found_damaged(since)
        self.waits_until = due
        self.status = self.status._replace(file_right=not (decision.mended.damage or decision.mended.problem))
        return True

    def _write(self, path: str, since: float) -> _Decision | None:
        missing = _stays_missing(os.path.realpath(path))
        decided: list[tuple[_Decision, str]] = []

        def edit(data: bytes | None) -> bytes | None:
            decided.clear()
            if data is None and not missing:
                return None
            # Only now, under the lock, is the state sure to be that of a run which has ended.
            decision = self._decide(data, self._store.states())
            if self._waits(path, decision, since):
                return data
            if decision.mended.damage:
                self._backoff.found_damaged(since)
                self._tell_of_other_writer(path, decision)
            if decision.mended.content != data and not self._backoff.allows(time.monotonic()):
                return data
            decided.append((decision, self._save_lost_lines(decision)))
            return decision.mended.content

        try:
            with self.last_good.attributes() as like:
                job = Rewrite(edit, b"guard", _TIMEOUT, watched=True, empty_seconds=EMPTY_SECONDS, like=like)
                rewritten = update(path, job, lock=True)
        except OSError as error:
            raise FileError(str(error)) from None
        if not decided:
            return None
        decision, about_loss = decided[0]
        if rewritten.method is not Method.NONE:
            self._note_write(path, decision, since, about_loss)
        return decision

    def _save_lost_lines(self, decision: _Decision) -> str:
        """Save the last good file if lines that others wrote are lost, and return a sentence for the log.

        This comes before the write, after which a crash would hide the loss.
        """
        if not decision.mended.damage or decision.whole != decision.data:
            return ""
        markers = markers_of(decision.states)
        theirs = without_blocks(self.last_good.content, markers)
        lost = len(list(itertools.islice(missing_lines(theirs, decision.mended.content or b""), _MOST_COUNTED)))
        if not lost:
            return ""
        number = f"{lost} or more" if lost == _MOST_COUNTED else str(lost)
        return (
            f" Of the lines that others wrote, {number} went too. The last good file is {self.last_good.save(markers)}"
        )

    def _note_write(self, path: str, decision: _Decision, since: float, about_loss: str) -> None:
        part = decision.whole or b""
        good = self._good_before(decision)
        if not part or is_unfinished(part, good):
            self._first_part = FirstPart.of(part, good, decision.mended.content or b"")
            self._first_part_expires = time.monotonic() + _REST_SECONDS
        elif decision.whole != decision.data:
            self._first_part = None
        if not decision.mended.damage:
            return
        now = time.monotonic()
        damage = printable("; ".join(decision.mended.damage))
        self._backoff.repaired(now)
        self._written_inode = _status_of(path).st_ino
        self.status = self.status._replace(
            repairs=self.status.repairs + 1,
            last_repair=damage,
            last_repair_at=time.time(),
            last_repair_seconds=round(now - since, 3),
        )
        log(WARNING, f"Repaired {path} in {now - since:.3f} s: {damage}.{about_loss}")

    def _tell_of_other_writer(self, path: str, decision: _Decision) -> None:
        if self.status.other_writer or not self._backoff.active:
            return
        theirs = decision.data and without_blocks(decision.data, markers_of(decision.states))
        known = other_writer.describe(self._root, path, theirs, _status_of(path).st_ino != self._written_inode)
        self.status = self.status._replace(other_writer=printable(known))
        log(
            ERROR,
            f"Another program undid {STRIKES} repairs of {path} in a row, each within a second."
            f" The guard now makes one repair a minute. {known}.",
        )

    def _found_right(self, path: str, decision: _Decision) -> RightFile:
        content = decision.mended.content or b""
        markers = markers_of(decision.states)
        self._backoff.found_right(time.monotonic())
        if self.status.other_writer and not self._backoff.active:
            log(INFO, f"{path} has stayed right, so repairs are prompt again.")
            self.status = self.status._replace(other_writer="")
        if content != self.last_good.content or not self.status.followed:
            self.status = self.status._replace(followed=_log_followed(self.last_good.content, content))
        try:
            self.last_good.keep(path, content, markers)
            self.storage_problem.set("")
        except OSError as error:
            folder = self._store.folder
            self.storage_problem.set(f"The guard cannot keep a copy of the good file in {folder}: {error.strerror}.")
        # From here on, all share one copy of the bytes.
        content = self.last_good.content
        part = self._first_part
        if part and part.written is not content:
            same_lines = without_blocks(part.written, markers) == without_blocks(content, markers)
            source = content if part.source == content else part.source
            self._first_part = FirstPart(source, part.size, content) if same_lines else None
        self._decision = _Decision(content, decision.states, content, Mended(content, []))
        self.status = self.status._replace(file_right=True)
        return RightFile(list(decision.states.blocks.values()), content)


def _log_followed(before: bytes, after: bytes) -> int:
    """Log the followed Nodes that have come and gone, and return how many there are now."""
    old = set(followed_entries(before))
    new = set(followed_entries(after))
    for verb, changed in (("Following", new - old), ("No longer following", old - new)):
        if changed:
            log(INFO, f"{verb} {listing(sorted(f'{names[0]} at {address}' for address, names in changed))}.")
    return len({entry.names for entry in new})


def _stays_missing(path: str) -> bool:
    deadline = time.monotonic() + EMPTY_SECONDS
    while not os.path.exists(path):
        if time.monotonic() >= deadline:
            return True
        time.sleep(0.01)
    return False


def _status_of(path: str) -> os.stat_result:
    """Return all zeros for a file that is not there."""
    with contextlib.suppress(OSError):
        return os.stat(path)
    return os.stat_result((0,) * 10)
