# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""From the whole inventory to the plan of a run: the table, the nodes, and all that is wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._hosts.defaults import MAX_LOSS
from ...module_utils._hosts.syntax import is_loopback
from . import bystanders, values
from . import groups as group_rules
from . import member as member_rules
from . import rows as row_rules
from .cluster import Answers, correct_addresses
from .draft import Draft, confirmed_change
from .installers import Installers
from .member import Member
from .plan import Plan
from .rows import Keep, Row
from .selection import MAX_HOSTS, Inventory, add_nodes_found_in_api, select
from .settings import ClusterSettings, NodeOptions, Service, invalid, misspelt, node_options, restarts_are_enabled
from .values import InvalidError, UnknownError, Variables

_DECIDING_OPTIONS = ("etchosts_extra_entries", "etchosts_guard", "etchosts_follow_nodes", "etchosts_follow_cluster")
BOM = "\ufeff"


class Vocabulary(NamedTuple):
    """The names that the collection knows."""

    variables: Collection[str] = ()
    kinds: Collection[str] = ()


class Planner:
    """Reads every host's variables once. Faults in the inventory become findings, all of them, and never exceptions."""

    def __init__(self, inventory: Inventory, known: Vocabulary) -> None:
        self.known = known
        self.findings: list[Finding] = []
        self.needs_facts: dict[str, bool] = {}
        self.answers = Answers()
        self._kept_bystanders: list[Row] = []
        if (size := len(inventory.groups["all"])) > MAX_HOSTS:
            detail = (
                f"the inventory has {size} hosts, and the limit is {MAX_HOSTS}. Use one inventory for each cluster."
            )
            self.findings.append(invalid(detail))
            inventory = inventory._replace(groups={"all": []})
        self.inventory = inventory
        self.variables = {str(host): inventory.variables(host) for host in inventory.groups["all"]}
        self._refuse_byte_order_mark()
        self.selection = select(inventory, self.variables, self.findings)
        self.nodes = set(self.selection.nodes)
        listed = {host: self.variables[host] for host in self.selection.listed}
        self.settings = bystanders.NodesFirstSettings(listed, self.nodes, inventory.overrides, self.findings)
        self.allows_restarts = self._any_node_allows_restarts()
        self.kubespray = group_rules.is_kubespray(inventory.groups)
        names = inventory.overrides.names.union(*(variables.names for variables in self.variables.values()))
        self.findings += misspelt(names, known.variables)

    def _any_node_allows_restarts(self) -> bool:
        """Read rolling_restart_enabled on every node, so that a bad value is reported before anything is written."""
        voices = {node: self.variables[node] for node in self.selection.nodes}
        if "rolling_restart_enabled" in self.inventory.overrides.names:
            voices = {"": self.inventory.overrides}
        allowed = not voices
        for host, variables in voices.items():
            try:
                allowed |= restarts_are_enabled(variables)
            except InvalidError as error:
                self.findings.append(invalid(error, host))
        return allowed

    def plan(self, answers: Answers, *, uninstalling: bool = False) -> Plan:
        self.answers = answers
        plan = self._plan_to_uninstall() if uninstalling else self._plan_to_write()
        joined = plan.hosts_at(answers.nodes.items(), self.selection.listed)
        found_in_api = [host for host in self.selection.writable(joined) if host not in self.nodes]
        return plan._replace(
            selection=add_nodes_found_in_api(self.selection, found_in_api),
            joined=joined,
            kept_out=found_in_api if self.selection.nodes_chosen else [],
            kubespray=self.kubespray,
            restarts_workers=any("rolling_restart_workers" in of_host.names for of_host in self.variables.values()),
            report_path=self._report_path(),
            coredns=self.settings.get("etchosts_coredns", values.flag),
            findings=list(dict.fromkeys(self.findings)),
        )

    @cached_property
    def services(self) -> dict[str, Service]:
        """Those of etchosts_services, each under its "namespace/name"."""
        by_key: dict[str, Service] = {}
        for service in self.settings.services():
            key = f"{service.namespace}/{service.name}"
            by_key[key] = service._replace(aliases=(*by_key.get(key, service).aliases, *service.aliases))
        return by_key

    def _plan_to_uninstall(self) -> Plan:
        """Nothing that is wrong with an address matters. The rows only tell this cluster's block from another's."""
        domain = ClusterSettings(self.variables, self.inventory.overrides, []).node_domain(self.kubespray)
        members = [self._derive(host, domain) for host in self.selection.listed]
        for member in members:
            # An earlier run may have found a better address than the guess.
            member.unconfirmed = bool(member.guessed_address())
        return Plan(draft=Draft([self._row(member) for member in members]))

    def _plan_to_write(self) -> Plan:
        domain = self.settings.node_domain(self.kubespray)
        entry = self.settings.load_balancer()
        balancer = row_rules.entry_rows("loadbalancer_apiserver", [entry] if entry else [])
        services = self._service_rows()
        options = self._node_options()
        extras = {
            node: row_rules.entry_rows("etchosts_extra_entries", options[node].extra_entries)
            for node in options
            if options[node].extra_entries
        }
        members = self._members(domain, row_rules.by_name([*balancer, *services, *chain(*extras.values())]))
        hosts = [self._row(member) for member in members]
        excluded = list(self._excluded_names(domain))
        self._check_table(hosts, services, balancer, extras)
        self.findings += [finding for member in members for finding in _loopback_warnings(member)]
        down = set(self.selection.known_down)
        draft = Draft(
            hosts,
            services,
            balancer,
            kept_bystanders=self._kept_bystanders,
            discovered=self._discovered(members),
            contactable=[node for node in self.selection.nodes if node not in down],
            # A Service gets a new address whenever it is recreated, which is no sign of a wrong inventory.
            exempt_from_max_loss=[*(row.names[0] for row in services), *excluded],
            confirmed=self.settings.get("etchosts_confirm", values.each(confirmed_change)) or [],
        )
        return Plan(
            draft=draft.with_options(self._with_overrides(options), self.selection.control_planes),
            extra=Counter(line for row in chain(*extras.values()) for line in row.lines()),
            guessed={member.host: address for member in members if (address := member.guessed_address())},
            needs_facts=self.needs_facts,
            ignored_kinds=self.settings.get("etchosts_audit_ignore", values.each(self._ignorable)) or [],
        )

    def _check_table(
        self,
        hosts: Sequence[Row],
        services: Sequence[Row],
        balancer: Sequence[Row],
        extras: Mapping[str, Sequence[Row]],
    ) -> None:
        """Note each name and address that is given twice."""
        self.findings += row_rules.shared_addresses(row for row in hosts if row.owner in self.nodes and not row.keep)
        self.findings += row_rules.shared_names([*hosts, *services])
        named = row_rules.by_name([*hosts, *services])
        self.findings += map(invalid, row_rules.contradictions(balancer, named))
        named |= row_rules.by_name(balancer)
        for node, rows in extras.items():
            self.findings += [invalid(fault, node) for fault in row_rules.contradictions(rows, named)]

    def _report_path(self) -> str | None:
        # The first that is set: a path with the time in it differs each time that it is read.
        for host, variables in {"": self.inventory.overrides, **self.variables}.items():
            try:
                if path := variables.get("etchosts_report", values.path):
                    return path
            except InvalidError as error:
                kind = "suspect_setting" if host and host not in self.nodes else "invalid_inventory"
                self.findings.append(Finding(kind, str(error), host=host))
        return None

    def _members(self, domain: str, taken: Collection[str]) -> list[Member]:
        # Nodes come first, so that a reverse lookup of an address that another host shares gives the node.
        order = sorted(self.selection.listed, key=lambda host: (host not in self.nodes, host.lower()))
        outsiders = group_rules.outsiders(self.inventory.groups)
        members = [self._derive(host, domain) for host in order]
        members = [candidate for candidate in members if self._is_listed(candidate, candidate.host in outsiders)]
        row_rules.drop_shared_labels(members, taken)
        nodes = [member for member in members if member.host in self.nodes]
        installers = Installers(self.variables, self._gathered, domain)
        installers.correct(nodes, members, taken)
        row_rules.drop_shared_labels(members, taken)
        self.findings += installers.findings
        self.findings += bystanders.give_up_shared_names(members, self.nodes)
        correct_addresses(nodes, self.variables, self.answers._replace(gathered=self._gathered), self.inventory.groups)
        for node in nodes:
            self._note_faults(node.host, list(node.faults.values()))
            self._note_doubts(node)
        return [member for member in members if member.host in self.nodes or member.all_names()]

    def _note_doubts(self, node: Member) -> None:
        """Note whether the node has to be asked for its facts. Cached ones stand in only for one that can't be."""
        variables = self.variables[node.host]
        if node.host not in self._gathered and (node.unconfirmed or variables.used_cached_facts):
            self.needs_facts[node.host] = self.needs_facts.get(node.host) or variables.used_cached_facts_in_template
            node.unconfirmed = self.answers.can_ask

    @cached_property
    def _gathered(self) -> set[str]:
        return set(self.answers.gathered)

    def _derive(self, host: str, domain: str) -> Member:
        return member_rules.derive(
            host, self.variables[host], domain, lambda address: self._connection_addresses[address] > 1
        )

    def _refuse_byte_order_mark(self) -> None:
        # Ansible's INI reader takes the mark for a part of the first word, so the first host would lose its variables.
        self.variables.pop(BOM, None)
        for host in [host for host in self.variables if host.startswith(BOM)]:
            detail = "the inventory file starts with a byte order mark, which Ansible takes for a part of this name."
            self.findings.append(invalid(f"{detail} Save it as UTF-8 without BOM.", host.lstrip(BOM)))

    @cached_property
    def _connection_addresses(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for host in {*self.selection.listed, *group_rules.outsiders(self.inventory.groups)} - {"localhost"}:
            with suppress(InvalidError):
                if connection := member_rules.connection_address(host, self.variables[host]):
                    counts[connection.address] += 1
        return counts

    def _awaits_facts(self, node: str, fault: InvalidError) -> bool:
        return isinstance(fault, UnknownError) and node not in self._gathered

    def _note_faults(self, node: str, faults: Sequence[InvalidError]) -> None:
        for fault in faults:
            if self._awaits_facts(node, fault):
                self.needs_facts[node] = self.needs_facts.get(node, False) or fault.templated
            else:
                self.findings.append(invalid(fault, node))

    def _is_listed(self, member: Member, outsider: bool) -> bool:
        """Whether the host gets a line.

        A host that is no node, or that is the controller or a bastion too, may lack what a line needs.
        """
        faults = list(member.faults.values())
        if member.host in self.nodes:
            if not outsider or all(self._awaits_facts(member.host, fault) for fault in faults):
                return True
            self.findings += [Finding("host_not_listed", str(fault), host=member.host) for fault in faults]
            return False
        self.findings += bystanders.about_faults(member)
        if bystanders.keeps_its_line(member):
            keep = Keep(member.all_names(), is_optional=True)
            self._kept_bystanders.append(Row(member.host, {}, keep.names, keep))
        return not faults

    def _row(self, member: Member) -> Row:
        host = member.host
        names = member.all_names()
        keep = None
        if member.faults and member.names and "name" not in member.faults:
            keep = Keep(names)
        elif member.faults:
            keep = Keep(clues=[*member.addresses, *names, host])
        elif member.unconfirmed:
            keep = Keep(names, fallback=list(member.addresses))
        others = [
            address
            for address in member_rules.kubelet_addresses(self.variables[host])
            if address not in member.addresses
        ]
        return Row(host, member.addresses, names, keep, others)

    def _node_options(self) -> dict[str, NodeOptions]:
        options = {}
        for node in self.selection.nodes:
            faults: list[InvalidError] = []
            options[node] = node_options(self.variables[node], faults)
            self._note_faults(node, faults)
        return options

    def _with_overrides(self, options: Mapping[str, NodeOptions]) -> Mapping[str, NodeOptions]:
        """Return the options as the nodes' own tasks will read them, if the play sets any that the decision needs."""
        if self.inventory.overrides.names.isdisjoint(_DECIDING_OPTIONS) and not self._overrides_max_loss():
            return options
        # Those tasks report what is wrong with the play's values.
        return {node: node_options(self.inventory.in_play(node), []) for node in options}

    def _overrides_max_loss(self) -> bool:
        """Whether the play sets another limit than the role's default, which it always has."""
        return node_options(self.inventory.overrides, []).desired.max_loss != MAX_LOSS

    def _discovered(self, members: Sequence[Member]) -> list[str]:
        hosts = set(self.inventory.groups.get("kubehosts_discovered", ()))
        return [member.host for member in members if member.host in hosts and set(member.aliases) <= {member.host}]

    def _service_rows(self) -> list[Row]:
        services = self.services
        cluster_ips = self.answers.services
        domain = self.settings.service_domain(self.kubespray) if services else ""
        rows = []
        for key, service in services.items():
            names = service.names(domain)
            addresses = dict.fromkeys(map(values.any_address, (cluster_ips or {}).get(key, ())), "the API")
            rows.append(Row(key, addresses, names, Keep(names) if cluster_ips is None else None))
            if cluster_ips is None:
                detail = "no control plane's API was read, so the entries of etchosts_services stay as they were."
                self.findings.append(Finding("services_kept", detail))
            elif not addresses:
                state = (
                    "has no cluster IP (it is headless or an ExternalName)" if key in cluster_ips else "does not exist"
                )
                self.findings.append(
                    invalid(f"etchosts_services lists {key}, which {state}. Fix it or take it off the list.")
                )
        return rows

    def _excluded_names(self, domain: str) -> Iterator[str]:
        for host in self.selection.exempt_from_max_loss:
            member = member_rules.derive(host, self.variables.get(host) or Variables({}), domain, lambda _: False)
            yield from member.all_names() or member.addresses

    def _ignorable(self, value: Any) -> str:
        if str(value) not in self.known.kinds or value == "invalid_inventory":
            raise ValueError("is no kind of finding that can be ignored (docs/reference.md lists them)")
        return str(value)


def _loopback_warnings(member: Member) -> Iterator[Finding]:
    for address, source in member.addresses.items():
        if is_loopback(address):
            detail = f"{source} is a loopback address, so on every other node this name leads to that node itself."
            yield Finding("suspect_setting", detail, host=member.host)
