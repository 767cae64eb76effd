# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node tells the controller about its hosts file."""

from __future__ import annotations

from typing import Iterator

from .._base.errors import listing
from .._base.finding import Finding
from .._hosts.splice import Splice


def about_content(splice: Splice, audit: bool) -> Iterator[Finding]:
    for conflict in splice.conflicts:
        if conflict.removed and not audit:
            yield Finding("conflict_removed", str(conflict))
        elif conflict.owner:
            yield Finding("conflict", str(conflict), f"Correct the name in {conflict.owner}, or in the inventory.")
        else:
            yield Finding("conflict", str(conflict))
    if splice.own_loopback:
        yield Finding("loopback_name", "the node's own name is on a loopback address too, as its distribution has it")
    if splice.localhost_missing:
        yield Finding("localhost_missing", "no line mapped localhost to an IPv4 loopback address")
    for damage in splice.damage():
        yield Finding("stray_marker", damage)
    for kind, entries, fate in (
        ("adopted_kept", splice.kept, "kept as plain lines under the block"),
        ("adopted_dropped", splice.dropped, "dropped, as their host has moved or their address is another's"),
    ):
        names = sorted({name for entry in entries for name in entry.names})
        if names:
            yield Finding(kind, f"names from Kubespray's old block are {fate}: {listing(names)}")
