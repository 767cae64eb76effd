# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the host-network pods in /proc, and open the hosts files that they have: kubelet's copy, or the node's."""

from __future__ import annotations

import contextlib
import os
import stat
from typing import Iterator, NamedTuple

from .._hosts.defaults import SYSTEM_PATH
from .._system import mounts
from .._system.proc import namespace_of, pids, read_proc
from .._system.processes import CONTROL_PLANE_NAMESPACES, pod_names, pod_uid


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    apiserver: bool
    # The processes in each of its mount namespaces.
    containers: list[list[int]]


def host_network_pods() -> list[Pod]:
    network = namespace_of("self", "net")
    containers: dict[str, dict[str, list[int]]] = {}
    apiservers = set()
    for pid in pids():
        uid = pod_uid(read_proc(pid, "cgroup"))
        # The pods of nested nodes, as kind has them, are in /proc too, but on their own node's network.
        mounts = namespace_of(pid, "mnt") if uid and namespace_of(pid, "net") == network else None
        if uid and mounts:
            containers.setdefault(uid, {}).setdefault(mounts, []).append(pid)
            if read_proc(pid, "comm") == b"kube-apiserver\n":
                apiservers.add(uid)
    names = pod_names() if containers else {}
    pods = []
    for uid, found in containers.items():
        namespace, name = names.get(uid, ("", uid))
        apiserver = uid in apiservers and namespace in CONTROL_PLANE_NAMESPACES
        pods.append(Pod(uid, namespace, name, apiserver, list(found.values())))
    return sorted(pods, key=lambda pod: (pod.namespace, pod.name))


class View(NamedTuple):
    # kubelet's copy, as against a mount of the node's file.
    is_copy: bool
    # No path on the node leads to it any more, so nobody will update it.
    orphaned: bool
    # An O_PATH descriptor, through a writable mount if there is one.
    fd: int
    writable: bool
    inode: tuple[int, int]


def _inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


class Views:
    def __init__(self, descriptors: contextlib.ExitStack) -> None:
        self._descriptors = descriptors
        self._table = mounts.parse(read_proc("self", "mountinfo"))
        self._device, root = mounts.source_of(os.path.realpath(SYSTEM_PATH), self._table) or ("", "")
        folder, name = os.path.split(root)
        # The safe write parks the file under this name for a moment.
        self._root, self._stand_in = root, os.path.join(folder, f".{name}.kubehosts-new")
        self._in_every_root = b"hosts" if "hosts" in name else b""

    def of(self, pod: Pod) -> list[View]:
        views: list[View] = []
        for processes in pod.containers:
            # Any process will do, unless it has just ended.
            for pid in processes:
                found = list(self._of_process(pid, pod.uid))
                views += found
                if found or read_proc(pid, "cmdline"):
                    break
        return views

    def _of_process(self, pid: int, uid: str) -> Iterator[View]:
        folder = f"/pods/{uid}/"
        for mount in mounts.parse(read_proc(pid, "mountinfo"), self._in_every_root):
            # The pod's volumes are under its folder too, and there it can make any path it likes.
            is_copy = mount.root.partition(folder)[2] == "etc-hosts"
            is_ours = mount.device == self._device and (
                mount.root == self._root or mount.root.startswith(self._stand_in)
            )
            fd = self._open(f"/proc/{pid}/root", mount.point) if is_copy or is_ours else None
            # Another mount may lie on top of this one.
            if fd is None or mounts.mount_id(fd) != mount.id:
                continue
            inode = _inode(os.fstat(fd))
            if not is_copy:
                yield View(False, inode != _inode(os.stat(SYSTEM_PATH)), fd, mount.writable, inode)
                continue
            # The node's path is writable even where the container's mount is not.
            opened = (self._open("/", path) for path in mounts.paths_to(mount, self._table))
            own = next((one for one in opened if one is not None and _inode(os.fstat(one)) == inode), None)
            yield View(True, True, fd, mount.writable, inode) if own is None else View(True, False, own, True, inode)

    def _open(self, top: str, path: str) -> int | None:
        """Return None where there is no regular file. Any other failure must not pass for a pod without one."""
        try:
            fd = mounts.open_beneath(top, path)
        except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
            return None
        except PermissionError:
            # /proc also answers so for a process that has just ended.
            if os.path.exists(os.path.dirname(top)):
                raise
            return None
        self._descriptors.callback(os.close, fd)
        return fd if stat.S_ISREG(os.fstat(fd).st_mode) else None
