# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The systemd units that run the node's processes."""

from __future__ import annotations

import contextlib
import re
from typing import Sequence

from .._base.errors import Error
from .proc import read_proc
from .processes import Process, services

_WRAPPER = rb"(?:ba|da)?sh$|.*\.sh$|kube"


def unit_of(process: Process, usual: Sequence[str] = (), supervisors: Sequence[str] = ()) -> str | None:
    """Return the unit whose main process this is, or its parent. Restarting any other would hit something else."""
    import shutil

    if not shutil.which("systemctl"):
        return None
    parent = process.parent()
    parent_name = read_proc(parent, "comm").rstrip(b"\n")
    # sshd or a container runtime is the parent of what someone started by hand.
    supervised = re.match(_WRAPPER, parent_name) or parent_name.decode(errors="replace") in supervisors
    main_pids = (process.pid, parent) if supervised else (process.pid,)
    # kubelet can move itself out of its unit's cgroup, hence the usual names.
    for unit in dict.fromkeys([*services(process.cgroup()), *usual]):
        if main_pid(unit) in main_pids:
            return unit
    return None


def main_pid(unit: str) -> int | None:
    with contextlib.suppress(Error, ValueError):
        return int(systemctl("show", "--property=MainPID", "--", unit).partition("=")[2]) or None
    return None


def service_name(unit: str) -> str:
    return unit if unit.endswith(".service") else f"{unit}.service"


def members(unit: str, processes: Sequence[Process]) -> list[Process]:
    """Return those of the processes that a restart of the unit would take with it."""
    main = main_pid(unit)
    service = service_name(unit)
    return [process for process in processes if main in process.lineage() or service in services(process.cgroup())]


def systemctl(*arguments: str, timeout: float = 30) -> str:
    """Run systemctl and return its output, or raise Error."""
    import subprocess

    command = " ".join(["systemctl", *arguments])
    try:
        # In its own session, it is not hung up on when the SSH connection drops.
        done = subprocess.run(
            ["systemctl", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=False,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Error(f"`{command}` failed: {error}") from None
    if done.returncode:
        raise Error(f"`{command}` failed: {done.stderr.decode(errors='replace').strip().rstrip('.')}")
    return done.stdout.decode(errors="replace")
