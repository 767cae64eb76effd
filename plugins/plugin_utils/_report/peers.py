# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The other control planes, as the controller knows them before one restarts. The node adds those that the API has."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._base.errors import some
from .run import Run


class PeerOptions(NamedTuple):
    """Options of control_plane_restart."""

    peers: list[dict[str, str]]
    hold: str | None
    discover_peers: str
    not_peers: list[str]


def peer_options(run: Run, host: str) -> PeerOptions:
    selection = run.plan.selection
    rows = {row.owner: row for row in run.plan.hosts if row.addresses}
    others = [other for other in run.control_planes if other != host]
    doubts = {
        "is listed in etchosts_known_down": [other for other in others if other in selection.known_down],
        "was unreachable or failed in this run": [peer for peer in others if peer in run.lost],
        "has no known address": [other for other in others if other not in rows],
    }
    # With no group to go by, a host that was not looked at may be a control plane, and only the API can tell.
    unknown = not selection.control_planes and any(log.has_apiserver is None for log in run.logs.values())
    without = [rows[node] for node, log in run.logs.items() if log.has_apiserver is False and node in rows]
    return PeerOptions(
        [{"name": other, "address": next(iter(rows[other].addresses))} for other in others if other in rows],
        next((f"control plane {some(hosts)} {doubt}" for doubt, hosts in doubts.items() if hosts), None),
        "require" if unknown else "try",
        [word for row in without for word in (*row.names, *row.addresses, *row.other_addresses)],
    )
