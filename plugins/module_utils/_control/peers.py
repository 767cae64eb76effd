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
    serving = _serving_addresses(api)

    # The names and addresses that need no adding. What this apiserver advertises may float, and lead back here.
    settled = {word.lower() for word in (*not_peers, apiserver.advertised)}
    for peer in known:
        settled.update([peer.name.lower(), peer.address.lower()])
    peers = []
    for node in nodes.values():
        if not settled.isdisjoint([node.name, *node.ips]) or any(map(is_local, node.ips)):
            continue
        if not node.ips:
            raise Error(f"The control plane {node.name} has no known address")
        address = next((address for address in node.ips if address in serving), node.ips[0])
        peers.append(Peer(node.name, address))
    settled.update(address for node in nodes.values() for address in node.ips)
    peers += [Peer("an endpoint", address) for address in serving if address not in settled and not is_local(address)]
    return peers


def _serving_addresses(api: Api) -> list[str]:
    """Return the endpoints of the Service `kubernetes`."""
    answer = api.get("/api/v1/namespaces/default/endpoints/kubernetes", _TIMEOUT)
    if answer.status == 404:
        return []
    subsets = answer.document("read the kubernetes endpoints").get("subsets") or []
    return [endpoint["ip"] for subset in subsets for endpoint in subset.get("addresses") or []]


def unwell(peers: Sequence[Peer], api: Api) -> str:
    """Say which peers are not ready, if any are not."""

    def problem_of(peer: Peer) -> str:
        unready = api._replace(address=peer.address).readiness()
        return f"{peer.name} at {peer.address}, port {api.port}: {unready}" if unready else ""

    def problems() -> str:
        return "; ".join(filter(None, pool.map(problem_of, peers)))

    with ThreadPoolExecutor(max(len(peers), 1)) as pool:
        return wait_until_clear(problems, PATIENCE, interval=0.5)
