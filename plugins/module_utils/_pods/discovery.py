# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the node's host-network pods, from /proc alone."""

from __future__ import annotations

import contextlib
import os
import re
from typing import NamedTuple

from .._system.proc import namespace_of, pids, read_proc

POD_LOGS = "/var/log/pods"
# Anyone's pod may run a program called kube-apiserver. The node's own is in one of these; "" is an unknown one.
CONTROL_PLANE_NAMESPACES = ("kube-system", "openshift-kube-apiserver", "")

# cgroupfs: kubepods/burstable/pod<uid>. systemd: kubepods-burstable-pod<uid, with _ for ->.slice.
_POD_CGROUP = re.compile(rb"kubepods[^\n]*?[/-]pod([0-9a-f][0-9a-f_-]{31,})")


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    apiserver: bool
    # The processes in each of its mount namespaces.
    containers: list[list[int]]


def pod_uid(cgroup: bytes) -> str | None:
    found = _POD_CGROUP.search(cgroup)
    return found[1].decode().replace("_", "-") if found else None


def pod_names() -> dict[str, tuple[str, str]]:
    """Map pod UIDs to namespace and name."""
    folders: list[str] = []
    with contextlib.suppress(OSError):
        folders = os.listdir(POD_LOGS)
    return {parts[2]: (parts[0], parts[1]) for parts in (folder.split("_") for folder in folders) if len(parts) == 3}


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
