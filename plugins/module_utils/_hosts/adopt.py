# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Decide what stays of a block that we take over."""

from __future__ import annotations

from typing import Mapping, Sequence

from .block import Block
from .conflicts import without_names
from .syntax import Entry, parse_line, same_family


def sort_out(
    blocks: Sequence[Block], wanted: Mapping[str, frozenset[str]]
) -> tuple[list[bytes], list[Entry], list[Entry]]:
    """Return the lines to keep under our block, the entries in them, and the entries that are provably stale."""
    lines = [line.rstrip(b"\r") for block in blocks for line in block.body.split(b"\n") if line.strip()]
    parsed = [(line, parse_line(line)) for line in lines]
    unchanged = {entry.address for _line, entry in parsed if entry and _stays(entry, wanted)}
    reassigned = {address for addresses in wanted.values() for address in addresses} - unchanged

    plain, kept, dropped = [], [], []
    for line, entry in parsed:
        if entry is None:
            plain.append(line)
            continue
        published = {
            name for name in entry.names if any(same_family(entry.address, other) for other in wanted.get(name, ()))
        }
        rest = Entry(entry.address, tuple(name for name in entry.names if name not in published))
        if not rest.names:
            continue
        if entry.address in reassigned or (published and not _stays(entry, wanted)):
            dropped.append(rest)
        else:
            kept.append(rest)
            plain.append(without_names(line, published))
    return plain, kept, dropped


def _stays(entry: Entry, wanted: Mapping[str, frozenset[str]]) -> bool:
    return any(entry.address in wanted.get(name, ()) for name in entry.names)
