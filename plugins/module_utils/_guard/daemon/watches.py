# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's watches on the API. They only fill caches and wake the loop, which acts on what they hold."""

from __future__ import annotations

import math
import time
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ..._base.errors import Error
from ..._hosts.claims import Claim, claim_of
from ..._hosts.syntax import is_address, lines_naming
from ..._kubeapi.client import Api
from ..._kubeapi.nodes import NODES
from ..._kubeapi.watch import Collection, Watcher, number_of
from ..applying import NodesView
from ..cluster_table import CONFIG_MAPS, NAME, TITLE, Reading, StoredTable
from ..state import Access, Store
from .credentials import KubeletCredentials, api_of
from .followed_nodes import KnownNodes
from .reporting import INFO, WARNING, Problem, log

# While a list is in doubt, this often.
_LIST_AGAIN_SECONDS = 120.0
# Short enough for a node to have the table within 10 s of the API's return.
_LONGEST_PAUSE = 8.0


class _Watch:
    """What both watches tell the loop of their health."""

    watcher: Watcher

    def __init__(self, wake: Callable[[], None], subject: str, consequence: str) -> None:
        self._wake = wake
        self._subject = subject
        self._consequence = consequence
        self.problem = Problem(WARNING)
        self.has_watched = False

    def report(self, problem: str) -> None:
        is_news = self.problem.set(problem and f"{problem}. {self._consequence}")
        if is_news and not problem:
            log(INFO, f"The guard is watching {self._subject} again.")
        if is_news or not (problem or self.has_watched):
            self.has_watched |= not problem
            self._wake()


class NodeWatch(_Watch):
    """Keeps the known Nodes in step with this node's own apiserver."""

    def __init__(self, access: Access, known: KnownNodes, wake: Callable[[], None]) -> None:
        super().__init__(wake, "the Nodes", "The followed Nodes keep their lines.")
        self.access = access
        self.known = known
        self._listed_at = 0.0
        self._is_up_to_date = False
        self.watcher = Watcher(lambda: [api_of(access)], Collection(NODES, "the Nodes", claim_of), self)

    def view(self) -> NodesView | None:
        """Return None while what it knows may be out of date."""
        return self.known.view() if self._is_up_to_date else None

    def report(self, problem: str) -> None:
        self._is_up_to_date = not problem
        super().report(problem)

    def listed(self, items: Sequence[Claim], version: str) -> None:
        self._listed_at = time.monotonic()
        self.known.listed(items, self._listed_at, number_of(version))
        self._is_up_to_date = True
        if self.known.doubted_since == self._listed_at:
            log(WARNING, f"The API lists {len(items)} Nodes, and lacks so many that their lines stay for now.")
        self._wake()

    def changed(self, kind: str, item: Claim | None, version: str) -> None:
        if self.known.changed(kind, item, number_of(version)):
            self._wake()

    def wants_list(self) -> bool:
        return self.known.doubted_since < math.inf and time.monotonic() - self._listed_at > _LIST_AGAIN_SECONDS

    def wants_connection(self) -> bool:
        return False

    def longest_pause(self) -> float:
        # It is short, since the apiserver is on this node, and a new worker should not wait for it.
        return 2.0


class Seen(NamedTuple):
    """The cluster's ConfigMap at one moment."""

    stored: StoredTable | None = None
    config_map: Mapping[str, Any] = {}
    # Why it can't be used.
    fault: str = ""

    @classmethod
    def of(cls, config_map: Mapping[str, Any] | None) -> Seen:
        reading = Reading.of(config_map)
        if not (config_map and reading.stored):
            return cls(fault=reading.fault)
        # An item of a list lacks `kind` and `apiVersion`, and must equal the same object from a request.
        return cls(reading.stored, {key: config_map[key] for key in ("metadata", "data", "binaryData")})


class TableWatch(_Watch):
    """Keeps a copy of the cluster's table."""

    def __init__(self, store: Store, root: str, wake: Callable[[], None]) -> None:
        super().__init__(wake, "the cluster's table", "The node keeps the names that it has.")
        self._store = store
        self._credentials = KubeletCredentials(store, root)
        self.seen = Seen()
        self.awaits_credentials = False
        collection = Collection(CONFIG_MAPS, TITLE, Seen.of, {"fieldSelector": f"metadata.name={NAME}"})
        self.watcher = Watcher(self._apis, collection, self)

    def _apis(self) -> list[Api]:
        follower = None if self.awaits_credentials else self._store.states().follower()
        apiservers = follower.following.apiservers if follower and follower.following else ()
        try:
            apis = self._credentials.apis(self._resolve, apiservers)
        except Error:
            self.awaits_credentials = False
            raise
        if self.awaits_credentials != (not apis):
            self.awaits_credentials = not apis
            self.has_watched = False
            self.problem.set("")
            self._wake()
        return apis

    def _own_lines(self) -> str:
        return "".join(block.lines for block in self._store.states().blocks.values())

    def _resolve(self, host: str) -> str:
        """Return the address of the API's name from the state, since the file may just have been wiped."""
        lines = () if is_address(host) else lines_naming(self._own_lines().encode(), {host})
        return next((line.entry.address for line in lines), host)

    def listed(self, items: Sequence[Seen], version: str) -> None:
        self.changed("ADDED" if items else "DELETED", items[0] if items else None, version)

    def changed(self, kind: str, item: Seen | None, version: str) -> None:
        if kind != "BOOKMARK":
            self.seen = item if item and kind != "DELETED" else Seen.of(None)
            self._wake()

    def wants_list(self) -> bool:
        return False

    def wants_connection(self) -> bool:
        return self._credentials.have_changed()

    def longest_pause(self) -> float:
        hosts = self.seen.stored.table.hosts.count("\n") if self.seen.stored else 0
        return min(2 + hosts / 100, _LONGEST_PAUSE)
