# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The second block, in which a control plane's guard lists the Nodes that the inventory lacks."""

from __future__ import annotations

from .block import Edit, find_blocks, make_marker, split_at
from .syntax import Entry, entries, pairs

FOLLOWED = make_marker("# {mark} kubehosts followed Nodes")


def followed_entries(data: bytes) -> list[Entry]:
    return [entry for block in find_blocks(data, FOLLOWED)[0] for entry in entries(block.body)]


def followed_names(data: bytes) -> list[str]:
    return sorted({entry.names[0] for entry in followed_entries(data)})


def without_followed(data: bytes, table: bytes | None = None) -> bytes:
    """Return the file less the Nodes whose name or address the table has. With no table, less all of them."""
    blocks = find_blocks(data, FOLLOWED)[0]
    if not blocks:
        return data
    found = followed_entries(data)
    taken = {word for pair in pairs(found if table is None else entries(table)) for word in pair}
    gone = {name for name, address in pairs(found) if name in taken or address in taken}
    if found and not gone:
        return data
    lines = [f"{address} {names[0]}".encode("latin-1") for address, names in found if names[0] not in gone]
    text = b"\n".join([FOLLOWED.begin, *lines, FOLLOWED.end, b""]) if lines else b""
    edits = [Edit(block.start, block.end, b"" if index else text) for index, block in enumerate(blocks)]
    return b"".join(split_at(data, edits, 0))
