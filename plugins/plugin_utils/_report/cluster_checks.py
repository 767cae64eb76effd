# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the apiservers say, held against the plan."""

from __future__ import annotations

import shlex
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from ...module_utils._base.errors import some
from ...module_utils._base.finding import SCALE, UPDATE_CHECKOUT, Finding
from ...module_utils._control.kubelet_check import Status
from ...module_utils._control.records import BY_NAME, ClusterInfo, KubeletCheck
from ...module_utils._hosts.syntax import is_address
from .._table import rows
from .._table.cluster import usable_addresses
from .._table.member import GUESSES
from .._table.plan import Plan
from .._table.rows import Row


def check_cluster(plan: Plan, checks: Mapping[str, ClusterInfo], followed: Container[str] = ()) -> Iterator[Finding]:
    """Compare the Nodes with the inventory."""
    named = rows.by_name(plan.hosts)
    owners = {address: row.owner for row in reversed(plan.hosts) for address in row.addresses}
    joined = set()
    for name, node in {node.name: node for check in checks.values() for node in check.nodes}.items():
        internal = usable_addresses(node.internal_ips)
        row = named.get(name)
        owner = next((owners[address] for address in internal if address in owners), None)
        joined.add(row.owner if row else owner)
        if row is None and owner:
            detail = f"Kubernetes knows it as {name}, which is not among its names."
            yield Finding("node_name_mismatch", detail, host=owner)
        elif row is None and name not in followed:
            yield Finding(
                "node_not_in_inventory",
                f"the Node {name} ({some(internal)}) is not in the inventory. Any line that it has is kept.",
            )
        elif row and internal and row.addresses and not row.is_at(internal):
            yield _wrong_address(row, internal)
    if any(check.available for check in checks.values()):
        waiting = (host for host in plan.selection.kubelets if host not in joined)
        yield from (Finding("node_not_joined", "it has not joined the cluster yet.", host=host) for host in waiting)


def _wrong_address(row: Row, internal: Sequence[str]) -> Finding:
    address, source = next(iter(row.addresses.items()))
    change = f"correct {source} in the inventory"
    if source in GUESSES:
        change = f"set ip, or {change}," if source.startswith("ansible_") else "set ip in the inventory"
    return Finding(
        "node_address_mismatch",
        f"its InternalIP is {some(internal)}, but the inventory says {address} (from {source}).",
        f"{change} and run {SCALE}. If the inventory is right, correct kubelet's --node-ip",
        row.owner,
    )


def check_kubelets(plan: Plan, checks: Mapping[str, ClusterInfo], unreachable: Iterable[str]) -> Iterator[Finding]:
    """Report each apiserver's attempts to reach the kubelets. The `unreachable` hosts have their error already."""
    named = rows.by_name(plan.hosts)
    down_hosts = {*plan.selection.known_down, *unreachable}
    expected_down = {name for name, row in named.items() if row.owner in down_hosts}
    for host, check in checks.items():
        # A Node that is neither ready nor in the inventory was removed but not deleted. Its name is meant to be gone.
        nodes = [node for node in check.nodes if node.ready or node.name in named]
        types = f"--kubelet-preferred-address-types={','.join(check.address_types)}"
        unresolved = [node.target for node in nodes if node.status == Status.UNRESOLVED]
        for names, fix in (
            ([name for name in unresolved if name in named], None),
            ([name for name in unresolved if name not in named], UPDATE_CHECKOUT),
        ):
            if names:
                detail = f"the apiserver can't resolve {some(names)}. It dials by name because of {types}."
                yield Finding("apiserver_cannot_resolve", detail, fix, host)
        for node in nodes:
            if node.status in (Status.WRONG_NODE, Status.BAD_CERTIFICATE):
                row = named.get(node.target)
                yield _misled(node, host, row is not None and not set(row.addresses).isdisjoint(node.internal_ips))
        silent = [node for node in nodes if node.status == Status.DOWN]
        for node in silent:
            if _should_answer(node, expected_down):
                yield _out_of_reach(node, host, named.get(node.name))
        if down := [node.name for node in silent if not _should_answer(node, expected_down)]:
            yield Finding("kubelet_down", f"the apiserver gets no answer from the kubelet of {some(down)}.", host=host)
        if unchecked := [node for node in nodes if node.status == Status.UNCHECKED]:
            yield _not_checked(unchecked, host)


def _out_of_reach(node: KubeletCheck, host: str, row: Row | None) -> Finding:
    detail = f"the Node {node.name} is Ready, but the apiserver can't reach it by its name: {node.error}"
    fix = None
    if row is None or row.is_at(node.internal_ips):
        fix = "start its kubelet, or open the way to that port. If the machine is off, list it in etchosts_known_down"
    return Finding("apiserver_cannot_reach", detail, fix, host)


def _not_checked(nodes: Sequence[KubeletCheck], host: str) -> Finding:
    first = max(nodes, key=lambda node: node.out_of_time)
    names = some([node.name for node in nodes])
    detail = f"the apiserver's way to {names} was not checked. For {first.name}: {first.error}"
    return Finding("failed" if first.out_of_time else "check_skipped", detail, host=host)


def _should_answer(node: KubeletCheck, expected_down: Container[str]) -> bool:
    """Whether a silent kubelet is our business. A machine that was just switched off stays Ready for a while."""
    return node.ready and not is_address(node.target) and node.name not in expected_down


def need_for_names(checks: Mapping[str, ClusterInfo]) -> list[str] | None:
    """Return what in this cluster goes by name. None if no apiserver has answered."""
    answered = [check for check in checks.values() if check.available]
    by_name = any(node.target and not is_address(node.target) for check in answered for node in check.nodes)
    kubelets = [BY_NAME] if by_name else []
    # Each control plane may give other names for the same use.
    others = {use.partition(" (")[0]: use for check in reversed(answered) for use in check.uses_of_names}
    return [*kubelets, *others.values()] if answered else None


def _misled(node: KubeletCheck, host: str, table_is_right: bool) -> Finding:
    kind = "apiserver_wrong_kubelet"
    detail = f"{node.target} leads the apiserver to the kubelet of {node.answered_by}."
    fix = f"{SCALE} -e etchosts_on_conflict=remove"
    if not table_is_right:
        fix = f"correct the address of {node.name} in the inventory, and run {fix}"
    if node.status == Status.BAD_CERTIFICATE:
        kind = "kubelet_certificate_rejected"
        detail = f"the apiserver rejects the kubelet of {node.name}: {node.error}"
        fix = f"see that {node.target} leads to that node, and that its kubelet's serving certificate has that name"
    if node.stale_connection:
        detail += " Its hosts file is right by now, but it keeps its old connection until it restarts."
        fix = f"{SCALE} --limit {shlex.quote(host)} --tags restart"
        fix += " -e rolling_restart_enabled=true -e rolling_restart_force=true"
    return Finding(kind, detail, fix, host)
