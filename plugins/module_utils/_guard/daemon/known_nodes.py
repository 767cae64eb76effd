# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's picture of the Nodes whose names match."""

from __future__ import annotations

import math
from typing import Iterable, Sequence

from ..._hosts.claims import Claim, compile_patterns

# A list that lacks more than one of the known Nodes, and more than this share, may come from a restored etcd.
_SUSPECT_SHARE = 0.34
DOUBT_SECONDS = 600.0


class KnownNodes:
    """Only a deletion, or a list that can be believed, removes a Node."""

    def __init__(self, claims: Iterable[Claim], patterns: Sequence[str]) -> None:
        self._patterns = compile_patterns(patterns, "etchosts_follow_nodes")
        self._claims = {claim.name: claim for claim in claims if self._patterns.fullmatch(claim.name)}
        # When lists began to lack Nodes that are kept all the same.
        self.doubted_since = math.inf

    def claims(self) -> list[Claim]:
        return list(self._claims.copy().values())

    def listed(self, claims: Sequence[Claim], now: float) -> None:
        found = {claim.name: self._completed(claim) for claim in claims if self._patterns.fullmatch(claim.name)}
        absent = {name: claim._replace(ready=False) for name, claim in self._claims.items() if name not in found}
        suspect = len(absent) > max(1, _SUSPECT_SHARE * len(self._claims)) and now - self.doubted_since < DOUBT_SECONDS
        keeps = bool(absent) and (suspect or not claims)
        self.doubted_since = min(self.doubted_since, now) if keeps else math.inf
        self._claims = {**absent, **found} if keeps else found

    def changed(self, kind: str, claim: Claim) -> bool:
        """Take in an event, and return whether it was more than a status update."""
        if kind == "DELETED":
            return self._claims.pop(claim.name, None) is not None
        claim = self._completed(claim)
        if self._claims.get(claim.name) == claim or not self._patterns.fullmatch(claim.name):
            return False
        self._claims[claim.name] = claim
        return True

    def _completed(self, claim: Claim) -> Claim:
        """A Node has no addresses for a moment while its cloud provider takes it over."""
        known = self._claims.get(claim.name)
        return claim._replace(addresses=known.addresses) if known and not claim.addresses else claim
