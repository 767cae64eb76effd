# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Back off from a program that keeps undoing our repairs, and say what can be known of it."""

from __future__ import annotations

import contextlib
import glob
import math
import os
from typing import Iterator

from ..._base.errors import listing
from ..._hosts.foreign import Foreign
from ..._owners import owners
from ..._system.proc import pids, read_proc

STRIKES = 5
LASTING = 1.0
PAUSE = 60.0


class Backoff:
    """After five repairs in a row that were each undone within a second, there is one a minute until one lasts."""

    def __init__(self, pause: float = PAUSE) -> None:
        self._pause = pause
        self._strikes = 0
        self._repaired_at = -math.inf
        self._repair_stands = False
        self._right_since: float | None = None

    @property
    def active(self) -> bool:
        return self._strikes >= STRIKES and self._pause > 0

    def allows(self, now: float) -> bool:
        return not self.active or now >= self._repaired_at + self._pause

    def repaired(self, now: float) -> None:
        self._repaired_at = now
        self._right_since = now
        self._repair_stands = True

    def found_right(self, now: float) -> None:
        if self._right_since is None:
            self._right_since = now
        elif now - self._right_since >= LASTING:
            self._strikes = 0
            self._repair_stands = False

    def found_damaged(self, since: float) -> None:
        if self._right_since is not None:
            self._strikes = self._strikes + self._repair_stands if since - self._right_since < LASTING else 0
        self._right_since = None
        self._repair_stands = False

    def next_look(self, now: float) -> float:
        """Return when the passing of time alone changes something."""
        if self._right_since is not None:
            due = self._right_since + LASTING if self._strikes else math.inf
        else:
            due = self._repaired_at + self._pause if self.active else math.inf
        return due if due > now else math.inf


def describe(root: str, path: str, data: bytes | None, replaced: bool) -> str:
    """Say what is known of the program that undoes the repairs.

    `data` is what it left, less our blocks. `replaced` is whether that is another file than we wrote.
    """
    # inotify does not say who wrote.
    facts = ["It deletes the file" if data is None else f"It {'replaces' if replaced else 'overwrites'} the file"]
    real = "/" + os.path.relpath(os.path.realpath(path), root)
    facts += [f"Perhaps {owner.detail}" for owner in owners.other_owners(owners.OwnedFile(root, real, data or b""))]
    comment = next((line.strip() for line in (data or b"").splitlines() if line.startswith(b"#")), b"")
    for lead, items in (
        ("Its first comment is", [f'"{comment[:100].decode("latin-1")}"'] if comment else []),
        ("The file has lines from", Foreign(data or b"").tools()),
        ("These have the file open, or watch it or its folder:", list(_processes_at_file(path))),
    ):
        if items:
            facts.append(f"{lead} {listing(items, limit=8)}")
    return ". ".join(facts)


def _processes_at_file(path: str) -> Iterator[str]:
    real = os.path.realpath(path)
    signs = []
    for watched in (real, os.path.dirname(real)):
        with contextlib.suppress(OSError):
            status = os.stat(watched)
            signs.append(b" ino:%x sdev:%x " % (status.st_ino, os.major(status.st_dev) << 20 | os.minor(status.st_dev)))
    for pid in sorted(set(pids()) - {1, os.getpid()}, reverse=True):
        for link in glob.iglob(f"/proc/{pid}/fd/*"):
            with contextlib.suppress(OSError):
                target = os.readlink(link)
                watches = read_proc(pid, f"fdinfo/{os.path.basename(link)}") if target.endswith("inotify") else b""
                if target == real or any(sign in watches for sign in signs):
                    yield f"{read_proc(pid, 'comm').strip().decode('latin-1')} (process {pid})"
                    break
