# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The other control planes, all of which must be ready before this one's apiserver stops."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Collection, NamedTuple, Sequence

from .._base.errors import Error
from .._distros.table import UNKNOWN
from .._kubeapi.client import Api, is_local
from .._kubeapi.nodes import list_nodes
from .._system.processes import wait_until_clear
from .apiserver import Apiserver

_TIMEOUT = 30
# How long a peer gets to turn ready before it counts as unwell.
PATIENCE = 10


class Peer(NamedTuple):
    name: str
    address: str


def discover(apiserver: Apiserver, api: Api, known: Sequence[Peer], not_peers: Collection[str]) -> list[Peer]:
    """Return the further control planes that the API has. A dead one drops out of the endpoints, but keeps its Node."""
    labels = dict.fromkeys([*UNKNOWN.labels, *apiserver.node.distribution.labels])
    nodes = {node.name: node for label in labels for node in list_nodes(api, _TIMEOUT, label)}
    answer = api.get("/api/v1/namespaces/default/endpoints/kubernetes", _TIMEOUT)
    subsets = [] if answer.status == 404 else answer.document("read the kubernetes endpoints").get("subsets") or []
    serving = [one["ip"] for subset in subsets for one in subset.get("addresses") or []]

    # What this apiserver advertises may be a floating address, which leads back here.
    settled = {word.lower() for word in (*not_peers, *(word for peer in known for word in peer), apiserver.advertised)}
    found = []
    for node in nodes.values():
        if settled.isdisjoint([node.name, *node.ips]) and not any(map(is_local, node.ips)):
            if not node.ips:
                raise Error(f"The control plane {node.name} has no known address")
            found.append(Peer(node.name, next((one for one in node.ips if one in serving), node.ips[0])))
    settled.update(address for node in nodes.values() for address in node.ips)
    return found + [Peer("an endpoint", one) for one in serving if one not in settled and not is_local(one)]


def unwell(peers: Sequence[Peer], api: Api) -> str:
    """Say which peers are not ready, if any are not."""

    def ask(peer: Peer) -> str:
        unready = api._replace(address=peer.address).readiness()
        return unready and f"{peer.name} at {peer.address}, port {api.port}: {unready}"

    with ThreadPoolExecutor(max(len(peers), 1)) as pool:
        return wait_until_clear(lambda: "; ".join(filter(None, pool.map(ask, peers))), PATIENCE, interval=0.5)
