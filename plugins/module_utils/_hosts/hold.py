# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep the lines that a decision could not judge.

A run decides from the files that it has seen, and a node may have a line that none of those had. If that line could
be a working name, it stays, and the node reports it. The run then decides again.
"""

from __future__ import annotations

import contextlib
from typing import Iterator, NamedTuple, Sequence

from .syntax import Entry, entries_of, lines_naming, normal_name, pairs, text_of


class Hold(NamedTuple):
    """Which of a node's lines may neither go nor move."""

    # The lines that have one of these names or addresses.
    words: Sequence[str] = ()
    everything: bool = False
    # The lines that the decision has seen and let go, in hosts format.
    released: str = ""


def held_entries(had: str, wanted: str, hold: Hold) -> list[Entry]:
    """Return what of `had` has to stay, although `wanted` lacks it."""
    if had == wanted or not (hold.words or hold.everything):
        return []
    wanted_lines = set(wanted.splitlines())
    going = [entry for line in had.splitlines() if line not in wanted_lines for entry in usable_entries(line)]
    going_names = {name for entry in going for name in entry.names}
    staying = pairs(line.entry for line in lines_naming(wanted.encode(), going_names))
    listed_names = {name for name, _address in staying}
    let_go = staying | pairs(entries_of(hold.released))
    words = set(hold.words)

    held = []
    for address, names in going:
        lost = [name for name in names if (name, address) not in let_go]
        if not hold.everything:
            if words.isdisjoint([address, *lost]):
                continue
            # An alias that the table has given to another host does not come along.
            lost = [name for name in lost if name in words or name not in listed_names]
        if lost:
            held.append(Entry(address, tuple(lost)))
    return list(dict.fromkeys(held))


def with_held(wanted: str, held: Sequence[Entry], had: str, elsewhere: Sequence[Entry] = ()) -> str:
    """Return `wanted` with the held entries at its end, and without the new addresses that they stand in for.

    Those in `elsewhere` stand in for new addresses too, but are not added.
    """
    held_names = {(name, ":" in address) for address, names in (*held, *elsewhere) for name in names}
    old_pairs = pairs(entries_of(had))
    lines = []
    for address, names in entries_of(wanted):
        kept_names = [
            name for name in names if (name, ":" in address) not in held_names or (name, address) in old_pairs
        ]
        if kept_names:
            lines.append(Entry(address, tuple(kept_names)))
    return text_of([*lines, *held])


def usable_entries(text: str) -> Iterator[Entry]:
    """Yield the entries of text from a node's file, less any name that we would not write."""
    for entry in entries_of(text):
        names = []
        for name in entry.names:
            with contextlib.suppress(ValueError):
                names.append(normal_name(name))
        if names:
            yield Entry(entry.address, tuple(names))
