# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the host-network pods in /proc, and open the hosts files that they have: kubelet's copy, or the node's."""

from __future__ import annotations

import contextlib
import os
import stat
from typing import Iterator, NamedTuple, Tuple

from .._hosts.defaults import SYSTEM_PATH
from .._system import mounts
from .._system.proc import namespace_of, pids, read_proc
from .._system.processes import CONTROL_PLANE_NAMESPACES, PodName, pod_names, pod_uid

# A device, and the number of an inode on it.
Inode = Tuple[int, int]


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    apiserver: bool
    # The processes in each of its mount namespaces.
    containers: list[list[int]]


def host_network_pods() -> list[Pod]:
    """Return the pods that have a process on this node's own network, by name."""
    network = namespace_of("self", "net")
    containers: dict[str, dict[str, list[int]]] = {}
    apiservers = set()
    for pid in pids():
        uid = pod_uid(read_proc(pid, "cgroup"))
        # The pods of nested nodes, as kind has them, are in /proc too, but on their own node's network.
        if not uid or namespace_of(pid, "net") != network:
            continue
        mount_namespace = namespace_of(pid, "mnt")
        if mount_namespace:
            containers.setdefault(uid, {}).setdefault(mount_namespace, []).append(pid)
            if read_proc(pid, "comm") == b"kube-apiserver\n":
                apiservers.add(uid)
    names = pod_names() if containers else {}
    pods = []
    for uid, pids_by_namespace in containers.items():
        namespace, name = names.get(uid, PodName("", uid))
        is_apiserver = uid in apiservers and namespace in CONTROL_PLANE_NAMESPACES
        pods.append(Pod(uid, namespace, name, is_apiserver, list(pids_by_namespace.values())))
    return sorted(pods, key=lambda pod: (pod.namespace, pod.name))


class View(NamedTuple):
    """A hosts file that a pod has mounted."""

    # kubelet's copy, as against a mount of the node's file.
    is_copy: bool
    # No path on the node leads to it any more, so nobody will update it.
    orphaned: bool
    # An O_PATH descriptor, through a writable mount if there is one.
    fd: int
    writable: bool
    inode: Inode


def _inode(status: os.stat_result) -> Inode:
    return status.st_dev, status.st_ino


class Views:
    """Finds pods' hosts files. They stay open until `descriptors` closes."""

    def __init__(self, descriptors: contextlib.ExitStack) -> None:
        self._descriptors = descriptors
        self._table = mounts.parse(read_proc("self", "mountinfo"))
        self._device, root = mounts.source_of(os.path.realpath(SYSTEM_PATH), self._table) or ("", "")
        folder, name = os.path.split(root)
        self._root = root
        # The safe write parks the file under this name for a moment.
        self._stand_in = os.path.join(folder, f".{name}.kubehosts-new")
        # Both kinds of mount have this in their root, which spares us parsing all the others.
        self._in_every_root = b"hosts" if "hosts" in name else b""

    def of(self, pod: Pod) -> list[View]:
        views: list[View] = []
        for processes in pod.containers:
            # Any process will do, unless it has just ended.
            for pid in processes:
                its_views = list(self._of_process(pid, pod.uid))
                views += its_views
                if its_views or read_proc(pid, "cmdline"):
                    break
        return views

    def _of_process(self, pid: int, uid: str) -> Iterator[View]:
        folder = f"/pods/{uid}/"
        for mount in mounts.parse(read_proc(pid, "mountinfo"), self._in_every_root):
            # The pod's volumes are under its folder too, and there it can make any path it likes.
            is_copy = mount.root.partition(folder)[2] == "etc-hosts"
            if not (is_copy or self._is_of_node_file(mount)):
                continue
            fd = self._open(f"/proc/{pid}/root", mount.point)
            # Another mount may lie on top of this one.
            if fd is None or mounts.mount_id(fd) != mount.id:
                continue
            view = View(is_copy, orphaned=True, fd=fd, writable=mount.writable, inode=_inode(os.fstat(fd)))
            if is_copy:
                yield self._by_node_path(view, mount) or view
            else:
                yield view._replace(orphaned=view.inode != _inode(os.stat(SYSTEM_PATH)))

    def _is_of_node_file(self, mount: mounts.Mount) -> bool:
        return mount.device == self._device and (mount.root == self._root or mount.root.startswith(self._stand_in))

    def _by_node_path(self, view: View, mount: mounts.Mount) -> View | None:
        """Open kubelet's copy by a path on the node, which is writable even where the container's mount is not."""
        for path in mounts.paths_to(mount, self._table):
            fd = self._open("/", path)
            if fd is not None and _inode(os.fstat(fd)) == view.inode:
                return view._replace(orphaned=False, fd=fd, writable=True)
        return None

    def _open(self, top: str, path: str) -> int | None:
        """Open a regular file, or return None if there is none. No other failure may pass for a pod without one."""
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
