# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The second block, which lists the Nodes that guards follow and that the inventory lacks."""

from __future__ import annotations

import contextlib
import re
from typing import Iterable, Sequence

from .block import find_blocks, make_marker, without_blocks
from .claims import Claim, Refusal, checked, compile_patterns, judge, needed_words
from .hold import usable_entries
from .splice import BlockSpec, Splice
from .syntax import Entry, entries, entries_of, is_address, is_loopback, lines_naming, pairs, text_of

FOLLOWED = make_marker("# {mark} kubehosts followed Nodes")


def followed_entries(data: bytes) -> list[Entry]:
    return [entry for block in find_blocks(data, FOLLOWED)[0] for entry in entries(block.body)]


def followed_names(data: bytes) -> list[str]:
    return sorted({entry.names[0] for entry in followed_entries(data)})


def followed_text(data: bytes) -> str:
    """Return the second block's lines as we would write them, with one name each."""
    bodies = "".join(block.body.decode("latin-1") for block in find_blocks(data, FOLLOWED)[0])
    return text_of(Entry(address, names[:1]) for address, names in usable_entries(bodies))


def without_followed(data: bytes) -> bytes:
    return without_blocks(data, [FOLLOWED])


def with_followed(data: bytes, followed: str) -> tuple[bytes, list[Refusal]]:
    """Return the file with these lines in its second block, and the Nodes whose names another host has in it.

    A Node gets no line if the file has its name already.
    """
    if not (followed or FOLLOWED.begin in data or FOLLOWED.end in data):
        return data, []
    wanted = list(entries_of(followed))
    # A Node called w1.example.test would be taken for w1.
    claimed = {entry: {entry.names[0], entry.names[0].partition(".")[0]} for entry in wanted}
    other_lines = lines_naming(without_followed(data), set().union(*claimed.values()))
    others = pairs(line.entry for line in other_lines)
    taken = {name for name, _address in others}
    # A line with the Node's own address, or a node's loopback line for itself, gives nobody cause to act.
    rival_names = {name for name, address in others - pairs(wanted) if not is_loopback(address)}
    refusals = [
        Refusal(entry.names[0], f"claims the name {name}, which belongs to another line of the file")
        for entry in wanted
        for name in claimed[entry] & rival_names
    ]
    lines = text_of(entry for entry in wanted if taken.isdisjoint(claimed[entry])).encode().splitlines()
    return Splice(data, BlockSpec(FOLLOWED, lambda _blocks: lines)).data, refusals


def lines_of_nodes(
    claims: Iterable[Claim], patterns: Sequence[str], table: str, excluded: Iterable[str], present: str
) -> tuple[str, list[Refusal]]:
    """Return the lines of the Nodes that match and that `table` lacks, and why others of them get none.

    `present` are the followed Nodes' lines so far.
    """
    matcher = compile_patterns(patterns, "etchosts_follow_nodes")
    matching = [claim for claim in claims if matcher.fullmatch(claim.name)]
    table_words = _contested_words(matching, table)
    unlisted = [claim for claim in matching if claim.name not in table_words]
    # An excluded host's address may well be handed to the next worker.
    holders = {word: "a host that the inventory excludes" for word in excluded if not is_address(word)}
    holders.update(dict.fromkeys(table_words, "the inventory"))
    accepted, refusals = judge(unlisted, matcher, holders, pairs(entries_of(present)))
    return "".join(f"{address} {claim.name}\n" for claim in accepted for address in claim.addresses), refusals


def _contested_words(claims: Sequence[Claim], table: str) -> set[str]:
    """Return the table's names and addresses that these claims ask for. All of a large table's would take megabytes."""
    asked_for = {claim.name for claim in claims}
    for claim in claims:
        with contextlib.suppress(ValueError):  # `judge` refuses that claim.
            asked_for.update(needed_words(checked(claim)))
    return asked_for.intersection(word[0] for word in re.finditer(r"\S+", table)) if claims else set()


def claims_of(followed: str) -> list[Claim]:
    """Return the Nodes behind these lines. They yield to any Ready Node that the API has."""
    addresses: dict[str, tuple[str, ...]] = {}
    for address, names in entries_of(followed):
        addresses[names[0]] = (*addresses.get(names[0], ()), address)
    return [Claim(name, node_addresses, ready=False, created="~") for name, node_addresses in addresses.items()]
