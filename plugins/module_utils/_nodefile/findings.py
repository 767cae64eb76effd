# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node has to say about its hosts file."""

from __future__ import annotations

import os
from typing import Iterator

from .._base.errors import listing
from .._base.finding import SCALE, Finding
from .._hosts.conflicts import Conflict, shadowing
from .._hosts.splice import Splice
from .._safefile.rewrite import Rewritten
from .records import Desired


def about_content(splice: Splice, desired: Desired, data: bytes, audit: bool) -> Iterator[Finding]:
    """Yield what is worth knowing about the file's lines. `data` is the file as the run leaves it."""
    if splice.own_loopback_removed and audit:
        yield Finding("conflict", "the node's own name is on a loopback line, against etchosts_on_own_loopback", SCALE)
    elif splice.own_loopback_removed:
        yield Finding("conflict_removed", "the node's own name is taken off its loopback lines")
    elif splice.own_loopback and not splice.own_loopback_held:
        yield Finding("loopback_name", "the node's own name is on a loopback address too, as its distribution has it")
    for held in splice.own_loopback_held:
        detail = f"{held}, and etchosts_on_own_loopback does not edit another tool's block"
        yield Finding("conflict", detail, fix_in_another_block(held))
    for line, ours in shadowing(data, splice.spec.marker, (desired.table.hosts + desired.table.services).encode()):
        address = line.entry.address
        name = line.entry.names[0]
        yield Finding(
            "reverse_lookup", f"line {line.number} makes a reverse lookup of {address} give {name!a}, not {ours!a}"
        )
    if splice.localhost_missing:
        yield Finding("localhost_missing", "no line mapped localhost to an IPv4 loopback address")
    for damage in splice.damage():
        yield Finding("stray_marker", damage)
    source = "the adopted blocks" if desired.adopt else "Kubespray's old block"
    for kind, entries, fate in (
        ("adopted_kept", splice.kept, "kept as plain lines under the block"),
        ("adopted_dropped", splice.dropped, "dropped, as their host has moved or their address is another's"),
    ):
        names = sorted({name for entry in entries for name in entry.names})
        if names and not audit:
            yield Finding(kind, f"names from {source} are {fate}: {listing(names)}")


def fix_in_another_block(conflict: Conflict) -> str:
    correct = f"Have {conflict.owner} correct that line"
    if not conflict.adopt:
        return f"{correct}, or correct the inventory."
    return f'{correct}. If that tool no longer runs, take its block over with etchosts_adopt: ["{conflict.adopt}"]'


def about_file(path: str, rewritten: Rewritten) -> Iterator[Finding]:
    if rewritten.fallback:
        detail = f"the file was written by the fallback method {rewritten.method}, because {rewritten.fallback}"
        yield Finding("write_fallback", detail)
    mode = os.stat(path).st_mode & 0o7777 if os.path.exists(path) else 0o644
    if not mode & 0o004:
        yield Finding("file_mode", f"the file has mode {mode:04o}, so names resolve for some users only")
