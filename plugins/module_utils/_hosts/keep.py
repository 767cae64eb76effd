# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fill the table's placeholders from what the file already says about those hosts."""

from __future__ import annotations

import contextlib
from typing import AbstractSet, Iterator, Sequence

from .block import Block
from .syntax import Entry, entries, normal_name, render_line


def _usable(block: Block, names: AbstractSet[str], addresses: AbstractSet[str]) -> Iterator[Entry]:
    """Yield the block's entries, less what the table now says itself and what we would not write."""
    for entry in entries(block.body):
        rest = []
        for name in entry.names:
            with contextlib.suppress(ValueError):
                if name not in names:
                    rest.append(normal_name(name))
        if rest and entry.address not in addresses:
            yield Entry(entry.address, tuple(rest))


def fill(
    table: Sequence[bytes], extra: Sequence[bytes], blocks: Sequence[Block]
) -> tuple[list[bytes], list[list[str]]]:
    """Return the block's lines, and the words of each `#keep` that matched nothing.

    The first of the blocks to know a host speaks for it.
    """
    known = list(entries(b"\n".join(table)))
    names = {name for entry in [*known, *entries(b"\n".join(extra))] for name in entry.names}
    addresses = {entry.address for entry in known}
    indexes = []
    for block in blocks:
        index: dict[str, list[tuple[int, Entry]]] = {}
        for position, entry in enumerate(_usable(block, names, addresses)):
            for word in (entry.address, *entry.names):
                index.setdefault(word, []).append((position, entry))
        indexes.append(index)

    lines, missing = [], []
    written = set()
    for line in table:
        if not line.startswith(b"#keep "):
            lines.append(line)
            continue
        words = line.decode().split()[1:]
        matches = ({match for word in words for match in index.get(word.lower(), ())} for index in indexes)
        found = next(filter(None, matches), set())
        if not found:
            missing.append(words)
        for _position, entry in sorted(found):
            if entry not in written:
                written.add(entry)
                lines += [part.encode() for part in render_line(*entry)]
    return [*lines, *extra], missing
