# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node tells the controller about its hosts file."""

from __future__ import annotations

from typing import Any, Dict, Iterator

from ._errors import listing
from ._plan import Plan

Finding = Dict[str, Any]


def finding(kind: str, detail: str, fix: str | None = None, **keys: object) -> Finding:
    """Nodes with equal findings are reported together, so `detail` avoids what differs from node to node."""
    return {"kind": kind, "detail": detail, **({"fix": fix} if fix else {}), **keys}


def unreadable(path: str, cause: str) -> Finding:
    return finding(
        "owner_config_unreadable",
        f"{path} {cause}, so the hosts file may have an owner that was missed",
        "Run as root, and check that file.",
    )


def about_content(plan: Plan, audit: bool) -> Iterator[Finding]:
    for conflict in plan.conflicts:
        keys = {"name": conflict.name, "address": conflict.address, "line": conflict.line, "owner": conflict.owner}
        if conflict.removed and not audit:
            yield finding("conflict_removed", str(conflict), None, **keys)
        elif conflict.owner:
            yield finding(
                "conflict", str(conflict), f"Correct the name in {conflict.owner}, or in the inventory.", **keys
            )
        else:
            yield finding("conflict", str(conflict), None, **keys)
    if plan.own_loopback:
        yield finding("loopback_name", "the node's own name is on a loopback address too, as its distribution has it")
    if plan.localhost_missing:
        yield finding("localhost_missing", "no line mapped localhost to an IPv4 loopback address")
    for damage in plan.damage():
        yield finding("stray_marker", damage)
    for kind, entries, fate in (
        ("adopted_kept", plan.kept, "kept as plain lines under the block"),
        ("adopted_dropped", plan.dropped, "dropped, as their host has moved or their address is another's"),
    ):
        names = sorted({name for entry in entries for name in entry.names})
        if names:
            yield finding(kind, f"names from Kubespray's old block are {fate}: {listing(names)}", names=names)
