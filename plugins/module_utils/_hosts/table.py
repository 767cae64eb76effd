# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The table that a run decides, and the lines that it gives one node. A visit and the guard both use `lines_for`."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from .hold import Hold, held_entries, with_held
from .syntax import entries, entries_of, pairs, same_family, text_of

# A line that means something else on each machine: a loopback or unspecified address, or a name such as localhost.
_LOCAL_LINE = re.compile(
    r"(?m)^(?:(?:127\.\S+|::1|::|0\.0\.0\.0) .*"
    r"|.* (?:localhost[46]?(?:\.\S*)?|\S*\.localhost|ip6-(?:localhost|loopback|localnet|mcastprefix|all\w+))(?: .*)?)\n"
)


class Table(NamedTuple):
    """Each part is hosts-format text, as we write it."""

    hosts: str = ""
    services: str = ""
    load_balancer: str = ""
    # Those of etchosts_extra_entries that every node has.
    extra: str = ""
    # The Nodes that guards follow, and the patterns that their names match.
    followed: str = ""
    patterns: Sequence[str] = ()
    # The inventory plugin's lines for followed Nodes. They are for the nodes that follow nothing.
    discovered: str = ""

    def block(self) -> str:
        """Return the block of a node that wants everything, and has the followed Nodes in a block of their own."""
        return self.hosts + self.services + self.load_balancer + self.extra

    def shareable(self) -> Table:
        """Return the table without the lines that only a run may bring to a node."""
        return self._replace(
            hosts=without_local_lines(self.hosts),
            services=without_local_lines(self.services),
            load_balancer=without_local_lines(self.load_balancer),
            extra=without_local_lines(self.extra),
            discovered="",
        )


class Revision(NamedTuple):
    """A table's place in the order that the cluster's API has given the stored ones. All 0 if it was never stored."""

    number: int = 0
    # The last number that a whole run stored. The revisions after it only add names.
    settled: int = 0
    # How often the guards have changed the followed Nodes since `number`. So no guard makes an old table look new.
    followed: int = 0

    @property
    def position(self) -> tuple[int, int]:
        return self.number, self.followed


class Wants(NamedTuple):
    """A node's own settings about what its block has."""

    hosts: bool = True
    load_balancer: bool = True
    extra: str = ""

    def with_local_lines_of(self, table: Table) -> Wants:
        """Count the lines that the cluster does not store among the node's own, so that its guard keeps them."""
        hosts = table.hosts if self.hosts else ""
        load_balancer = table.load_balancer if self.load_balancer else ""
        local_lines = _LOCAL_LINE.findall(hosts + table.services + load_balancer + table.extra)
        return self._replace(extra="".join(local_lines) + self.extra)


class Lines(NamedTuple):
    """What a node has in its block, and in the block of followed Nodes."""

    block: str = ""
    followed: str = ""


class Applied(NamedTuple):
    lines: Lines
    # The node's earlier lines that stay although the table lacks them, or has other addresses for them.
    held: str = ""


def without_local_lines(text: str) -> str:
    return _LOCAL_LINE.sub("", text)


def lines_for(table: Table, wants: Wants, had: Lines, hold: Hold, followed: str | None = None) -> Applied:
    """Return the lines of a node that has `had` now. `followed` is None unless its guard follows the Nodes."""
    hosts = table.hosts if wants.hosts else ""
    if wants.hosts and followed is None:
        hosts += table.discovered + _followed_nodes_that_it_has(table, had)
    shared = hosts + table.services + (table.load_balancer if wants.load_balancer else "") + table.extra
    block = shared + _own_extra(wants.extra, table.extra)
    followed = followed if followed and wants.hosts else ""

    held = held_entries(had.block + had.followed, block + followed, hold)
    if not held:
        return Applied(Lines(block, followed))
    block = with_held(block, held, had.block + had.followed)
    if pairs(entries_of(block)) == pairs(entries_of(had.block)) and text_of(entries_of(had.block)) == had.block:
        block = had.block
    return Applied(Lines(block, followed), text_of(held))


def _followed_nodes_that_it_has(table: Table, had: Lines) -> str:
    """Return the lines of the followed Nodes that the node knew from an earlier inventory. It is given no others."""
    if not table.followed:
        return ""
    known_names = set((had.block + had.followed).split()) - set(table.discovered.split())
    return text_of(entry for entry in entries_of(table.followed) if entry.names[0] in known_names)


def _own_extra(node_extra: str, table_extra: str) -> str:
    """Return the node's extra lines, less the names for which the table has one. An image's lines may be old."""
    if not (node_extra and table_extra):
        return node_extra
    given = pairs(entries(table_extra.encode()))
    lines = []
    for entry in entries_of(node_extra):
        superseded = {name for name, address in given if same_family(address, entry.address)}
        names = tuple(name for name in entry.names if name not in superseded)
        if names:
            lines.append(entry._replace(names=names))
    return text_of(lines)
