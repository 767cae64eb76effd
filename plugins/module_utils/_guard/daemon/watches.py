# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's watches on the API: a control plane's on the Nodes, and every node's on the cluster's table."""

from __future__ import annotations

import functools
import math
import os
import random
import time
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ..._base.errors import Error
from ..._hosts.block import make_marker
from ..._hosts.claims import Claim, claim_of
from ..._hosts.syntax import is_address, lines_naming
from ..._kubeapi.client import Api, Client
from ..._kubeapi.kubeconfig import Credentials
from ..._kubeapi.nodes import NODES
from ..._kubeapi.watch import Collection, Watcher
from ..._safefile.lock import Lock
from .. import cluster_table
from ..cluster_table import CONFIG_MAPS, NAME, TITLE, StoredTable
from ..state import Access, GuardedBlock, States, Store
from .followed_nodes import KnownNodes
from .reporting import INFO, WARNING, Problem, log

# While a list is in doubt, this often.
_LIST_AGAIN_SECONDS = 120.0
# Short enough for a node to have the table within 10 s of the API's return.
_LONGEST_PAUSE = 8.0
_LOCK_SECONDS = 6


def apis_of(access: Access, resolve: Callable[[str], str] = str) -> list[Api]:
    client = Client(Credentials("", access.ca.encode(), token=access.token), resolve)
    # So that the nodes do not all turn to the same one.
    others = random.sample(access.other_servers, len(access.other_servers))
    servers = dict.fromkeys([(access.address, access.port), *others])
    apis = [Api(client, address, port) for address, port in servers if address]
    if not apis:
        raise Error("The guard knows no address of the API. Put the control planes in the inventory, and run scale")
    return apis


class NodeWatch:
    """Keeps the known Nodes in step with this node's own apiserver."""

    def __init__(self, access: Access, known: KnownNodes, wake: Callable[[], None]) -> None:
        self._known, self._wake = known, wake
        self._listed_at = 0.0
        self.problem = Problem(WARNING)
        self.has_watched = False
        self.watcher = Watcher(lambda: apis_of(access), Collection(NODES, "the Nodes", claim_of), self)

    def listed(self, items: Sequence[Claim], version: str) -> None:
        self._listed_at = time.monotonic()
        with self._known.lock:
            self._known.listed(items, self._listed_at)
            self._known.version = number_of(version)
        if self._known.doubted_since == self._listed_at:
            log(WARNING, f"The API lists {len(items)} Nodes, and lacks so many that their lines stay for now.")
        self._wake()

    def changed(self, kind: str, item: Claim | None, version: str) -> None:
        with self._known.lock:
            is_news = item and self._known.changed(kind, item)
            self._known.version = number_of(version)
        if is_news:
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


def number_of(resource_version: str) -> int:
    """The API's versions of one kind of object are numbers that rise."""
    return int(resource_version) if resource_version.isdecimal() else 0


class Seen(NamedTuple):
    """The cluster's ConfigMap at one moment."""

    stored: StoredTable | None = None
    metadata: Mapping[str, Any] = {}
    # Why it can't be used.
    fault: str = ""

    @classmethod
    def of(cls, config_map: Mapping[str, Any] | None) -> Seen:
        try:
            return cls(cluster_table.read(config_map), (config_map or {})["metadata"])
        except Error as error:
            return cls(fault=str(error))


class TableWatch:
    """Brings the state of the block that follows the cluster's table up to that table."""

    def __init__(self, store: Store, access: Access, wake: Callable[[], None]) -> None:
        self._store, self._wake = store, wake
        self.seen = Seen()
        self.watch_problem, self.table_problem = Problem(WARNING), Problem(WARNING)
        self.has_watched = False
        self._up_to_date: tuple[object, ...] = ()
        self._hosts = len(self._own_lines().splitlines())
        apis = functools.lru_cache(maxsize=1)(lambda: apis_of(access, self._resolve))
        collection = Collection(CONFIG_MAPS, TITLE, Seen.of, {"fieldSelector": f"metadata.name={NAME}"})
        self.watcher = Watcher(apis, collection, self)

    def _own_lines(self) -> bytes:
        return "".join(block.lines for block in self._store.states().blocks.values()).encode()

    def _resolve(self, host: str) -> str:
        """The API's name may be in the very block that has just been wiped."""
        lines = () if is_address(host) else lines_naming(self._own_lines(), {host})
        return next((line.entry.address for line in lines), host)

    def listed(self, items: Sequence[Seen], version: str) -> None:
        self.changed("ADDED" if items else "DELETED", items[0] if items else None, version)

    def changed(self, kind: str, item: Seen | None, version: str) -> None:
        if kind != "BOOKMARK":
            self.seen = item if item and kind != "DELETED" else Seen.of(None)
            self._wake()

    def report(self, problem: str) -> None:
        is_news = self.watch_problem.set(problem and f"{problem}. The node keeps the names that it has.")
        if is_news and not problem:
            log(INFO, "The guard is watching the cluster's table again.")
        if is_news or not (problem or self.has_watched):
            self.has_watched |= not problem
            self._wake()

    def wants_list(self) -> bool:
        # A clock that was wrong at boot makes a good object look damaged.
        return "clock" in self.seen.fault

    def longest_pause(self) -> float:
        return min(2 + self._hosts / 100, _LONGEST_PAUSE)

    def apply(self, states: States) -> States:
        """Return the states with the stored table in them. The file is then written as after any other change."""
        seen = self.seen
        if self._up_to_date == (seen, states):
            return states
        problem = seen.fault
        try:
            block, problem = self._applied(states, seen)
            if block:
                # Signed as a run signs, so that one that is still watching its own write does not repeat it.
                lock = Lock(os.path.realpath(block.path), make_marker(block.settings.marker).begin)
                try:
                    with lock.held(_LOCK_SECONDS):
                        # A run may have stored a later table by now.
                        latest = self._store.states()
                        block, problem = (block, problem) if latest == states else self._applied(latest, seen)
                        states = self._stored(latest, block, lock)
                finally:
                    os.close(lock.fd)
            self._up_to_date = (seen, states)
        except (Error, OSError) as error:
            problem = f"the revision {seen.stored and seen.stored.revision} of {TITLE} is not applied. {error}"
        self.table_problem.set(problem and f"The node keeps the names that it has, since {problem.rstrip('.')}.")
        return states

    def _applied(self, states: States, seen: Seen) -> tuple[GuardedBlock | None, str]:
        """Return the block if it has to change."""
        follower = states.follower()
        if not (follower and seen.stored):
            return None, seen.fault
        block, problem = cluster_table.applied(*follower[1:], seen.stored)
        return block if block != follower[1] else None, problem

    def _stored(self, states: States, block: GuardedBlock | None, lock: Lock) -> States:
        follower = states.follower()
        if not (follower and block and block.following):
            return states
        self._store.write(follower[0], block.encoded())
        if block.lines != follower[1].lines:
            lock.sign()
            self._hosts = block.lines.count("\n")
            log(INFO, f"Applying the revision {block.following.revision} of the cluster's table.")
        return states._replace(blocks={**states.blocks, follower[0]: block})
