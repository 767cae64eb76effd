# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make sure that the inventory's control planes are those of one cluster."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._base.errors import some
from ...module_utils._base.finding import Finding
from ...module_utils._visit.answers import ApiState
from .._table.draft import Draft
from .observed import Observed


def strangers(draft: Draft, observed: Observed, candidates: Iterable[str]) -> list[str]:
    """Return the possible control planes that are not among the Nodes. They have yet to join, or are another's."""
    addresses = {address for node in observed.nodes.values() for address in node.addresses}
    rows = {row.owner: row for row in draft.hosts}

    def has_joined(host: str) -> bool:
        return host in rows and rows[host].is_at(addresses)

    return [host for host in candidates if host != observed.api_host and not has_joined(host)]


def other_clusters(observed: Observed) -> list[Finding]:
    """Return an error if two apiservers have no Node in common."""
    identities = {node.uid for node in observed.view.nodes}
    others = [
        host
        for host, view in observed.views.items()
        if view.api is ApiState.UP and view.nodes and identities.isdisjoint(node.uid for node in view.nodes)
    ]
    if not (others and identities):
        return []
    detail = (
        f"{observed.api_host} and {some(others)} are control planes of different clusters. Set etchosts_cluster to the"
        " group of the one that you mean, as with -e etchosts_cluster=GROUP."
    )
    return [Finding("invalid_inventory", detail)]
