# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What we read of a Node object."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

_KUBELET_PORT = 10250


class ClusterNode(NamedTuple):
    name: str
    ready: bool
    # (type, address), in the Node's order.
    addresses: Sequence[tuple[str, str]]
    uid: str = ""
    created: str = ""
    kubelet_port: int = _KUBELET_PORT
    # What its kubelet says of the machine that it runs on.
    machine_id: str = ""
    boot_id: str = ""

    @classmethod
    def of(cls, node: Mapping[str, Any]) -> ClusterNode:
        status = node.get("status") or {}
        conditions = {condition.get("type"): condition.get("status") for condition in status.get("conditions") or []}
        addresses = [(entry.get("type", ""), entry.get("address", "")) for entry in status.get("addresses") or []]
        machine = status.get("nodeInfo") or {}
        endpoint = (status.get("daemonEndpoints") or {}).get("kubeletEndpoint") or {}
        return cls(
            node["metadata"]["name"],
            conditions.get("Ready") == "True",
            addresses,
            uid=node["metadata"].get("uid", ""),
            created=node["metadata"].get("creationTimestamp", ""),
            kubelet_port=endpoint.get("Port") or _KUBELET_PORT,
            machine_id=machine.get("machineID", ""),
            boot_id=machine.get("bootID", ""),
        )

    def of_type(self, *types: str) -> list[str]:
        return [address for wanted in types for kind, address in self.addresses if kind == wanted]

    @property
    def ips(self) -> list[str]:
        return self.of_type("InternalIP", "ExternalIP")
