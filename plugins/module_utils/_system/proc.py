# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read /proc and other files of the system, which may vanish or be closed to us."""

from __future__ import annotations

import os
from typing import Iterator

from .._base.errors import Error

_CAP_SYS_PTRACE = 19


def read_system_file(root: str, path: str) -> bytes:
    """Return a file's content, or nothing if it can't be read."""
    try:
        with open(root.rstrip("/") + path, "rb") as stream:
            return stream.read()
    except OSError:
        return b""


def read_proc(pid: int | str, name: str) -> bytes:
    """Return a file of a process, or nothing if the process has ended."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as stream:
            return stream.readall()
    except OSError:
        return b""


def pids() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdigit())


def namespace_of(pid: int | str, kind: str) -> str | None:
    """Return None for a process that has ended. One that we may not look at is an error, as it could be stale."""
    try:
        return os.readlink(f"/proc/{pid}/ns/{kind}")
    except PermissionError:
        if read_proc(pid, "cmdline"):
            raise Error(f"It is not allowed to look at every process. {_why_not_allowed()}") from None
    except OSError:
        pass
    return None


def _why_not_allowed() -> str:
    if os.geteuid():
        return "Run this as root (-b, or become: true)."
    capabilities = read_proc("self", "status").partition(b"CapEff:")[2].split()[0]
    if int(capabilities, 16) >> _CAP_SYS_PTRACE & 1:
        return "Look for a denial in the log of SELinux or AppArmor."
    return "It lacks the capability CAP_SYS_PTRACE. If the node is a container, give it that capability."
