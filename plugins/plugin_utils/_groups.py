# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which inventory groups hold a cluster's nodes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

Groups = Mapping[str, Sequence[str]]

KUBESPRAY_CONTROL_PLANES = ("kube_control_plane", "kube-master")
# Kubespray, kubeasz, k3s (two layouts), RKE2, OpenShift.
CONTROL_PLANES = (*KUBESPRAY_CONTROL_PLANES, "kube_master", "server", "master", "rke2_servers", "masters")
WORKERS = ("kube_node", "kube-node", "agent", "node", "rke2_agents", "workers", "nodes")
OTHER_NODES = ("etcd", "calico_rr", "calico-rr", "k8s_cluster", "k8s-cluster", "k3s_cluster", "rke2_cluster")
NOBODY = "all,!all"


def members(groups: Groups, names: Iterable[str]) -> list[str]:
    """Return the hosts of the named groups, each once."""
    return list(dict.fromkeys(str(host) for name in names for host in groups.get(name, ())))


def is_kubespray(groups: Groups) -> bool:
    return any(name in groups for name in KUBESPRAY_CONTROL_PLANES)


def node_groups(groups: Groups) -> list[str]:
    """Return the groups whose hosts get written. None of them means: every listed host."""
    if "etchosts_nodes" in groups:
        return ["etchosts_nodes"]
    usual = [name for name in (*CONTROL_PLANES, *WORKERS, *OTHER_NODES) if groups.get(name)]
    return [*usual, "etchosts_control_plane"] if usual and "etchosts_control_plane" in groups else usual


def control_plane_groups(groups: Groups) -> list[str]:
    if "etchosts_control_plane" in groups:
        return ["etchosts_control_plane"]
    return [name for name in CONTROL_PLANES if groups.get(name)]


def bastions(groups: Groups) -> list[str]:
    return members(groups, ["bastion"]) + (["bastion"] if "bastion" in groups["all"] else [])


def node_pattern(groups: Groups) -> str:
    """Return a host pattern for a play on the nodes."""
    # Ansible warns about a pattern that matches nothing, so only exclude what exists.
    never = [f"!{name}" for name in ("localhost", "bastion") if name in groups or name in groups["all"]]
    return ",".join(node_groups(groups) or ["all", *never])


def control_plane_pattern(groups: Groups) -> str:
    """Return a host pattern for a play on the control planes."""
    return ",".join(control_plane_groups(groups)) or NOBODY
