# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The hosts of a later play, from what the earlier ones have registered."""

from __future__ import annotations

DOCUMENTATION = r"""
name: play_hosts
short_description: The hosts of a play of this collection's playbooks (internal)
version_added: 1.1.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal, and may change in any release. In your own plays, use P(kubehosts.cluster.nodes#filter) and
    P(kubehosts.cluster.control_planes#filter).
  - Before a run has a plan, as with C(--list-hosts), it goes by the groups.
options:
  _terms:
    description: V(everyone), V(nodes), V(control_planes), V(workers) for those whose kubelet is to be restarted, or
      V(dns) for the control planes if CoreDNS is to be looked at.
    type: list
    elements: str
    required: true
  stages:
    description: Give no host unless the run has one of these stages.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Roll
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'control_planes', stages=['restart']) }}"
"""

RETURN = r"""
_raw:
  description: A host pattern.
  type: list
  elements: str
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible import registered
from ..plugin_utils._report import dns
from ..plugin_utils._table import groups as group_rules
from ..plugin_utils._table import values
from ..plugin_utils._table.plan import Plan


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        groups, hostvars, (who,) = variables["groups"], variables.get("hostvars") or {}, terms
        if who == "everyone":
            # The first host runs what runs once, so it should be a node. With no inventory, there is still localhost.
            return [",".join([*group_rules.members(groups, group_rules.layout(groups).nodes)[:1], "all", "localhost"])]
        found = (hostvars[host].get(registered.PLAN) for host in groups["all"] if host in hostvars)
        made = next((plan for plan in found if plan and "whole" in plan), None)
        if made is None:
            pattern = group_rules.node_pattern if who in ("nodes", "workers") else group_rules.control_plane_pattern
            return [pattern(groups)]
        hosts = []
        if not set(made["stages"]).isdisjoint(kwargs["stages"]):
            hosts = self._hosts(who, Plan.unpack(made["whole"]), variables)
        # With a comma, Ansible looks for no other separator in a name.
        return [",".join([*hosts, ""]) if hosts else group_rules.NOBODY]

    def _hosts(self, who: str, plan: Plan, variables: Mapping[str, Any]) -> list[str]:
        hostvars, nodes = variables["hostvars"], list(plan.selection.nodes)
        if who == "nodes":
            return nodes
        if who == "workers":
            # The play's own variables are the role's default, or what an import of the playbook sets.
            for_all = variables.get("rolling_restart_workers") not in (None, False)
            return [node for node in nodes if for_all or _asks(hostvars[node])]
        if who == "dns" and not dns.is_due(plan):
            return []
        run = registered.run_so_far(hostvars, plan)
        if plan.selection.control_planes or plan.selection.control_planes_chosen:
            return run.control_planes
        # No group says. Without a visit, the module that restarts finds out.
        return [node for node in nodes if run.logs[node].has_apiserver or not run.logs[node].results]


def _asks(host: Mapping[str, Any]) -> bool:
    with suppress(values.InvalidError):  # Its task reports that.
        return bool(values.Variables(host).get("rolling_restart_workers", values.flag))
    return True
