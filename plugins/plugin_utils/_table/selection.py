# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Who is listed, who is written, and who is left alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._base.finding import Finding
from . import groups as group_rules
from . import host_kinds, values
from .bystanders import NodesFirstSettings
from .groups import CHOSEN_CONTROL_PLANES, CHOSEN_NODES, Groups
from .host_patterns import HostPatterns, Match
from .settings import invalid
from .values import Variables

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
    # A host's variables as its own task has them, if it is in the play.
    in_play: Callable[[str], Variables]


class Selection(NamedTuple):
    listed: Sequence[str] = ()
    # The hosts to write, known-down ones too.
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
    # These are never written, even if a group or the cluster has them as nodes.
    windows: Sequence[str] = ()

    def listed_only(self) -> list[str]:
        """Return the hosts that get a line and are not written."""
        nodes = set(self.nodes)
        return [host for host in self.listed if host not in nodes]

    def writable(self, hosts: Sequence[str]) -> list[str]:
        """Return those of the hosts that could be written."""
        windows = set(self.windows)
        return [host for host in hosts if host not in windows]


def select(inventory: Inventory, hosts: Mapping[str, Variables], findings: list[Finding]) -> Selection:
    """Sort the hosts, given the variables of each. `known_down` may still have hosts that are no nodes."""
    return _Sorter(inventory, hosts, findings).selection()


def add_nodes_found_in_api(selection: Selection, hosts_in_api: Sequence[str]) -> Selection:
    """Add the listed hosts that the cluster has as Nodes, unless etchosts_nodes has the last word."""
    added = [] if selection.nodes_chosen else list(hosts_in_api)
    nodes = {*selection.nodes, *added}
    reasons = {reason: [host for host in hosts if host not in added] for reason, hosts in selection.reasons.items()}
    return selection._replace(
        nodes=[*selection.nodes, *added],
        known_down=[host for host in selection.known_down if host in nodes],
        reasons={**reasons, f"Nodes, since {FOUND_IN_API}": added},
    )


class _Sorter:
    """Applies the groups, and then the settings that name hosts."""

    def __init__(self, inventory: Inventory, hosts: Mapping[str, Variables], findings: list[Finding]) -> None:
        self._inventory = inventory
        self._groups = inventory.groups
        self._hosts = hosts
        self._findings = findings

        controllers = [host for host in hosts if host_kinds.is_controller(hosts[host])]
        outsiders = {*group_rules.outsiders(self._groups), *controllers}
        self._layout = group_rules.layout(self._groups, outsiders)
        # For each node that a group names, the first such group.
        self._group_of: dict[str, str] = {}
        for group in self._layout.nodes:
            for host in group_rules.members(self._groups, [group]):
                self._group_of.setdefault(host, group)
        self._listable = [host for host in hosts if host in self._group_of or host not in outsiders]
        # The hosts that are nodes only because no group says who is one.
        self._presumed = [host for host in self._listable if self._is_presumed(host)]
        self._settings = NodesFirstSettings(
            {host: hosts[host] for host in self._listable},
            {*self._group_of, *self._presumed},
            inventory.overrides,
            findings,
        )

    def selection(self) -> Selection:
        wanted = self._wanted()
        exclusion = self._match("etchosts_exclude")
        excluded = exclusion.hosts if exclusion else set()
        down = self._match("etchosts_known_down")

        listed = [host for host in self._listable if host in wanted and host not in excluded]
        presumed = [host for host in self._presumed if host in wanted]
        candidates = [host for host in (*self._group_of, *presumed) if host not in excluded]
        windows = {host for host in {*listed, *candidates} if host_kinds.is_windows(self._hosts[host])}
        nodes = [host for host in candidates if host not in windows]
        self._tell_about(nodes, [host for host in candidates if host in windows])

        written = set(nodes)
        control_planes = group_rules.members(self._groups, self._layout.control_planes)
        kubelets = group_rules.members(self._groups, self._layout.control_planes + self._layout.workers)
        reasons: dict[str, list[str]] = {}
        for host in self._hosts:
            reason = self._reason(host, host in written, host in wanted, host in excluded, host in windows)
            reasons.setdefault(reason, []).append(host)
        return Selection(
            listed=listed,
            nodes=nodes,
            known_down=[host for host in self._hosts if down and host in down.hosts],
            control_planes=[host for host in control_planes if host not in excluded and host not in windows],
            kubelets=[host for host in kubelets if host in written],
            nodes_chosen=CHOSEN_NODES in self._groups,
            control_planes_chosen=CHOSEN_CONTROL_PLANES in self._groups,
            exempt_from_max_loss=_named_literally(exclusion) if exclusion else [],
            reasons=reasons,
            windows=sorted(windows),
        )

    def _is_presumed(self, host: str) -> bool:
        is_ungrouped = self._layout.everyone and host not in self._group_of
        return is_ungrouped and host_kinds.could_be_node(host, self._hosts[host])

    def _wanted(self) -> set[str]:
        """Return the hosts that may get a line, by etchosts_hosts."""
        match = self._match("etchosts_hosts")
        if match is None:
            return set(self._listable)
        wanted = match.hosts.intersection(self._listable)
        if self._hosts and not wanted:
            self._findings.append(invalid("etchosts_hosts matches no host. Fix the pattern."))
        return wanted

    def _match(self, setting: str) -> Match | None:
        """Return the hosts that a setting names, or None if it is not set. Warn of each term that names nothing."""
        patterns = self._settings.get(setting, values.words)
        if not patterns:
            return None
        match = self._inventory.patterns.match(patterns)
        for term in match.unknown_terms:
            detail = f"{setting} names {values.quoted(term.name)}, which matches no host of the inventory."
            if setting == "etchosts_exclude" and term.is_literal:
                detail += " A line with that name is removed all the same."
            self._findings.append(Finding("suspect_setting", detail))
        return match

    def _tell_about(self, nodes: Sequence[str], windows_nodes: Sequence[str]) -> None:
        """Note where more or fewer hosts are written than the groups would lead one to think."""
        if len(nodes) > 1 and any(node not in self._group_of for node in nodes):
            detail = "no group says which hosts are nodes, so every listed host is taken for one."
            self._findings.append(Finding("every_host_written", detail))
        for host in windows_nodes:
            detail = "it runs Windows, so it is listed, but its own hosts file is not written."
            self._findings.append(Finding("windows_node", detail, host=host))

    def _reason(self, host: str, is_node: bool, is_wanted: bool, is_excluded: bool, is_windows: bool) -> str:
        """Say why a host is, or is not, a node."""
        if is_excluded:
            return "Not nodes, since etchosts_exclude has them"
        if is_windows:
            return "Not written, since they run Windows"
        if host in self._group_of:
            return f"Nodes, since they are in the group {self._group_of[host]}"
        if is_node:
            return "Nodes, since no group says who is one"
        if not is_wanted:
            return "Not nodes, since they are the controller, a bastion or outside etchosts_hosts"
        if CHOSEN_NODES in self._groups:
            return f"Not nodes, since they are outside the group {CHOSEN_NODES}"
        return f"Not in a group of the cluster, so nodes only if {FOUND_IN_API}"


def _named_literally(match: Match) -> list[str]:
    """Return the hosts that a pattern gives by name or by group, and the names in it that are no longer any host's."""
    return sorted(match.named_hosts) + [term.name for term in match.unknown_terms if term.is_literal]
