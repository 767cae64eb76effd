# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The cluster's Node objects."""

from __future__ import annotations

import time
from typing import Any, Mapping, NamedTuple, Sequence
from urllib.parse import urlencode

from .client import Api

_PAGE = 250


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
    deadline = time.monotonic() + timeout
    nodes: list[ClusterNode] = []
    token = ""
    while True:
        query = urlencode({"limit": _PAGE, "labelSelector": selector, "continue": token})
        page = api.get(f"/api/v1/nodes?{query}", deadline - time.monotonic()).document("list the Nodes")
        nodes += map(ClusterNode.of, page.get("items") or [])
        token = page.get("metadata", {}).get("continue")
        if not token:
            return nodes
