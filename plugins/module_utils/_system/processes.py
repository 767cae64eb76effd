# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's Kubernetes processes, and the systemd units that run them."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import time
from typing import Callable, NamedTuple, Sequence

from .._base.errors import Error
from .proc import namespace_of, pids, read_proc


class Process(NamedTuple):
    pid: int
    # Clock ticks since boot. With the PID, this names one process for good.
    started: int
    name: str
    argv: tuple[str, ...]

    def is_running(self) -> bool:
        fields = _stat(self.pid)
        return bool(fields) and fields[0] != b"Z" and int(fields[19]) == self.started

    def signal(self, number: int) -> None:
        if self.is_running():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def start_time(self) -> float:
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + self.started / os.sysconf("SC_CLK_TCK")

    def flag(self, name: str, default: str = "") -> str:
        return (flag_values(self.argv, name) or [default])[-1]

    def path(self, path: str) -> str:
        """Return where we find a file that the process knows as `path`."""
        return f"/proc/{self.pid}/root{path}" if path.startswith("/") else f"/proc/{self.pid}/cwd/{path}"

    def parent(self) -> int:
        return int((_stat(self.pid) or [b"", b"0"])[1])


def _stat(pid: int) -> list[bytes]:
    return read_proc(pid, "stat").rpartition(b")")[2].split()


def find(*names: str) -> list[Process]:
    """Return the processes of these names on the node's own network, oldest first."""
    network = namespace_of("self", "net")
    found = []
    for pid in pids():
        name = os.fsdecode(read_proc(pid, "comm")).rstrip("\n")
        # What a logged-in user runs, such as a test's apiserver, is no part of the node.
        if name in names and b"/user.slice/" not in read_proc(pid, "cgroup") and namespace_of(pid, "net") == network:
            fields, argv = _stat(pid), os.fsdecode(read_proc(pid, "cmdline")).rstrip("\0")
            if fields and argv:
                found.append(Process(pid, int(fields[19]), name, tuple(argv.split("\0"))))
    return sorted(found, key=lambda process: process.started)


def flag_values(argv: Sequence[str], name: str) -> list[str]:
    """Return each value of --name=value or --name value. Kubernetes takes _ for - in a flag's name."""
    values = []
    for word, following in zip(argv, [*argv[1:], ""]):
        flag, equals, value = word.partition("=")
        if flag.replace("_", "-") == f"--{name}":
            values.append(value if equals else following)
    return values


def go_duration(text: str) -> float:
    units = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3}
    return sum(float(amount) * units[unit] for amount, unit in re.findall(r"(\d+\.?\d*|\.\d+)(ms|h|m|s)", text))


def unit_of(process: Process, usual: Sequence[str] = ()) -> str | None:
    """Return the unit whose main process this is, or its parent. Restarting any other would hit something else."""
    if not shutil.which("systemctl"):
        return None
    # kubelet can move itself out of its unit's cgroup, hence the usual names.
    in_cgroup = re.findall(r"/([^/\n]+\.service)$", os.fsdecode(read_proc(process.pid, "cgroup")), re.M)
    parent = process.parent()
    # sshd or a container runtime is the parent of what someone started by hand.
    supervised = re.match(rb"(?:ba|da)?sh$|rke2|k0s|.*\.sh$|kube", read_proc(parent, "comm"))
    for unit in dict.fromkeys([*in_cgroup, *usual]):
        with contextlib.suppress(Error):
            main = systemctl("show", "--property=MainPID", "--", unit).strip()
            if main == f"MainPID={process.pid}" or (supervised and main == f"MainPID={parent}"):
                return str(unit)
    return None


def systemctl(*arguments: str, timeout: float = 30) -> str:
    command = " ".join(["systemctl", *arguments])
    try:
        # In its own session, it is not hung up on when the SSH connection drops.
        done = subprocess.run(
            ["systemctl", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Error(f"`{command}` failed: {error}") from None
    if done.returncode:
        raise Error(f"`{command}` failed: {done.stderr.decode(errors='replace').strip().rstrip('.')}")
    return done.stdout.decode(errors="replace")


def wait_until_clear(problem: Callable[[], str], timeout: float, interval: float = 0.1) -> str:
    """Ask until there is no problem or no time left, and return the last answer."""
    deadline = time.monotonic() + timeout
    while True:
        answer = problem()
        if not answer or time.monotonic() >= deadline:
            return answer
        time.sleep(interval)
