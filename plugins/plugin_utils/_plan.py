# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""From the whole inventory to the plan of a run: the table, the nodes, and all that is wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..module_utils._hosts.syntax import is_loopback
from . import _groups as group_rules
from . import _member as member_rules
from . import _table as table
from . import _values as values
from ._findings import KINDS, Finding
from ._member import Member
from ._selection import MAX_HOSTS, Inventory, Selection, select
from ._settings import ClusterSettings, NodeOptions, Problems
from ._table import Row
from ._values import InvalidError, UnknownError

BOM = "\ufeff"


@dataclass
class Answers:
    """What the cluster has told us so far."""

    gathered: frozenset[str] = frozenset()  # Hosts whose facts were read in this run.
    services: Mapping[str, Any] | None = None  # "namespace/name" -> cluster IPs, or None if there is no such Service.


@dataclass
class Plan:
    selection: Selection = field(default_factory=Selection)
    hosts: list[Row] = field(default_factory=list)
    load_balancer: list[Row] = field(default_factory=list)
    services: list[Row] = field(default_factory=list)
    extra: dict[str, int] = field(default_factory=dict)  # Line from etchosts_extra_entries -> nodes that get it.
    guessed: dict[str, str] = field(default_factory=dict)  # Node -> an address that it should check.
    released: list[str] = field(default_factory=list)  # Names and addresses that the loss guard lets go.
    needs_facts: dict[str, bool] = field(default_factory=dict)  # Node -> whether a template needs them.
    kubelets: list[str] = field(default_factory=list)  # Nodes that should have joined Kubernetes.
    ignored_kinds: list[str] = field(default_factory=list)
    report_path: str | None = None
    extra_entries_unchecked: bool = False  # The play sets them, so only each node's own task can read them.
    findings: list[Finding] = field(default_factory=list)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "invalid_inventory"]


def make_plan(inventory: Inventory, answers: Answers, *, with_table: bool = True) -> Plan:
    """Derive the plan. Faults in the inventory become findings, all of them, and never exceptions."""
    size = len(inventory.groups["all"])
    if size > MAX_HOSTS:
        detail = f"the inventory has {size} hosts, and the limit is {MAX_HOSTS}. Use one inventory for each cluster."
        return Plan(findings=[Finding("invalid_inventory", detail)])
    planner = _Planner(inventory, answers)
    if with_table:
        planner.add_table()
    problems = dict.fromkeys(planner.problems)
    planner.plan.findings += [Finding("invalid_inventory", detail, host) for host, detail in problems]
    return planner.plan


class _Planner:
    def __init__(self, inventory: Inventory, answers: Answers) -> None:
        self.inventory, self.answers = inventory, answers
        self.problems: Problems = []
        self.variables = {str(host): inventory.variables(host) for host in inventory.groups["all"]}
        self._refuse_byte_order_mark()
        self.selection = select(inventory, self.variables, self.problems)
        self.nodes = set(self.selection.nodes)
        listed = {host: self.variables[host] for host in self.selection.listed}
        self.settings = ClusterSettings(listed, inventory.overrides, self.problems)
        self.kubespray = group_rules.is_kubespray(inventory.groups)
        self.plan = Plan(self.selection, report_path=self._report_path())
        self.plan.extra_entries_unchecked = inventory.overrides.has("etchosts_extra_entries")
        for name in self.selection.strangers:
            detail = f"etchosts_known_down names {values.quoted(name)}, which is not in the inventory."
            self.plan.findings.append(Finding("suspect_setting", detail))

    def add_table(self) -> None:
        plan, groups = self.plan, self.inventory.groups
        domain = self.settings.node_domain(self.kubespray)
        balancer = self.settings.load_balancer()
        plan.load_balancer = table.entry_rows("loadbalancer_apiserver", [balancer] if balancer else [])
        plan.services = self._service_rows()
        extras = self._extra_rows()
        # Nodes come first, so that a reverse lookup of an address that another host shares gives the node.
        order = sorted(self.selection.listed, key=lambda host: (host not in self.nodes, host.lower()))
        members = [member_rules.derive(host, self.variables[host], domain, self._is_shared) for host in order]
        members = [member for member in members if self._is_usable(member)]
        others = [*plan.load_balancer, *plan.services, *(row for rows in extras.values() for row in rows)]
        table.drop_shared_labels(members, table.by_name(others))
        plan.hosts = [self._row(member) for member in members]

        self.problems += table.shared_addresses(row for row in plan.hosts if row.owner in self.nodes)
        self.problems += table.shared_names([*plan.hosts, *plan.services])
        named = table.by_name([*plan.hosts, *plan.services])
        self.problems += [("", fault) for fault in table.contradictions(plan.load_balancer, named)]
        named |= table.by_name(plan.load_balancer)
        for node, rows in extras.items():
            self.problems += [(node, fault) for fault in table.contradictions(rows, named)]

        plan.extra = Counter(line for rows in extras.values() for row in rows for line in row.lines())
        plan.released = self._released(domain)
        joining = group_rules.members(groups, [*group_rules.control_plane_groups(groups), *group_rules.WORKERS])
        plan.kubelets = [host for host in joining if host in self.nodes]
        plan.ignored_kinds = self.settings.get("etchosts_audit_ignore", values.each(_ignorable)) or []

    def _report_path(self) -> str | None:
        # The first that is set: a path with the time in it differs each time that it is read.
        for host, variables in {"": self.inventory.overrides, **self.variables}.items():
            try:
                if path := variables.get("etchosts_report", values.text):
                    return path
            except InvalidError as error:
                self.problems.append((host, str(error)))
        return None

    def _refuse_byte_order_mark(self) -> None:
        # Ansible's INI reader takes the mark for a part of the first word, so the first host would lose its variables.
        self.variables.pop(BOM, None)
        for host in [host for host in self.variables if host.startswith(BOM)]:
            detail = "the inventory file starts with a byte order mark, which Ansible takes for a part of this name."
            self.problems.append((host.lstrip(BOM), f"{detail} Save it as UTF-8 without BOM."))

    @cached_property
    def _connection_addresses(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for host in {*self.selection.listed, *group_rules.bastions(self.inventory.groups)}:
            with suppress(InvalidError):
                counts.update((member_rules.connection_address(host, self.variables[host]) or ())[:1])
        return counts

    def _is_shared(self, address: str) -> bool:
        return self._connection_addresses[address] > 1

    def _note_faults(self, node: str, faults: list[InvalidError]) -> None:
        for fault in faults:
            if isinstance(fault, UnknownError) and node not in self.answers.gathered:
                self.plan.needs_facts[node] = self.plan.needs_facts.get(node, False) or fault.templated
            else:
                self.problems.append((node, str(fault)))

    def _is_usable(self, member: Member) -> bool:
        if member.host in self.nodes:
            self._note_faults(member.host, member.faults)
            return True
        for fault in member.faults:
            if isinstance(fault, UnknownError) or member_rules.INVENTORY_NAME in str(fault):
                self.plan.findings.append(Finding("host_not_listed", f"not a node, and {fault}", member.host))
            else:
                self.problems.append((member.host, str(fault)))
        return not member.faults

    def _row(self, member: Member) -> Row:
        if address := member.guessed_address():
            self.plan.guessed[member.host] = address
        for address, source in member.addresses.items():
            if is_loopback(address):
                detail = f"{source} is a loopback address, so on every other node this name leads to that node itself."
                self.plan.findings.append(Finding("suspect_setting", detail, member.host))
        waiting = " ".join(map(str, member.faults))
        return Row(member.host, member.addresses, member.all_names(), waiting)

    def _extra_rows(self) -> dict[str, list[Row]]:
        extras = {}
        for node in self.selection.nodes:
            faults: list[InvalidError] = []
            options = NodeOptions.read(self.variables[node], faults)
            self._note_faults(node, faults)
            if options.extra_entries:
                extras[node] = table.entry_rows("etchosts_extra_entries", options.extra_entries)
        return extras

    def _service_rows(self) -> list[Row]:
        services = self.settings.services()
        domain = self.settings.service_domain(self.kubespray) if services else ""
        rows = []
        for service in dict.fromkeys(services):
            key = f"{service.namespace}/{service.name}"
            row = Row(key, {}, service.names(domain))
            if self.answers.services is None:
                row.waiting = "its cluster IP comes from the API."
            elif addresses := self.answers.services.get(key):
                row.addresses = dict.fromkeys(map(values.any_address, addresses), "the API")
            else:
                state = (
                    "does not exist" if addresses is None else "has no cluster IP (it is headless or an ExternalName)"
                )
                self.problems.append(
                    ("", f"etchosts_services lists {key}, which {state}. Fix it or take it off the list.")
                )
            rows.append(row)
        return rows

    def _released(self, domain: str) -> list[str]:
        # A Service gets a new address whenever it is recreated, which is no sign of a wrong inventory.
        words = [row.names[0] for row in self.plan.services]
        for host in self.selection.excluded:
            variables = self.variables.get(host) or values.Variables({})
            member = member_rules.derive(host, variables, domain, lambda _: False)
            words += member.all_names() or member.addresses
        return words


def _ignorable(value: Any) -> str:
    if str(value) not in KINDS or value == "invalid_inventory":
        raise ValueError("is no kind of finding that can be ignored (docs/reference.md lists them)")
    return str(value)
