# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's watches on the API. Only a node that has one imports this, since TLS and HTTP take 5 MB."""

from __future__ import annotations

import functools
import math
import time
from typing import Callable, Sequence

from ..._hosts.claims import Claim, claim_of
from ..._kubeapi.client import Api, Client
from ..._kubeapi.kubeconfig import Credentials
from ..._kubeapi.nodes import NODES
from ..._kubeapi.watch import Collection, Watcher
from ..state import Access
from .followed_nodes import KnownNodes
from .reporting import INFO, WARNING, Problem, log

# While a list is in doubt, this often.
_LIST_AGAIN_SECONDS = 120.0


@functools.lru_cache(maxsize=2)
def _apis(access: Access) -> list[Api]:
    return [Api(Client(Credentials("", access.ca.encode(), token=access.token)), access.address, access.port)]


class NodeWatch:
    """Keeps the known Nodes in step with this node's own apiserver."""

    def __init__(self, access: Access, known: KnownNodes, wake: Callable[[], None]) -> None:
        self._known, self._wake = known, wake
        self._listed_at = 0.0
        self.problem = Problem(WARNING)
        self.has_watched = False
        self.watcher = Watcher(lambda: _apis(access), Collection(NODES, "the Nodes", claim_of), self)

    def listed(self, items: Sequence[Claim], version: str) -> None:
        self._listed_at = time.monotonic()
        self._known.listed(items, self._listed_at)
        if self._known.doubted_since == self._listed_at:
            log(WARNING, f"The API lists {len(items)} Nodes, and lacks so many that their lines stay for now.")
        self._wake()

    def changed(self, kind: str, item: Claim | None, version: str) -> None:
        if item and self._known.changed(kind, item):
            self._wake()

    def report(self, problem: str) -> None:
        is_news = self.problem.set(problem and f"{problem}. The followed Nodes keep their lines.")
        if is_news and not problem:
            log(INFO, "The guard is watching the Nodes again.")
        if is_news or not (problem or self.has_watched):
            self.has_watched |= not problem
            self._wake()

    def wants_list(self) -> bool:
        return self._known.doubted_since < math.inf and time.monotonic() - self._listed_at > _LIST_AGAIN_SECONDS

    def longest_pause(self) -> float:
        # It is short, since the apiserver is on this node, and a new worker should not wait for it.
        return 2.0
