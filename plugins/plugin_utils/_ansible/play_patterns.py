# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whom a play is for, before there is a plan: by the groups, and within etchosts_cluster."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ansible.errors import AnsibleError

from .._table import groups as group_rules
from .._table.cluster_choice import SETTING, choose_cluster
from .._table.groups import NOBODY, Groups
from .._table.host_patterns import HostPatterns
from .._table.values import Variables
from . import private


def host_patterns(groups: Groups) -> HostPatterns:
    return HostPatterns(groups, private.pattern_terms, partial(_hosts_matching, groups))


def pattern_of(hosts: Iterable[str]) -> str:
    """Return a pattern of just these hosts. With a comma, Ansible looks for no other separator in a name."""
    return "".join(f"{host}," for host in hosts) or NOBODY


class PlayPatterns:
    """Host patterns for the cluster that a play is about. `variables` are the play's or a task's, and are templated.

    Reading every host's variables for each play would take seconds in a large inventory, so this asks only one host of
    each group for etchosts_cluster. The plan asks all, and contacts nobody outside the cluster that it finds.
    """

    def __init__(self, groups: Groups, variables: Mapping[str, Any]) -> None:
        self._hosts_in_run = list(map(str, variables.get("ansible_play_hosts_all") or groups["all"]))
        of_play = Variables(variables)
        sample = {} if SETTING in of_play.names else _one_host_of_each_group(groups, variables.get("hostvars"))
        cluster = choose_cluster(host_patterns(groups), of_play, sample, self._hosts_in_run)
        # A play without hosts would pass in silence, so after an error it is for everyone, and the plan reports that.
        self._is_narrowed = bool(cluster.hosts)
        self.groups = cluster.narrow(groups) if self._is_narrowed else groups

    def nodes(self) -> str:
        if self._is_narrowed:
            return pattern_of(group_rules.node_hosts(self.groups))
        return group_rules.node_pattern(self.groups)

    def control_planes(self) -> str:
        if self._is_narrowed:
            return pattern_of(group_rules.control_plane_hosts(self.groups))
        return group_rules.control_plane_pattern(self.groups)

    def first_control_plane(self) -> str:
        """Return the host to ask first for the cluster's Nodes, or localhost if no group names one."""
        return next(iter(group_rules.control_plane_hosts(self.groups)), "localhost")

    def everyone(self) -> str:
        """Return the cluster's hosts with a node first, since the first host runs what runs once.

        With no inventory, or a limit that has none of them, some host must still report that.
        """
        first_node = group_rules.node_hosts(self.groups)[:1]
        hosts = self.groups["all"]
        if not self._is_narrowed or set(hosts).isdisjoint(self._hosts_in_run):
            hosts = ["all"]
        return pattern_of([*first_node, *hosts, "localhost"])


def _one_host_of_each_group(groups: Groups, hostvars: Mapping[str, Any] | None) -> dict[str, Variables]:
    sample = {}
    for host in dict.fromkeys(str(hosts[0]) for hosts in groups.values() if hosts):
        with suppress(AnsibleError):  # Another cluster's vault may be closed.
            if hostvars is not None and host in hostvars:
                sample[host] = Variables(hostvars[host])
    return sample


def _hosts_matching(groups: Groups, pattern: str) -> list[str]:
    with suppress(AnsibleError):  # A malformed pattern matches nothing.
        return private.hosts_matching(groups, pattern)
    return []
