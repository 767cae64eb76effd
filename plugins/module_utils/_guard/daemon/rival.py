# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What can be known of a program that keeps undoing our repairs. inotify does not say who wrote."""

from __future__ import annotations

import contextlib
import glob
import os
from typing import Iterator

from ..._base.errors import listing
from ..._hosts.foreign import Foreign
from ..._owners import owners
from ..._system.proc import pids, read_proc


def describe(root: str, path: str, data: bytes | None, replaced: bool) -> str:
    """`data` is what the rival left, less our blocks. `replaced` is whether that is another file than we wrote."""
    facts = ["It deletes the file" if data is None else f"It {'replaces' if replaced else 'overwrites'} the file"]
    real = "/" + os.path.relpath(os.path.realpath(path), root)
    facts += [f"Perhaps {owner.detail}" for owner in owners.other_owners(owners.OwnedFile(root, real, data or b""))]
    comment = next((line.strip() for line in (data or b"").splitlines() if line.startswith(b"#")), b"")
    for lead, items in (
        ("Its first comment is", [f'"{comment[:100].decode("latin-1")}"'] if comment else []),
        ("The file has lines from", Foreign(data or b"").tools()),
        ("These have the file open, or watch it or its folder:", list(_interested(path))),
    ):
        facts += [f"{lead} {listing(items, limit=8)}"] if items else []
    return ". ".join(facts)


def _interested(path: str) -> Iterator[str]:
    real, signs = os.path.realpath(path), []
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
