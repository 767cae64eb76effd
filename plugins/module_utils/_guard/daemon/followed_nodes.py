# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A control plane's picture of the Nodes whose names match."""

from __future__ import annotations

import math
import threading
from typing import Iterable, Sequence

from ..._hosts.claims import Claim, compile_patterns
from ..applying import NodesView

# A list that lacks more than one of the known Nodes, and more than this share, may come from a restored etcd.
_SUSPECT_SHARE = 0.34
DOUBT_SECONDS = 600.0


class KnownNodes:
    """Only a deletion, or a list that can be believed, removes a Node. A watch's thread writes, and the loop reads."""

    def __init__(self, claims: Iterable[Claim], patterns: Sequence[str]) -> None:
        self.patterns = patterns
        # When lists began to lack Nodes that are kept all the same.
        self.doubted_since = math.inf
        self._matcher = compile_patterns(patterns, "etchosts_follow_nodes")
        self._claims = {claim.name: claim for claim in claims if self._matcher.fullmatch(claim.name)}
        self._confirmed: set[str] = set()
        self._version = 0
        self._lock = threading.Lock()

    def view(self) -> NodesView:
        with self._lock:
            return NodesView(list(self._claims.values()), self._version, frozenset(self._confirmed))

    def listed(self, claims: Sequence[Claim], now: float, version: int = 0) -> None:
        with self._lock:
            listed = {claim.name: self._completed(claim) for claim in claims if self._matcher.fullmatch(claim.name)}
            absent = {name: claim._replace(ready=False) for name, claim in self._claims.items() if name not in listed}
            lacks_many = len(absent) > max(1, _SUSPECT_SHARE * len(self._claims))
            is_suspect = not claims or (lacks_many and now - self.doubted_since < DOUBT_SECONDS)
            if absent and is_suspect:
                self.doubted_since = min(self.doubted_since, now)
                self._claims = {**absent, **listed}
            else:
                self.doubted_since = math.inf
                self._claims = listed
            self._confirmed = set(listed)
            self._version = version

    def changed(self, kind: str, claim: Claim | None, version: int) -> bool:
        """Take in an event, and return whether it was more than a status update or a bookmark."""
        with self._lock:
            self._version = version
            if claim is None or not self._matcher.fullmatch(claim.name):
                return False
            if kind == "DELETED":
                self._confirmed.discard(claim.name)
                return self._claims.pop(claim.name, None) is not None
            claim = self._completed(claim)
            is_news = self._claims.get(claim.name) != claim or claim.name not in self._confirmed
            self._confirmed.add(claim.name)
            self._claims[claim.name] = claim
            return is_news

    def _completed(self, claim: Claim) -> Claim:
        """Return the claim with the addresses that were known. A Node has none while a cloud provider takes it over."""
        known = self._claims.get(claim.name)
        return claim._replace(addresses=known.addresses) if known and not claim.addresses else claim
