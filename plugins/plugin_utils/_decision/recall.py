# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the lines that a host has had so far, where the inventory can't give them. Any one record may be behind."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...module_utils._hosts.syntax import Entry, entries_of, pairs
from .observed import Observed


class Recalled(NamedTuple):
    entries: Sequence[Entry] = ()
    # Set if records disagree, and nothing tells which is right. Each node then keeps what it has.
    is_disputed: bool = False


def recall(observed: Observed, words: Sequence[str], guess: Collection[str] = ()) -> Recalled:
    """Return the entries that have these names or addresses. A run may have fallen back on those in `guess`."""
    candidates = [entries for source in observed.sources if (entries := source.lines_of(words))]
    if not candidates:
        return Recalled()
    nodes = (observed.nodes[word] for word in words if word in observed.nodes)
    reported = {address for node in nodes for address in node.addresses}
    preferences = (
        lambda entries: not reported.isdisjoint(_addresses(entries)),
        lambda entries: _addresses(entries) != set(guess),
        lambda entries: _is_stored(observed, entries),
    )
    for is_better in preferences:
        candidates = list(filter(is_better, candidates)) or candidates
    agree = all(not _addresses(entries).isdisjoint(_addresses(candidates[0])) for entries in candidates)
    return Recalled(candidates[0], is_disputed=not agree)


def _addresses(entries: Sequence[Entry]) -> set[str]:
    return {entry.address for entry in entries}


def _is_stored(observed: Observed, entries: Sequence[Entry]) -> bool:
    """Whether the stored table has these, and no node is known to have a later one."""
    stored = observed.stored
    if stored is None:
        return False
    if any(stored.revision.number < witness.revision != observed.stored_by_run for witness in observed.witnesses):
        return False
    return pairs(entries) <= pairs(observed.sources[0].lines_of([entries[0].names[0]]))


def without_names(entries: Sequence[Entry], names: Collection[str]) -> list[Entry]:
    shorter = (Entry(address, tuple(name for name in own if name not in names)) for address, own in entries)
    return [entry for entry in shorter if entry.names]


def names_in(text: str) -> set[str]:
    return {name for entry in entries_of(text) for name in entry.names}
