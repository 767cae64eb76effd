# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which inventory groups hold a cluster's nodes. A group's name is a hint: the nodes and the API have the last word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, IntEnum, auto
from typing import NamedTuple

Groups = Mapping[str, Sequence[str]]

CHOSEN_NODES = "etchosts_nodes"
CHOSEN_CONTROL_PLANES = "etchosts_control_plane"
KUBESPRAY_CONTROL_PLANES = ("kube_control_plane", "kube-master")
NOBODY = "all,!all"


class Role(Enum):
    CONTROL_PLANE = auto()
    WORKER = auto()
    # A node of no known role, such as an etcd member.
    OTHER = auto()


class Strength(IntEnum):
    """How sure a group's name is to be about Kubernetes."""

    # Other software uses it as often, like `servers`.
    GENERIC = auto()
    # It is one of Kubernetes' roles, like `control_plane`.
    ROLE = auto()
    # It has the product's name too, like `k3s_servers`.
    PRODUCT = auto()


class Hint(NamedTuple):
    role: Role
    strength: Strength


class Layout(NamedTuple):
    """The names of the groups that count."""

    nodes: list[str]
    control_planes: list[str]
    workers: list[str]
    # Set where no groups say who the control planes and the workers are. Every listed host is then a node too.
    everyone: bool


# The groups of Kubespray, kubeasz and RKE2, which no other software uses.
_OWN_GROUPS = {
    **dict.fromkeys((*KUBESPRAY_CONTROL_PLANES, "kube_master", "rke2_servers"), Role.CONTROL_PLANE),
    **dict.fromkeys(("kube_node", "kube-node", "rke2_agents"), Role.WORKER),
}
# Those of k3s, OpenShift and RKE2's older layout, which it does.
_PLAIN_GROUPS = {
    **dict.fromkeys(("server", "master", "masters"), Role.CONTROL_PLANE),
    **dict.fromkeys(("agent", "node", "workers", "nodes"), Role.WORKER),
}
_FURTHER_GROUPS = dict.fromkeys(
    ("etcd", "calico_rr", "calico-rr", "k8s_cluster", "k8s-cluster", "k3s_cluster", "rke2_cluster"), Role.OTHER
)
# The inventory plugin's groups add hosts, and never change how the rest of the inventory is read.
_DISCOVERED_GROUPS = {
    "kubehosts_control_planes": Role.CONTROL_PLANE,
    "kubehosts_workers": Role.WORKER,
    "kubehosts_discovered": Role.OTHER,
}

_WORDS = {
    "product": "kubernetes|kubespray|kubeadm|kube|microk8s|k8s|k3s|k0s|rke2|rke|openshift|ocp|okd|kops",
    "control_plane": "controlplane|master|plane|cp",
    "worker": "worker",
    "etcd": "etcd",
    "any_control_plane": "controller|control|server",
    "any_worker": "agent|node|minion",
    "cluster": "cluster",
    "filler": (
        r"role|tag|group|pool|host|all|initial|init|first|main|primary|secondary|other|additional|extra|new|io|\d+"
    ),
}
_WORD = re.compile("|".join(f"(?P<{meaning}>{words})(?:s(?!erver|econdary))?" for meaning, words in _WORDS.items()))
# The first of these meanings that a name has gives its role.
_ROLE_WORDS = {
    "control_plane": Hint(Role.CONTROL_PLANE, Strength.ROLE),
    "worker": Hint(Role.WORKER, Strength.ROLE),
    "etcd": Hint(Role.OTHER, Strength.ROLE),
    "any_control_plane": Hint(Role.CONTROL_PLANE, Strength.GENERIC),
    "any_worker": Hint(Role.WORKER, Strength.GENERIC),
}


def hint(name: str) -> Hint | None:
    """Read a group's name by its words.

    A word that is not about a cluster disqualifies it, unless it is in a prefix before both Kubernetes and a role.
    Inventory plugins add such prefixes, as NetBox's does with `device_roles_`.
    """
    meanings: set[str | None] = set()
    has_prefix = False
    for part in re.findall(r"[^\W_]+", name.lower()):
        if _WORD.sub("", part):
            meanings.clear()
            has_prefix = True
        else:
            meanings.update(word.lastgroup for word in _WORD.finditer(part))
    by_role = next((role_hint for meaning, role_hint in _ROLE_WORDS.items() if meaning in meanings), None)
    if by_role and "product" in meanings:
        return Hint(by_role.role, Strength.PRODUCT)
    if has_prefix or not meanings - {"filler"}:
        return None
    # A group for the whole cluster often holds its load balancer and its storage too.
    return by_role or Hint(Role.OTHER, Strength.GENERIC)


def layout(groups: Groups, controllers: Iterable[str] = ()) -> Layout:
    """Return the groups that count. `controllers` are Ansible's own machine under other names than localhost.

    Ever weaker names are taken until the groups name both the control planes and the workers.
    """
    hints = _hints(groups)
    roles = _present(groups, _OWN_GROUPS)
    weakest = Strength.PRODUCT
    if not _has_both_roles(roles):
        roles |= _present(groups, _PLAIN_GROUPS)
        weakest = Strength.ROLE
    roles |= _present(groups, _FURTHER_GROUPS)
    has_installers_group = bool(roles)
    roles |= {name: group_hint.role for name, group_hint in hints.items() if group_hint.strength >= weakest}
    groups_tell = has_installers_group or _has_both_roles(roles) or CHOSEN_NODES in groups

    roles |= _present(groups, {CHOSEN_CONTROL_PLANES: Role.CONTROL_PLANE})
    if not _has_both_roles(roles):
        # `[control]` is as often the machine that Ansible runs on.
        strangers = {*outsiders(groups), *controllers}
        roles |= {name: group_hint.role for name, group_hint in hints.items() if strangers.isdisjoint(groups[name])}
    roles |= _present(groups, _DISCOVERED_GROUPS)

    control_planes = [name for name, role in roles.items() if role is Role.CONTROL_PLANE]
    return Layout(
        nodes=[CHOSEN_NODES] if CHOSEN_NODES in groups else list(roles),
        control_planes=[CHOSEN_CONTROL_PLANES] if CHOSEN_CONTROL_PLANES in groups else control_planes,
        workers=[name for name, role in roles.items() if role is Role.WORKER],
        everyone=not groups_tell,
    )


def members(groups: Groups, names: Iterable[str]) -> list[str]:
    """Return the hosts of the named groups, each once."""
    return list(dict.fromkeys(str(host) for name in names for host in groups.get(name, ())))


def is_kubespray(groups: Groups) -> bool:
    return any(name in groups for name in KUBESPRAY_CONTROL_PLANES)


def outsiders(groups: Groups) -> list[str]:
    """Return the controller and the bastions, which are nodes only if a group of nodes has them."""
    by_name = [name for name in ("localhost", "bastion") if name in groups["all"]]
    return by_name + members(groups, ["bastion"])


def node_hosts(groups: Groups) -> list[str]:
    """Return the hosts that the groups make nodes."""
    counting = layout(groups)
    grouped = members(groups, counting.nodes)
    if not counting.everyone:
        return grouped
    passed_over = {*grouped, *outsiders(groups)}
    return grouped + [str(host) for host in groups["all"] if host not in passed_over]


def control_plane_hosts(groups: Groups) -> list[str]:
    """Return the hosts that the groups name as control planes."""
    return members(groups, layout(groups).control_planes)


def node_pattern(groups: Groups) -> str:
    """Return a host pattern for a play on the nodes."""
    counting = layout(groups)
    if not counting.everyone:
        return _pattern(groups, counting.nodes)
    grouped = set(members(groups, counting.nodes))
    exceptions = [f"!{host}" for host in dict.fromkeys(outsiders(groups)) if host not in grouped]
    return ",".join(["all", *exceptions])


def control_plane_pattern(groups: Groups) -> str:
    """Return a host pattern for a play on the hosts that groups name as control planes."""
    return _pattern(groups, layout(groups).control_planes) or NOBODY


def _hints(groups: Groups) -> dict[str, Hint]:
    """Return what their words say of the groups that have hosts."""
    hints = {}
    for name in map(str, groups):
        if groups[name] and name not in _DISCOVERED_GROUPS and (group_hint := hint(name)):
            hints[name] = group_hint
    return hints


def _present(groups: Groups, roles: Mapping[str, Role]) -> dict[str, Role]:
    """Return those of the named groups that have hosts."""
    return {name: role for name, role in roles.items() if groups.get(name)}


def _has_both_roles(roles: Mapping[str, Role]) -> bool:
    return {Role.CONTROL_PLANE, Role.WORKER} <= set(roles.values())


def _pattern(groups: Groups, names: Sequence[str]) -> str:
    """Return a pattern of the groups. One whose name has a pattern's separator in it is given by its hosts."""
    terms: list[str] = []
    for name in names:
        if re.fullmatch(r"[\w.-]+", name):
            terms.append(name)
        else:
            terms += groups[name]
    return ",".join(terms)
