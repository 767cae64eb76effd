# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""List the cluster's Node objects."""

from __future__ import annotations

from .client import Api
from .cluster_node import ClusterNode
from .watch import Collection, list_objects, number_of

NODES = "/api/v1/nodes"


def list_nodes(api: Api, timeout: float, selector: str = "") -> list[ClusterNode]:
    return list_nodes_with_version(api, timeout, selector)[0]


def list_nodes_with_version(api: Api, timeout: float, selector: str = "") -> tuple[list[ClusterNode], int]:
    collection = Collection(NODES, "the Nodes", ClusterNode.of, {"labelSelector": selector})
    nodes, version = list_objects(api, collection, timeout)
    return nodes, number_of(version)
