# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which inventory groups hold a cluster's nodes. A group's name is a hint: the nodes and the API have the last word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

Groups = Mapping[str, Sequence[str]]

CHOSEN_NODES, CHOSEN_CONTROL_PLANES = "etchosts_nodes", "etchosts_control_plane"
KUBESPRAY_CONTROL_PLANES = ("kube_control_plane", "kube-master")
# The installers' own names: Kubespray, kubeasz, k3s (two layouts), RKE2, OpenShift.
CONTROL_PLANES = (*KUBESPRAY_CONTROL_PLANES, "kube_master", "server", "master", "rke2_servers", "masters")
WORKERS = ("kube_node", "kube-node", "agent", "node", "rke2_agents", "workers", "nodes")
OTHER_NODES = ("etcd", "calico_rr", "calico-rr", "k8s_cluster", "k8s-cluster", "k3s_cluster", "rke2_cluster")
# The inventory plugin's groups add hosts, and never change how the rest of the inventory is read.
_DISCOVERED = {"kubehosts_control_planes": "control plane", "kubehosts_workers": "worker", "kubehosts_discovered": ""}
NOBODY = "all,!all"

_WORDS = {
    "product": "kubernetes|kubespray|kubeadm|kube|microk8s|k8s|k3s|k0s|rke2|rke|openshift|ocp|okd|kops",
    "control_plane": "controlplane|master|plane|cp",
    "worker": "worker",
    "etcd": "etcd",
    # Other software uses these as often.
    "any_control_plane": "controller|control|server",
    "any_worker": "agent|node|minion",
    "any": "cluster",
    "filler": r"role|tag|group|pool|host|all|initial|init|first|main|primary|secondary|other|additional|extra|new|\d+",
}
_WORD = re.compile("|".join(f"(?P<{meaning}>{words})(?:s(?!erver|econdary))?" for meaning, words in _WORDS.items()))


class Hint(NamedTuple):
    # "control plane", "worker", or empty for a node of no known role.
    role: str
    # Whether the name could as well be about something other than Kubernetes.
    generic: bool


class Layout(NamedTuple):
    """The names of the groups that count."""

    nodes: list[str]
    control_planes: list[str]
    workers: list[str]
    # Set where no groups say who the control planes and the workers are. Every listed host is then a node too.
    everyone: bool


def hint(name: str) -> Hint | None:
    """Read a group's name by its words. One word that is not about a cluster disqualifies it."""
    parts = re.findall(r"[^\W_]+", name.lower())
    if any(_WORD.sub("", part) for part in parts):
        return None
    found = {word.lastgroup for part in parts for word in _WORD.finditer(part)} - {"filler"}
    for role, meaning in (("control plane", "control_plane"), ("worker", "worker"), ("", "etcd")):
        if meaning in found:
            return Hint(role, generic=False)
    for role, meaning in (("control plane", "any_control_plane"), ("worker", "any_worker")):
        if meaning in found:
            return Hint(role, generic="product" not in found)
    # A group for the whole cluster often holds its load balancer and its storage too.
    return Hint("", generic=True) if found else None


def layout(groups: Groups, controllers: Iterable[str] = ()) -> Layout:
    """`controllers` are Ansible's own machine under other names than localhost."""
    usual = {CONTROL_PLANES: "control plane", WORKERS: "worker", OTHER_NODES: ""}
    roles = {name: role for names, role in usual.items() for name in names if groups.get(name)}
    everyone = not roles
    others = [str(name) for name in groups if groups[name] and name not in roles and name not in _DISCOVERED]
    hints = {name: found for name in others if (found := hint(name))}
    roles |= {name: found.role for name, found in hints.items() if not found.generic}
    everyone = everyone and not {"control plane", "worker"} <= set(roles.values())
    if groups.get(CHOSEN_CONTROL_PLANES):
        roles[CHOSEN_CONTROL_PLANES] = "control plane"
    if not {"control plane", "worker"} <= set(roles.values()):
        # `[control]` is as often the machine that Ansible runs on.
        strangers = {*outsiders(groups), *controllers}
        roles |= {name: found.role for name, found in hints.items() if strangers.isdisjoint(groups[name])}
    roles |= {name: role for name, role in _DISCOVERED.items() if groups.get(name)}
    control_planes = [name for name, role in roles.items() if role == "control plane"]
    return Layout(
        nodes=[CHOSEN_NODES] if CHOSEN_NODES in groups else list(roles),
        control_planes=[CHOSEN_CONTROL_PLANES] if CHOSEN_CONTROL_PLANES in groups else control_planes,
        workers=[name for name, role in roles.items() if role == "worker"],
        everyone=everyone and CHOSEN_NODES not in groups,
    )


def members(groups: Groups, names: Iterable[str]) -> list[str]:
    """Return the hosts of the named groups, each once."""
    return list(dict.fromkeys(str(host) for name in names for host in groups.get(name, ())))


def is_kubespray(groups: Groups) -> bool:
    return any(name in groups for name in KUBESPRAY_CONTROL_PLANES)


def outsiders(groups: Groups) -> list[str]:
    """Return the controller and the bastions, which are nodes only if a group of nodes has them."""
    return [name for name in ("localhost", "bastion") if name in groups["all"]] + members(groups, ["bastion"])


def node_hosts(groups: Groups) -> list[str]:
    """Return the hosts that the groups make nodes."""
    found = layout(groups)
    grouped = members(groups, found.nodes)
    if not found.everyone:
        return grouped
    passed_over = {*grouped, *outsiders(groups)}
    return grouped + [str(host) for host in groups["all"] if host not in passed_over]


def control_plane_hosts(groups: Groups) -> list[str]:
    """Return the hosts that the groups name as control planes."""
    return members(groups, layout(groups).control_planes)


def node_pattern(groups: Groups) -> str:
    """Return a host pattern for a play on the nodes."""
    found = layout(groups)
    if not found.everyone:
        return _pattern(groups, found.nodes)
    grouped = set(members(groups, found.nodes))
    return ",".join(["all", *(f"!{host}" for host in dict.fromkeys(outsiders(groups)) if host not in grouped)])


def control_plane_pattern(groups: Groups) -> str:
    """Return a host pattern for a play on the hosts that groups name as control planes."""
    return _pattern(groups, layout(groups).control_planes) or NOBODY


def _pattern(groups: Groups, names: Sequence[str]) -> str:
    # Some separators in a group's name mean something else in a pattern.
    return ",".join(term for name in names for term in ([name] if re.fullmatch(r"[\w.-]+", name) else groups[name]))
