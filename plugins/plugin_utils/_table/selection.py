# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Who is listed, who is written, and who is left alone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...module_utils._base.finding import Finding
from . import groups as group_rules
from . import values
from .groups import CHOSEN_CONTROL_PLANES, CHOSEN_NODES, Groups
from .host_patterns import HostPatterns
from .settings import ClusterSettings
from .values import InvalidError, Variables

MAX_HOSTS = 20_000
FOUND_IN_API = "the cluster has a Node of that name and address"


class Inventory(NamedTuple):
    """One cluster's whole inventory, whatever the play's hosts and the limit are."""

    groups: Groups
    variables: Callable[[str], Variables]
    # These know the other clusters' hosts too, so that a setting for all clusters may name those.
    patterns: HostPatterns
    # What the play, the role or a task sets.
    overrides: Variables


class Selection(NamedTuple):
    listed: Sequence[str] = ()
    # Known-down ones too.
    nodes: Sequence[str] = ()
    known_down: Sequence[str] = ()
    # By their groups alone.
    control_planes: Sequence[str] = ()
    kubelets: Sequence[str] = ()
    # Whether etchosts_nodes and etchosts_control_plane have the last word.
    nodes_chosen: bool = False
    control_planes_chosen: bool = False
    # Excluded by their own or their group's name, which vouches for their going.
    exempt_from_max_loss: Sequence[str] = ()
    # The hosts for each reason to be, or not to be, a node.
    reasons: Mapping[str, Sequence[str]] = {}

    def listed_only(self) -> list[str]:
        nodes = set(self.nodes)
        return [host for host in self.listed if host not in nodes]


def select(inventory: Inventory, hosts: Mapping[str, Variables], findings: list[Finding]) -> Selection:
    """Sort the hosts, given the variables of each. `known_down` may still have hosts that are no nodes."""
    groups = inventory.groups
    outsiders = {*group_rules.outsiders(groups), *(host for host in hosts if _is_controller(hosts[host]))}
    layout = group_rules.layout(groups, outsiders)
    why = {host: name for name in reversed(layout.nodes) for host in group_rules.members(groups, [name])}
    listed = [host for host in hosts if host in why or host not in outsiders]

    def matching(variable: str) -> tuple[set[str] | None, list[str]]:
        settings = ClusterSettings({host: hosts[host] for host in listed}, inventory.overrides, findings)
        words = settings.get(variable, values.words)
        return _matching(inventory, variable, words, findings) if words else (None, [])

    wanted = matching("etchosts_hosts")[0]
    if wanted is not None:
        listed = [host for host in listed if host in wanted]
        if not listed and hosts:
            findings.append(Finding("invalid_inventory", "etchosts_hosts matches no host. Fix the pattern."))
    excluded, exempt_from_max_loss = matching("etchosts_exclude")
    known_down = matching("etchosts_known_down")[0] or set()

    def kept(candidates: list[str]) -> list[str]:
        return [host for host in candidates if host not in (excluded or ())]

    nodes = kept(list(dict.fromkeys(group_rules.members(groups, layout.nodes) + (listed if layout.everyone else []))))
    taken = set(nodes)
    return Selection(
        listed=kept(listed),
        nodes=nodes,
        known_down=[host for host in hosts if host in known_down],
        control_planes=kept(group_rules.members(groups, layout.control_planes)),
        kubelets=[
            host for host in group_rules.members(groups, layout.control_planes + layout.workers) if host in taken
        ],
        nodes_chosen=CHOSEN_NODES in groups,
        control_planes_chosen=CHOSEN_CONTROL_PLANES in groups,
        exempt_from_max_loss=exempt_from_max_loss,
        reasons=_reasons(hosts, why, taken, set(listed), excluded or set(), CHOSEN_NODES in groups),
    )


def add_nodes_found_in_api(selection: Selection, found: Sequence[str]) -> Selection:
    """Add the listed hosts that the cluster has as Nodes."""
    found = [] if selection.nodes_chosen else found
    nodes, taken = [*selection.nodes, *found], {*selection.nodes, *found}
    reasons = {reason: [host for host in own if host not in found] for reason, own in selection.reasons.items()}
    return selection._replace(
        nodes=nodes,
        known_down=[host for host in selection.known_down if host in taken],
        reasons={**reasons, f"Nodes, since {FOUND_IN_API}": found},
    )


def _reasons(
    hosts: Collection[str],
    groups: Mapping[str, str],
    nodes: set[str],
    listed: set[str],
    excluded: set[str],
    chosen: bool,
) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for host in hosts:
        if host in excluded:
            reason = "Not nodes, since etchosts_exclude has them"
        elif host in groups:
            reason = f"Nodes, since they are in the group {groups[host]}"
        elif host in nodes:
            reason = "Nodes, since no group says who is one"
        elif host not in listed:
            reason = "Not nodes, since they are the controller, a bastion or outside etchosts_hosts"
        elif chosen:
            reason = f"Not nodes, since they are outside the group {CHOSEN_NODES}"
        else:
            reason = f"Not in a group of the cluster, so nodes only if {FOUND_IN_API}"
        reasons.setdefault(reason, []).append(host)
    return reasons


def _is_controller(variables: Variables) -> bool:
    with suppress(InvalidError):
        return str(variables.plain("ansible_host")).lower() == "localhost"
    return False


def _matching(
    inventory: Inventory, variable: str, words: Sequence[str], findings: list[Finding]
) -> tuple[set[str], list[str]]:
    """Return a pattern's hosts, and those of them that it names literally, with the names that are nobody's."""
    match = inventory.patterns.match(words)
    for term in match.unknown_terms:
        detail = f"{variable} names {values.quoted(term.name)}, which matches no host of the inventory."
        findings.append(Finding("suspect_setting", detail))
    return match.hosts, sorted(match.named_hosts) + [term.name for term in match.unknown_terms if term.is_literal]
