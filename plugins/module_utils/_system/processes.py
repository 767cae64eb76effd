# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's Kubernetes processes, and the pods and containers that they are in."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import time
from typing import Callable, NamedTuple, Sequence

from .._base.errors import Error
from .proc import namespace_of, pids, read_proc

POD_LOGS = "/var/log/pods"
# Anyone's pod may run a program called kube-apiserver. The node's own is in one of these; "" is an unknown one.
CONTROL_PLANE_NAMESPACES = ("kube-system", "openshift-kube-apiserver", "openshift-etcd", "")

# cgroupfs: kubepods/burstable/pod<uid>. systemd: kubepods-burstable-pod<uid, with _ for ->.slice.
_POD_CGROUP = rb"kubepods[^\n]*?[/-]pod([0-9a-f][0-9a-f_-]{31,})"


def pod_uid(cgroup: bytes) -> str | None:
    found = re.search(_POD_CGROUP, cgroup) if b"kubepods" in cgroup else None
    return found[1].decode().replace("_", "-") if found else None


def pod_names() -> dict[str, tuple[str, str]]:
    """Map pod UIDs to namespace and name."""
    folders: list[str] = []
    with contextlib.suppress(OSError):
        folders = os.listdir(POD_LOGS)
    return {parts[2]: (parts[0], parts[1]) for parts in (folder.split("_") for folder in folders) if len(parts) == 3}


def is_workload(cgroup: bytes) -> bool:
    """Whether a logged-in user or an ordinary pod runs the process, which is then no part of the node."""
    uid = pod_uid(cgroup)
    if uid:
        return pod_names().get(uid, ("", ""))[0] not in CONTROL_PLANE_NAMESPACES
    return b"/user.slice/" in cgroup


def services(cgroup: bytes) -> list[str]:
    return re.findall(r"/([\w:.@-]+\.service)$", os.fsdecode(cgroup), re.M)


def restart_command(cgroup: bytes, program: str) -> str:
    """Return the command that restarts a program in a container that is no pod."""
    found = re.search(rb"/(docker|libpod)[/-]([0-9a-f]{12})", cgroup)
    if found:
        return f"{'docker' if found[1] == b'docker' else 'podman'} restart {found[2].decode()}"
    own = [unit for unit in services(cgroup) if "api" in unit]
    return f"systemctl restart {own[0]}" if own else f"docker restart {program}"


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
        return _parent(self.pid)

    def lineage(self) -> list[int]:
        """Return its ID, and those of its parent and further ancestors."""
        found = [self.pid]
        while (parent := _parent(found[-1])) > 1:
            found.append(parent)
        return found

    def open_files(self) -> list[str]:
        return [os.path.realpath(link) for link in glob.glob(f"/proc/{self.pid}/fd/*")]

    def cgroup(self) -> bytes:
        return read_proc(self.pid, "cgroup")

    def in_pod(self) -> bool:
        return pod_uid(self.cgroup()) is not None

    def with_flags(self, flags: Sequence[str]) -> Process:
        """Add settings that it has from elsewhere than its command line, which outranks them."""
        return self._replace(argv=(*self.argv[:1], *flags, *self.argv[1:]))


def _parent(pid: int) -> int:
    return int((_stat(pid) or [b"", b"0"])[1])


def _stat(pid: int) -> list[bytes]:
    return read_proc(pid, "stat").rpartition(b")")[2].split()


def find(*names: str, need_root: bool = True) -> list[Process]:
    """Return the node's own processes of these names, oldest first.

    Only root can tell whose network a process is on. Without `need_root`, any other user takes it for the node's.
    """
    found = []
    for pid in pids():
        name = os.fsdecode(read_proc(pid, "comm")).rstrip("\n")
        if name in names and not is_workload(read_proc(pid, "cgroup")) and _on_our_network(pid, need_root):
            fields, argv = _stat(pid), os.fsdecode(read_proc(pid, "cmdline")).rstrip("\0")
            if fields and argv:
                found.append(Process(pid, int(fields[19]), name, tuple(argv.split("\0"))))
    return sorted(found, key=lambda process: process.started)


def _on_our_network(pid: int, need_root: bool) -> bool:
    try:
        return namespace_of(pid, "net") == namespace_of("self", "net")
    except Error:
        if need_root:
            raise
        return True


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


def wait_until_clear(problem: Callable[[], str], timeout: float, interval: float = 0.1) -> str:
    """Ask until there is no problem or no time left, and return the last answer."""
    deadline = time.monotonic() + timeout
    while True:
        answer = problem()
        if not answer or time.monotonic() >= deadline:
            return answer
        time.sleep(interval)


def wait_until(condition: Callable[[], bool], timeout: float) -> bool:
    """Return whether the condition came to hold in time."""
    return not wait_until_clear(lambda: "" if condition() else "not yet", timeout)
