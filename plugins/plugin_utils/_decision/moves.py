# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a name may get a new address. The cluster judges, and a host can show what it has."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ...module_utils._base.errors import some
from ...module_utils._base.finding import RERUN, Finding
from ...module_utils._hosts.syntax import same_family
from ...module_utils._visit.answers import Machine
from .._table.rows import Row
from .observed import Node, Observed


def confirmation(name: str, address: str) -> str:
    """Return the item of etchosts_confirm by which an operator gives this name this address."""
    return f"{name}@{address}"


class Evidence:
    """Answers from what was observed, and notes the questions that are still to be put."""

    def __init__(self, observed: Observed, confirmed: Collection[str], contactable: Collection[str]) -> None:
        self._observed = observed
        self._confirmed = set(confirmed)
        self._contactable = set(contactable)
        self.ask_hosts: dict[str, list[str]] = {}
        self.ask_kubelets: list[tuple[str, int]] = []

    def is_confirmed(self, names: Iterable[str], address: str) -> bool:
        """Whether etchosts_confirm gives this address to any of the names."""
        return any(confirmation(name, address) in self._confirmed for name in names)

    def confirming(self, items: Iterable[str]) -> str:
        """Return the command that repeats the run with these changes confirmed, beside those that are already."""
        return f"{RERUN} -e etchosts_confirm={','.join(sorted({*self._confirmed, *items}))}"

    def machine(self, host: str, addresses: Iterable[str]) -> Machine:
        """Return what the host has said about these addresses. One that is silent has none of them."""
        if host in self._contactable:
            self.ask_hosts[host] = list(dict.fromkeys([*self.ask_hosts.get(host, ()), *addresses]))
        return self._observed.machines.get(host, Machine())

    def certificate(self, address: str, port: int) -> str:
        self.ask_kubelets.append((address, port))
        return self._observed.certificates.get(address, "")

    def leads_to(self, node: Node, row: Row, address: str) -> bool:
        """Whether an address that the Node does not report is its own all the same."""
        machine = self.machine(row.owner, [*row.addresses, *node.internal_ips])
        port = node.claimed.kubelet_port
        at_old_addresses = {self.certificate(old, port) for old in node.internal_ips} - {""}
        if self.certificate(address, port) in at_old_addresses:
            return True  # The same kubelet answers at both, as behind NAT.
        if address not in machine.addresses:
            return False
        if not set(machine.addresses).isdisjoint(node.internal_ips):
            return True  # It is a second interface.
        # The machine has moved, and the Node has yet to say so. Or else another machine has replaced it.
        return not at_old_addresses and not _is_another_machine(machine, node)


def _is_another_machine(machine: Machine, node: Node) -> bool:
    identities = ((machine.machine_id, node.claimed.machine_id), (machine.boot_id, node.claimed.boot_id))
    return any(shown and claimed and shown != claimed for shown, claimed in identities)


class MoveJudge:
    """Holds each row of the inventory against the Ready Nodes."""

    def __init__(self, observed: Observed, evidence: Evidence, listed_names: Collection[str]) -> None:
        self._observed = observed
        self._evidence = evidence
        self._listed_names = listed_names
        self._ready = {name: node for name, node in observed.nodes.items() if node.ready}
        self._holders = {address: node for node in self._ready.values() for address in node.internal_ips}

    def unreported(self, row: Row) -> list[tuple[Node, str]]:
        """Return each Ready Node of the row's names, with each address that the row gives it and it does not report."""
        doubts = []
        for node in (self._ready[name] for name in row.names if name in self._ready):
            others = [address for address in row.addresses if address not in node.addresses]
            if len(others) < len(row.addresses):
                # A second family beside a right address moves nothing.
                others = [address for address in others if any(same_family(address, ip) for ip in node.internal_ips)]
            doubts += [(node, address) for address in others if node.internal_ips]
        return doubts

    def refusal(self, row: Row) -> Finding | None:
        """Return why the row may not be written, if it would cost a Ready Node its name or its line."""
        for node, address in self.unreported(row):
            if self._is_so_already(node.name, address) or self._evidence.is_confirmed(row.names, address):
                continue
            holder = self._holders.get(address)
            if holder or not self._evidence.leads_to(node, row, address):
                return self._wrong_address(row, node, address, holder)
        for address in row.addresses:
            holder = self._holders.get(address)
            if holder and holder.name not in self._listed_names and self._takes_line(row, holder, address):
                return _taken_line(row, holder, address, self._evidence)
        return None

    def _is_so_already(self, name: str, address: str) -> bool:
        """Whether some record of the table has that address for the name, and none has another."""
        known = {known for source in self._observed.sources for known in source.addresses_of(name)}
        return {other for other in known if same_family(other, address)} == {address}

    def _takes_line(self, row: Row, holder: Node, address: str) -> bool:
        has_line = any(address in source.addresses_of(holder.name) for source in self._observed.sources)
        shares_it = any(self._is_so_already(name, address) for name in row.names)
        return has_line and not shares_it and not self._evidence.is_confirmed(row.names, address)

    def _wrong_address(self, row: Row, node: Node, address: str, holder: Node | None) -> Finding:
        machine = self._observed.machines.get(row.owner)
        if holder:
            evidence = f"That address is the Node {holder.name}'s"
        elif machine is None or not (machine.addresses or machine.boot_id):
            evidence = "The host could not be asked whether it has that address"
        elif address in machine.addresses:
            evidence = "The machine with that address is not the one that the Node runs on"
        else:
            evidence = "The host does not have that address, and its kubelet does not answer there"
        source = row.addresses[address]
        return Finding(
            "name_in_use",
            f"the cluster has {node.name} Ready at {some(node.internal_ips)}, but the inventory says {address}"
            f" (from {source}). {evidence}.",
            f"bring your checkout up to date, or correct {source}. If the Node is being moved, run"
            f" {self._evidence.confirming([confirmation(node.name, address)])}",
            row.owner,
        )


def _taken_line(row: Row, holder: Node, address: str, evidence: Evidence) -> Finding:
    command = evidence.confirming([confirmation(min(row.names, key=len), address)])
    return Finding(
        "name_in_use",
        f"the inventory gives it {address} (from {row.addresses[address]}), where the cluster has the Node"
        f" {holder.name} Ready.",
        f"bring your checkout up to date, or take {row.owner} out of it. If it is that Node, add {holder.name} to its"
        f" etchosts_aliases. To give the address both names, run {command}",
        row.owner,
    )
