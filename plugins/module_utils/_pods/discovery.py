# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the node's host-network pods, from /proc alone."""

from __future__ import annotations

from typing import NamedTuple

from .._system.containers import CONTROL_PLANE_NAMESPACES, pod_names, pod_uid
from .._system.proc import namespace_of, pids, read_proc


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
