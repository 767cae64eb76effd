# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's status in the format of node_exporter's textfile collector."""

from __future__ import annotations

from ..state import Status

_PREFIX = "kubehosts_guard_"


def render(status: Status, now: float) -> bytes:
    follows = bool(status.listed_with) and not status.api_problem
    metrics = (
        ("file_right", "gauge", "Whether the file has the block and localhost.", int(status.file_right)),
        ("last_look_timestamp_seconds", "gauge", "When the guard last looked at the file.", int(now)),
        ("repairs_total", "counter", "Repairs since the guard was installed.", status.repairs),
        ("last_repair_timestamp_seconds", "gauge", "When the last repair was made.", int(status.last_repair_at)),
        ("last_repair_duration_seconds", "gauge", "From the damage to the last repair.", status.last_repair_seconds),
        ("backing_off", "gauge", "Whether another program undoes every repair.", int(bool(status.rival))),
        ("following", "gauge", "Whether the guard is watching the API's Nodes.", int(follows)),
        ("followed_nodes", "gauge", "Nodes that have a line and are not in the inventory.", status.followed),
    )
    return "".join(
        f"# HELP {_PREFIX}{name} {meaning}\n# TYPE {_PREFIX}{name} {kind}\n{_PREFIX}{name} {value}\n"
        for name, kind, meaning, value in metrics
    ).encode()
