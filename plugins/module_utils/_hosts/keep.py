# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fill in the rows that could not be derived, from what the file already says about those hosts."""

from __future__ import annotations

import contextlib
from typing import AbstractSet, Iterator, NamedTuple, Sequence

from .block import Block
from .syntax import Entry, entries, normal_name, render_line


class Keep(NamedTuple):
    """A row that is not known this time."""

    owner: str
    # What its line is sure to have. With none, `clues` are addresses and aliases that it may have.
    names: Sequence[str] = ()
    clues: Sequence[str] = ()
    # How many of the table's lines come before it.
    position: int = 0
    # The addresses to give its names in a file that has no line for it.
    fallback: Sequence[str] = ()
    # Set for a Node that the inventory lacks. A file need not have a line for it.
    optional: bool = False
    # Where such a Node is Ready. Its line stays even if the table has given the address to another name.
    ready_at: Sequence[str] = ()

    def lack(self) -> str:
        return f"the address of {' '.join(self.names) or self.owner} is not known, and the file has no line to keep."


class Filled(NamedTuple):
    lines: list[bytes]
    missing: list[Keep]


def _usable(
    block: Block, names: AbstractSet[str], addresses: AbstractSet[str], ready: AbstractSet[tuple[str, str]]
) -> Iterator[Entry]:
    """Yield the block's entries, less what the table now says itself and what we would not write."""
    for entry in entries(block.body):
        rest = []
        for name in entry.names:
            with contextlib.suppress(ValueError):
                if name not in names:
                    rest.append(normal_name(name))
        if rest and (entry.address not in addresses or any((name, entry.address) in ready for name in rest)):
            yield Entry(entry.address, tuple(rest))


def _index(found: Iterator[Entry]) -> dict[str, list[tuple[int, Entry]]]:
    index: dict[str, list[tuple[int, Entry]]] = {}
    for position, entry in enumerate(found):
        for word in (entry.address, *entry.names):
            index.setdefault(word, []).append((position, entry))
    return index


def _fallback(keep: Keep, taken: AbstractSet[str]) -> list[Entry]:
    return [Entry(address, tuple(keep.names)) for address in keep.fallback if address not in taken]


def fill(
    table: Sequence[bytes],
    keeps: Sequence[Keep],
    extra: Sequence[bytes],
    blocks: Sequence[Block],
    exempt_from_max_loss: AbstractSet[str] = frozenset(),
) -> Filled:
    """Return the block's lines. The first of the blocks to know a host speaks for it."""
    if not keeps:
        return Filled([*table, *extra], [])
    known = list(entries(b"\n".join(table)))
    names = {name for entry in [*known, *entries(b"\n".join(extra))] for name in entry.names}
    taken = {entry.address for entry in known}
    ready = {(name, address) for keep in keeps for name in keep.names for address in keep.ready_at}
    indexes = [_index(_usable(block, names, taken, ready)) for block in blocks]

    def matching(words: Sequence[str]) -> list[Entry]:
        matches = ({match for word in words for match in index.get(word, ())} for index in indexes)
        return [entry for _position, entry in sorted(next(filter(None, matches), set()))]

    found = [matching(keep.names or keep.clues) for keep in keeps]
    # A line's first name finds the host's other lines: the other family's, and the rest of a line that was split.
    found = [matching([*keep.names, *(one.names[0] for one in own)]) for keep, own in zip(keeps, found)]
    # Any line that nobody claims may be that of a host whose name and address are both unknown.
    claimed = {entry for own in found for entry in own}
    unclaimed = [
        entry
        for entry in matching([word for index in indexes for word in index])
        if entry not in claimed and exempt_from_max_loss.isdisjoint([entry.address, *entry.names])
    ]
    taken |= {entry.address for entry in claimed}
    found = [own or (_fallback(keep, taken) if keep.names else unclaimed) for keep, own in zip(keeps, found)]

    lines: list[bytes] = []
    written: set[Entry] = set()
    start = 0
    for keep, own in zip(keeps, found):
        lines += table[start : keep.position]
        lines += [part.encode() for entry in own if entry not in written for part in render_line(*entry)]
        written.update(own)
        start = keep.position
    return Filled(
        [*lines, *table[start:], *extra], [keep for keep, own in zip(keeps, found) if not (own or keep.optional)]
    )
