# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tell this cluster's block from that of another cluster, on a host that the two share."""

from __future__ import annotations

from typing import NamedTuple

from .._base.errors import Error, listing
from .._hosts.block import Edit, Marker, find_blocks, line_ending, make_marker, split_at
from .._hosts.defaults import ROLE_MARKER
from .._hosts.loss import by_host
from .._hosts.syntax import entries, entries_of, mappings, pairs
from .records import Desired

_DEFAULT_MARKER = make_marker(ROLE_MARKER)


class _Hosts(NamedTuple):
    """The hosts in a block, by their first names. This node and other hosts that any cluster may list are left out."""

    # Those that the table has at the same address, or that it knows without one.
    ours: list[str]
    strangers: list[str]
    own_line_has_moved: bool


def _hosts_in(data: bytes, marker: Marker, desired: Desired) -> _Hosts:
    table = pairs(entries_of(desired.table.hosts + desired.table.services + desired.table.followed))
    known = {*desired.exempt_from_max_loss, *desired.hold.words}
    neutral = {*desired.neutral_names, *mappings((desired.table.extra + desired.wants.extra).encode())}
    in_block = (entry for block in find_blocks(data, marker)[0] for entry in entries(block.body))
    ours = []
    strangers = []
    own_line_has_moved = False
    for host, lines in by_host(in_block).items():
        host_pairs = pairs(lines)
        names = {name for name, _address in host_pairs}
        agrees = not table.isdisjoint(host_pairs)
        if not names.isdisjoint(desired.own_names):
            own_line_has_moved = not agrees
        elif not names.isdisjoint(neutral):
            continue
        elif agrees or not known.isdisjoint(word for pair in host_pairs for word in pair):
            ours.append(host)
        else:
            strangers.append(host)
    return _Hosts(ours, strangers, own_line_has_moved)


def refuse_another_clusters_block(data: bytes, marker: Marker, desired: Desired) -> None:
    """Raise Error if the block has none of this cluster's nodes, and too many others to be a replaced one."""
    if not desired.may_be_shared:
        return
    hosts = _hosts_in(data, marker, desired)
    tolerated_strangers = 1 if desired.own_names else 0
    if len(hosts.strangers) > tolerated_strangers and not (hosts.ours or hosts.own_line_has_moved):
        raise Error(
            f"The block in {desired.path} belongs to another cluster: it lists {listing(hosts.strangers, limit=5)}, and"
            " none of this cluster's nodes. Nothing was written. Give this cluster a block of its own by setting"
            ' etchosts_marker in its inventory, for example to "# {mark} kubehosts NAME". If the other cluster is gone,'
            " delete its block from the file. If these hosts are this cluster's, put them back in the inventory.",
            "other_cluster",
        )


def with_chosen_marker(data: bytes, marker: Marker, desired: Desired) -> bytes:
    """Return the file with `marker` around the block that this cluster wrote before etchosts_marker was set."""
    if not desired.takes_over_default_marker or marker == _DEFAULT_MARKER or _DEFAULT_MARKER.begin not in data:
        return data
    hosts = _hosts_in(data, _DEFAULT_MARKER, desired)
    if len(hosts.ours) <= len(hosts.strangers) and (desired.may_be_shared or hosts.strangers):
        return data
    edits = []
    for block in find_blocks(data, _DEFAULT_MARKER)[0]:
        newline = line_ending(data, block.start)
        edits.append(Edit(block.start, block.end, marker.begin + newline + block.body + marker.end + newline))
    return b"".join(split_at(data, edits, 0))
