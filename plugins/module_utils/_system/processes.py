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
    """Return the UID of the pod that has this cgroup, if a pod does."""
    if b"kubepods" not in cgroup:
        return None
    match = re.search(_POD_CGROUP, cgroup)
    return match[1].decode().replace("_", "-") if match else None


class PodName(NamedTuple):
    namespace: str
    name: str


def pod_names() -> dict[str, PodName]:
    """Return the name of each pod on the node by its UID, from the folders of their logs."""
    names = {}
    with contextlib.suppress(OSError):
        for folder in os.listdir(POD_LOGS):
            if folder.count("_") == 2:
                namespace, name, uid = folder.split("_")
                names[uid] = PodName(namespace, name)
    return names


def is_workload(cgroup: bytes) -> bool:
    """Whether a logged-in user or an ordinary pod runs the process, which is then no part of the node."""
    uid = pod_uid(cgroup)
    if uid:
        return pod_names().get(uid, PodName("", uid)).namespace not in CONTROL_PLANE_NAMESPACES
    return b"/user.slice/" in cgroup


def services(cgroup: bytes) -> list[str]:
    """Return the systemd services that a process with this cgroup is in."""
    return re.findall(r"/([\w:.@-]+\.service)$", os.fsdecode(cgroup), re.M)


def restart_command(cgroup: bytes, program: str) -> str:
    """Return the command that restarts a program in a container that is no pod."""
    container = re.search(rb"/(docker|libpod)[/-]([0-9a-f]{12})", cgroup)
    if container:
        runtime = "docker" if container[1] == b"docker" else "podman"
        return f"{runtime} restart {container[2].decode()}"
    units = [unit for unit in services(cgroup) if "api" in unit]
    return f"systemctl restart {units[0]}" if units else f"docker restart {program}"


class Process(NamedTuple):
    pid: int
    # Clock ticks since boot. With the PID, this names one process for good.
    started: int
    name: str
    argv: tuple[str, ...]

    def is_running(self) -> bool:
        status = _status(self.pid)
        return status is not None and not status.is_zombie and status.started == self.started

    def signal(self, number: int) -> None:
        if self.is_running():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def start_time(self) -> float:
        """Return when it started, by the wall clock."""
        booted_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return booted_at + self.started / os.sysconf("SC_CLK_TCK")

    def flag(self, name: str, default: str = "") -> str:
        """Return the last value that its command line gives the flag."""
        values = flag_values(self.argv, name)
        return values[-1] if values else default

    def path(self, path: str) -> str:
        """Return where we find a file that the process knows as `path`."""
        return f"/proc/{self.pid}/root{path}" if path.startswith("/") else f"/proc/{self.pid}/cwd/{path}"

    def parent(self) -> int:
        return _parent(self.pid)

    def lineage(self) -> list[int]:
        """Return its ID, and those of its parent and further ancestors."""
        lineage = [self.pid]
        while (parent := _parent(lineage[-1])) > 1:
            lineage.append(parent)
        return lineage

    def open_files(self) -> list[str]:
        return [os.path.realpath(link) for link in glob.glob(f"/proc/{self.pid}/fd/*")]

    def cgroup(self) -> bytes:
        return read_proc(self.pid, "cgroup")

    def in_pod(self) -> bool:
        return pod_uid(self.cgroup()) is not None

    def with_flags(self, flags: Sequence[str]) -> Process:
        """Add settings that it has from elsewhere than its command line, which outranks them."""
        return self._replace(argv=(*self.argv[:1], *flags, *self.argv[1:]))


class _Status(NamedTuple):
    is_zombie: bool
    parent: int
    started: int


def _status(pid: int) -> _Status | None:
    """Read /proc/PID/stat, or return None if the process has ended."""
    # The program's name comes before these fields, in brackets, and may hold anything.
    fields = read_proc(pid, "stat").rpartition(b")")[2].split()
    if not fields:
        return None
    return _Status(is_zombie=fields[0] == b"Z", parent=int(fields[1]), started=int(fields[19]))


def _parent(pid: int) -> int:
    status = _status(pid)
    return status.parent if status else 0


def find(*names: str, need_root: bool = True) -> list[Process]:
    """Return the node's own processes of these names, oldest first.

    Only root can tell whose network a process is on. Without `need_root`, any other user takes it for the node's.
    """
    processes = []
    for pid in pids():
        name = os.fsdecode(read_proc(pid, "comm")).rstrip("\n")
        if name not in names or is_workload(read_proc(pid, "cgroup")) or not _on_our_network(pid, need_root):
            continue
        status = _status(pid)
        command_line = os.fsdecode(read_proc(pid, "cmdline")).rstrip("\0")
        if status and command_line:
            processes.append(Process(pid, status.started, name, tuple(command_line.split("\0"))))
    return sorted(processes, key=lambda process: process.started)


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
    """Return the seconds in a duration such as 1m10s."""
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
