# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The plan of a run, and the brief: the part of it that one node's task needs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.packing import pack, unpack
from ...module_utils._base.records import from_wire, list_of, to_wire, unpacked
from ...module_utils._hosts.keep import Keep
from . import rows as row_rules
from .rows import Row
from .selection import Selection

# In place of a playbook's name, when a role runs in the user's own play.
ROLE = "role"


class Scope(NamedTuple):
    """One use of a playbook or a role."""

    # Tells its results from those of other uses.
    run: str = ""
    playbook: str = ROLE
    # Those that a playbook's tags select. A role's are known only from the results.
    stages: Sequence[str] = ()
    hosts: Sequence[str] = ()
    # Whether Kubespray's group k8s_cluster has variables that Ansible did not load.
    run_time_group: bool = False


class Plan(NamedTuple):
    scope: Scope = Scope()
    selection: Selection = Selection()
    hosts: Sequence[Row] = ()
    load_balancer: Sequence[Row] = ()
    services: Sequence[Row] = ()
    # Each line from etchosts_extra_entries, and how many nodes get it.
    extra: Mapping[str, int] = {}
    # Each node's address that nobody set, and that it should therefore check.
    guessed: Mapping[str, str] = {}
    # For the loss guard: see Desired.
    exempt_from_max_loss: Sequence[str] = ()
    # The nodes whose facts are wanted, and whether by a template, which may need any of them.
    needs_facts: Mapping[str, bool] = {}
    # Listed hosts that the cluster has as Nodes, and that etchosts_nodes keeps out.
    kept_out: Sequence[str] = ()
    ignored_kinds: Sequence[str] = ()
    report_path: str | None = None
    # etchosts_coredns. None leaves CoreDNS as it is.
    coredns: bool | None = None
    # The nodes that did not answer when asked for their facts.
    lost: Sequence[Finding] = ()
    findings: Sequence[Finding] = ()

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "invalid_inventory"]

    def hosts_at(self, nodes: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
        """Return the hosts that are listed only, and have the name and an address of one of these Nodes."""
        addresses, listed_only = dict(nodes), set(self.selection.listed_only())
        found = (row for row in self.hosts if row.owner in listed_only)
        return [row.owner for row in found if any(row.is_at(addresses.get(name, ())) for name in row.names)]

    @classmethod
    def unpack(cls, text: str) -> Plan:
        return from_wire(
            cls,
            unpacked(text),
            scope=lambda scope: from_wire(Scope, scope),
            selection=lambda selection: from_wire(Selection, selection),
            **dict.fromkeys(("hosts", "load_balancer", "services"), _rows),
            **dict.fromkeys(("lost", "findings"), list_of(Finding)),
        )


def _rows(items: list[Any]) -> list[Row]:
    return [from_wire(Row, item, keep=lambda keep: from_wire(Keep, keep)) for item in items]


class Table(NamedTuple):
    # Hosts-format text, packed once for all nodes.
    packed: str
    keeps: Sequence[Keep]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Table:
        return cls(pack(row_rules.text(rows)), row_rules.keeps(rows))


class Membership(NamedTuple):
    """What the plan says about one node."""

    known_down: bool
    # By its groups alone.
    control_plane: bool
    names: Sequence[str]
    guessed_address: str | None
    lost: Finding | None


class Brief(NamedTuple):
    """Unpacking the whole plan for each of 5,000 nodes would cost more than their tasks do."""

    # Without its hosts.
    scope: Scope
    valid: bool
    table: Table
    # For a node that wants no node entries.
    services: Table
    load_balancer: str
    exempt_from_max_loss: Sequence[str]
    control_planes_chosen: bool
    control_planes_known: bool
    # None if the host is not a node.
    node: Membership | None = None

    @classmethod
    def pack(cls, plan: Plan) -> str:
        """Return one line for all nodes, and one for each."""
        selection = plan.selection
        common = cls(
            plan.scope._replace(hosts=()),
            not plan.errors,
            Table.of([*plan.hosts, *plan.services]),
            Table.of(plan.services),
            row_rules.text(plan.load_balancer),
            plan.exempt_from_max_loss,
            selection.control_planes_chosen,
            bool(selection.control_planes),
        )
        down, control_planes = set(selection.known_down), set(selection.control_planes)
        names = {row.owner: row.names for row in plan.hosts if not row.keep}
        lost = {finding.host: finding for finding in plan.lost}
        lines = [json.dumps(to_wire(common))]
        for node in selection.nodes:
            own = Membership(
                node in down, node in control_planes, names.get(node, ()), plan.guessed.get(node), lost.get(node)
            )
            lines.append(f"{json.dumps(node)} {json.dumps(own)}")
        return pack("\n".join([*lines, ""]))

    @classmethod
    def unpack(cls, packed: str, host: str) -> Brief:
        text = unpack(packed)
        brief = from_wire(
            cls,
            json.loads(text[: text.index("\n")]),
            scope=lambda scope: from_wire(Scope, scope),
            **dict.fromkeys(("table", "services"), lambda table: from_wire(Table, table, keeps=list_of(Keep))),
        )
        line = text.partition(f"\n{json.dumps(host)} ")[2].partition("\n")[0]
        if not line:
            return brief
        node = Membership(*json.loads(line))
        return brief._replace(node=node._replace(lost=node.lost and Finding(*node.lost)))
