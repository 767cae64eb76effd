# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The plan of a run, and the brief: the part of it that one node's task needs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, list_of, packed
from ...module_utils._hosts.keep import Keep
from . import rows as row_rules
from .rows import Row
from .selection import Selection

# In place of a playbook's name, when a role runs in the user's own play.
ROLE = "role"


class Scope(NamedTuple):
    """One use of a playbook or a role."""

    playbook: str = ROLE
    # Those that a playbook's tags select. A role's are known only from the results.
    stages: Sequence[str] = ()
    # The play's hosts within the limit, and those of them that had failed before this run began.
    hosts: Sequence[str] = ()
    failed_before: Sequence[str] = ()
    check_mode: bool = False
    # Whether Kubespray's group k8s_cluster has variables that Ansible did not load.
    run_time_group: bool = False
    # What the placeholders in a fix stand for.
    commands: Mapping[str, Sequence[str]] = {}


class Plan(NamedTuple):
    scope: Scope = Scope()
    selection: Selection = Selection()
    hosts: Sequence[Row] = ()
    load_balancer: Sequence[Row] = ()
    services: Sequence[Row] = ()
    # The cluster's Nodes that the inventory lacks. Each file keeps the line that it has for them.
    unlisted_nodes: Sequence[Row] = ()
    # Each line from etchosts_extra_entries, and how many nodes get it.
    extra: Mapping[str, int] = {}
    # Each node's address that nobody set, and that it should therefore check.
    guessed: Mapping[str, str] = {}
    exempt_from_max_loss: Sequence[str] = ()
    # The nodes whose facts are wanted, and whether by a template, which may need any of them.
    needs_facts: Mapping[str, bool] = {}
    # The hosts that the cluster has as Nodes, and those of them that etchosts_nodes keeps out.
    joined: Sequence[str] = ()
    kept_out: Sequence[str] = ()
    # Whether the inventory has Kubespray's groups.
    kubespray: bool = False
    # Whether any host has rolling_restart_workers among its variables.
    restarts_workers: bool = False
    ignored_kinds: Sequence[str] = ()
    report_path: str | None = None
    # etchosts_coredns. With None, only rows that CoreDNS already has are kept up to date.
    coredns: bool | None = None
    findings: Sequence[Finding] = ()

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "invalid_inventory"]

    @property
    def covers_all_nodes(self) -> bool:
        return {*self.scope.hosts, *self.selection.known_down} >= set(self.selection.nodes)

    def hosts_at(self, nodes: Iterable[tuple[str, Sequence[str]]], among: Iterable[str]) -> list[str]:
        """Return those of the hosts that have the name and an address of one of these Nodes."""
        addresses, hosts = dict(nodes), set(among)
        found = (row for row in self.hosts if row.owner in hosts)
        return [row.owner for row in found if any(row.is_at(addresses.get(name, ())) for name in row.names)]

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Plan:
        return from_wire(
            cls,
            data,
            scope=lambda scope: from_wire(Scope, scope),
            selection=lambda selection: from_wire(Selection, selection),
            findings=list_of(Finding),
            **dict.fromkeys(("hosts", "load_balancer", "services", "unlisted_nodes"), _rows),
        )


def _rows(items: list[Any]) -> list[Row]:
    return [from_wire(Row, item, keep=lambda keep: from_wire(Keep, keep)) for item in items]


class Membership(NamedTuple):
    """What the plan says about one node."""

    known_down: bool
    # By its groups alone.
    control_plane: bool
    names: Sequence[str]
    guessed_address: str | None
    # A control plane or a Node has only its own cluster's block. Another host may serve several clusters.
    may_be_shared: bool


def memberships(plan: Plan) -> dict[str, Membership]:
    selection, rows = plan.selection, {row.owner: row for row in plan.hosts}
    down, control_planes, joined = set(selection.known_down), set(selection.control_planes), set(plan.joined)
    return {
        node: Membership(
            node in down,
            node in control_planes,
            rows[node].names if node in rows else (),
            plan.guessed.get(node),
            node not in control_planes and node not in joined,
        )
        for node in selection.nodes
    }


class Brief(NamedTuple):
    """What every node's task needs. Reading the whole plan for each of 5,000 nodes would cost more than their tasks."""

    # Without its hosts.
    scope: Scope
    valid: bool
    # The fields of Desired that all nodes share, packed once. The second is for a node that wants no node entries.
    table: str
    table_of_services: str
    load_balancer: str
    control_planes_chosen: bool
    control_planes_known: bool

    @classmethod
    def of(cls, plan: Plan) -> Brief:
        selection = plan.selection
        # An NFS server or an administrator's host is in many clusters' tables, and so is no sign of this one's block.
        own = {*selection.kubelets, *plan.joined} or set(selection.nodes if selection.nodes[1:] else selection.listed)
        others = [*(row for row in plan.hosts if row.owner not in own), *plan.services, *plan.load_balancer]
        neutral = [row.names[0] for row in others if row.names]

        def table(rows: Sequence[Row]) -> str:
            shared = {"neutral_names": neutral, "exempt_from_max_loss": plan.exempt_from_max_loss}
            return packed({"table": row_rules.text(rows), "keeps": row_rules.keeps(rows), **shared})

        return cls(
            plan.scope._replace(hosts=(), failed_before=()),
            not plan.errors,
            table([*plan.hosts, *plan.unlisted_nodes, *plan.services]),
            table(plan.services),
            row_rules.text(plan.load_balancer),
            selection.control_planes_chosen,
            bool(selection.control_planes),
        )

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Brief:
        return from_wire(cls, data, scope=lambda scope: from_wire(Scope, scope))
