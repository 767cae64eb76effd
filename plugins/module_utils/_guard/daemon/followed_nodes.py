# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's picture of the Nodes whose names match, and the lines that they get."""

from __future__ import annotations

import math
import threading
from typing import Iterable, Sequence

from ..._hosts.claims import Claim, Refusal, compile_patterns, judge
from ..._hosts.followed import FOLLOWED, followed_entries
from ..._hosts.syntax import Entry, entries, is_address, lines_naming, pairs
from ..copies import without_blocks
from ..state import GuardedBlock, States

# A list that lacks more than one of the known Nodes, and more than this share, may come from a restored etcd.
_SUSPECT_SHARE = 0.34
DOUBT_SECONDS = 600.0


class KnownNodes:
    """Only a deletion, or a list that can be believed, removes a Node."""

    def __init__(self, claims: Iterable[Claim], patterns: Sequence[str]) -> None:
        self.patterns = patterns
        self._patterns = compile_patterns(patterns, "etchosts_follow_nodes")
        self._claims = {claim.name: claim for claim in claims if self._patterns.fullmatch(claim.name)}
        # When lists began to lack Nodes that are kept all the same.
        self.doubted_since = math.inf
        # The names that the API has, and the resourceVersion that this holds for. Both change under the lock.
        self.confirmed: set[str] = set()
        self.version = 0
        self.lock = threading.Lock()

    def claims(self) -> list[Claim]:
        return list(self._claims.copy().values())

    def listed(self, claims: Sequence[Claim], now: float) -> None:
        found = {claim.name: self._completed(claim) for claim in claims if self._patterns.fullmatch(claim.name)}
        self.confirmed = set(found)
        absent = {name: claim._replace(ready=False) for name, claim in self._claims.items() if name not in found}
        suspect = len(absent) > max(1, _SUSPECT_SHARE * len(self._claims)) and now - self.doubted_since < DOUBT_SECONDS
        keeps = bool(absent) and (suspect or not claims)
        self.doubted_since = min(self.doubted_since, now) if keeps else math.inf
        self._claims = {**absent, **found} if keeps else found

    def changed(self, kind: str, claim: Claim) -> bool:
        """Take in an event, and return whether it was more than a status update."""
        if kind == "DELETED":
            self.confirmed.discard(claim.name)
            return self._claims.pop(claim.name, None) is not None
        claim = self._completed(claim)
        is_known = self._claims.get(claim.name) == claim and claim.name in self.confirmed
        if is_known or not self._patterns.fullmatch(claim.name):
            return False
        self.confirmed.add(claim.name)
        self._claims[claim.name] = claim
        return True

    def _completed(self, claim: Claim) -> Claim:
        """A Node has no addresses for a moment while its cloud provider takes it over."""
        known = self._claims.get(claim.name)
        return claim._replace(addresses=known.addresses) if known and not claim.addresses else claim


def claims_of(found: Iterable[Entry]) -> list[Claim]:
    """Return the Nodes behind these lines. They yield to any Ready Node that the API has."""
    addresses: dict[str, tuple[str, ...]] = {}
    for address, names in found:
        addresses[names[0]] = (*addresses.get(names[0], ()), address)
    return [Claim(name, own, ready=False, created="~") for name, own in addresses.items()]


def patterns_of(blocks: Iterable[GuardedBlock]) -> list[str]:
    lists = ([*block.settings.follow_nodes, *(block.following.patterns if block.following else ())] for block in blocks)
    return sorted({pattern for patterns in lists for pattern in patterns})


def claims_to_list(states: States, watched: Sequence[Claim], table_is_current: bool) -> list[Claim]:
    """`watched` is what this node knows from a watch of its own. While the cluster's list is current, that prevails."""
    follower = states.follower()
    if not follower:
        return list(watched)
    stored = [claim._replace(ready=True) for claim in claims_of(entries(follower[2].followed.encode()))]
    covered = compile_patterns(follower[2].patterns if table_is_current else (), "etchosts_follow_nodes")
    own = {claim.name: claim for claim in watched if not covered.fullmatch(claim.name)}
    return [*own.values(), *(claim for claim in stored if claim.name not in own)]


def lines_in_file(
    content: bytes, blocks: Sequence[GuardedBlock], claims: Sequence[Claim], last_good: bytes
) -> tuple[list[bytes], list[Refusal]]:
    """Return what the block of followed Nodes should hold in a file with this content."""
    if not claims:
        return [], []
    names = {name for claim in claims for name in (claim.name.lower(), claim.name.lower().partition(".")[0])}
    others = lines_naming(without_blocks(content, [FOLLOWED]), {name for name in names if name.isascii()})
    taken = {name: "another line of the file" for line in others for name in line.entry.names}
    table = "".join(block.lines for block in blocks)
    excluded = [word for block in blocks for word in block.exempt_from_max_loss]
    return lines_for(claims, patterns_of(blocks), table, excluded, followed_entries(last_good), taken)


def lines_for(
    claims: Iterable[Claim],
    patterns: Sequence[str],
    table: str,
    excluded: Iterable[str],
    present: Iterable[Entry],
    taken: dict[str, str],
) -> tuple[list[bytes], list[Refusal]]:
    """Return the lines of the Nodes that the table lacks and that may have one. `present` are their lines so far."""
    in_table = pairs(entries(table.encode()))
    holders = {
        **taken,
        # An excluded host's address may well be handed to the next worker.
        **{word: "a host that the inventory excludes" for word in excluded if not is_address(word)},
        **{word: "the inventory" for pair in in_table for word in pair},
    }
    listed, matcher = {name for name, _address in in_table}, compile_patterns(patterns, "etchosts_follow_nodes")
    new = (claim for claim in claims if claim.name not in listed and matcher.fullmatch(claim.name))
    accepted, refusals = judge(new, matcher, holders, pairs(present))
    return [f"{address} {claim.name}".encode() for claim in accepted for address in claim.addresses], refusals
