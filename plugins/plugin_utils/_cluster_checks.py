# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the apiservers say, held against the plan."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ..module_utils._hosts.syntax import normal_address
from . import _table as table
from ._findings import SCALE, Finding
from ._plan import Plan
from ._text import some

Info = Mapping[str, Any]


def check_cluster(
    plan: Plan, answers: Mapping[str, Info], bind_addresses: Callable[[str], Collection[str]]
) -> Iterator[Finding]:
    """Compare the Nodes with the inventory. `answers` holds each control plane's result of `apiserver_info`."""
    for host, info in answers.items():
        if info["present"] and not info["available"]:
            yield Finding("api_unavailable", info["reason"], host)
    nodes = {node["name"]: node for info in answers.values() if info["available"] for node in info["nodes"]}
    named = table.by_name(plan.hosts)
    owners = {address: row.owner for row in reversed(plan.hosts) for address in row.addresses}
    joined = set()
    for name, node in nodes.items():
        internal = [normal_address(address) for address in node["internal_ips"]]
        row, owner = named.get(name), next((owners[address] for address in internal if address in owners), None)
        joined.add(row.owner if row else owner)
        if row is None and owner:
            yield Finding("node_name_mismatch", f"Kubernetes knows it as {name}, which is not among its names.", owner)
        elif row is None:
            yield Finding("node_not_in_inventory", f"Node {name} ({some(internal)}) is not in the inventory.")
        elif (
            internal
            and row.addresses
            and not {*internal} & {*row.addresses}
            and not {*internal} & {*bind_addresses(row.owner)}
        ):
            detail = f"its InternalIP is {some(internal)}, but the inventory says {some(list(row.addresses))}."
            yield Finding("node_address_mismatch", detail, row.owner)
    if any(info["available"] for info in answers.values()):
        yield from (Finding("node_not_joined", "not a Node yet.", host) for host in plan.kubelets if host not in joined)


def check_kubelets(plan: Plan, answers: Mapping[str, Info]) -> Iterator[Finding]:
    """Report each apiserver's attempts to reach the kubelets."""
    named = table.by_name(plan.hosts)
    for host, info in answers.items():
        nodes = info["nodes"] if info["available"] else []
        # A Node that is neither ready nor in the inventory was removed but not deleted. Its name is meant to be gone.
        nodes = [node for node in nodes if node["ready"] or node["name"] in named]
        types = f"--kubelet-preferred-address-types={','.join(info['address_types'] or ())}"
        unresolved = [node["target"] for node in nodes if node["status"] == "unresolved"]
        for names, fix in (
            ([name for name in unresolved if name in named], None),
            ([name for name in unresolved if name not in named], f"add them to the inventory, then run {SCALE}"),
        ):
            if names:
                detail = f"the apiserver can't resolve {some(names)}. It dials by name because of {types}."
                yield Finding("apiserver_cannot_resolve", detail, host, fix)
        if down := [node["name"] for node in nodes if node["status"] == "down"]:
            yield Finding("kubelet_down", f"the apiserver gets no answer from the kubelet of {some(down)}.", host)
        if unchecked := {node["name"]: node["error"] for node in nodes if node["status"] == "unchecked"}:
            first, cause = next(iter(unchecked.items()))
            detail = f"the apiserver's way to {some(list(unchecked))} was not checked. For {first}: {cause}"
            yield Finding("check_skipped", detail, host)
