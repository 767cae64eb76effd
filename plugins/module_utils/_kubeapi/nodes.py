# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The cluster's Node objects."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .client import Api
from .watch import Collection, list_objects

NODES = "/api/v1/nodes"


class ClusterNode(NamedTuple):
    name: str
    ready: bool
    # (type, address), in the Node's order.
    addresses: Sequence[tuple[str, str]]

    @classmethod
    def of(cls, node: Mapping[str, Any]) -> ClusterNode:
        status = node.get("status") or {}
        conditions = {condition.get("type"): condition.get("status") for condition in status.get("conditions") or []}
        addresses = [(entry.get("type", ""), entry.get("address", "")) for entry in status.get("addresses") or []]
        return cls(node["metadata"]["name"], conditions.get("Ready") == "True", addresses)

    def of_type(self, *types: str) -> list[str]:
        return [address for wanted in types for kind, address in self.addresses if kind == wanted]

    @property
    def ips(self) -> list[str]:
        return self.of_type("InternalIP", "ExternalIP")


def list_nodes(api: Api, timeout: float, selector: str = "") -> list[ClusterNode]:
    return list_objects(api, Collection(NODES, "the Nodes", ClusterNode.of, {"labelSelector": selector}), timeout)[0]
