# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Follow the cluster: run the watches that the state asks for, and bring the state up to what they have seen."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Any, Callable

from ..._base.errors import Error
from ..._hosts.block import make_marker
from ..._hosts.claims import Refusal
from ..._hosts.followed import claims_of, followed_text
from ..._safefile.lock import Lock
from ..applying import Reconciled, reconcile
from ..state import ACCESS, Access, GuardedBlock, States, Store, checksum
from .followed_nodes import KnownNodes
from .reporting import INFO, WARNING, Problem, log

if TYPE_CHECKING:
    from .own_token import TokenFetcher
    from .publishing import Publisher
    from .watches import NodeWatch, TableWatch

_LOCK_SECONDS = 6
_MOST_REFUSALS_LOGGED = 20


class Follower:
    def __init__(self, store: Store, root: str, wake: Callable[[], None]) -> None:
        self._store = store
        self._root = root
        self._wake = wake
        self._nodes: NodeWatch | None = None
        self._table: TableWatch | None = None
        self._publisher: Publisher | None = None
        self._token_fetcher: TokenFetcher | None = None
        self._table_problem = Problem(WARNING)
        self._refusals: set[Refusal] = set()

    def reconcile(self, states: States, last_good: bytes) -> States:
        """Put the cluster's table and Nodes into the state file, and return the states with them.

        This also starts and stops the watches. It leaves the hosts file to `FileKeeper`.
        """
        if states.unusable:
            return states
        name = states.owner_of_followed()
        self._adjust_watches(_with_followed_lines(states.blocks[name], last_good) if name else None)
        if not name:
            self._table_problem.set("")
            return states
        try:
            result = self._reconciled(states, name, last_good)
            if result.block != states.blocks[name]:
                states, result = self._store_under_lock(states, name, result)
            problem = result.problem or (self._table.seen.fault if self._table else "")
            self._log_refusals(result)
        except (Error, OSError) as error:
            problem = f"the guard can't store what it has seen. {error}"
        self._table_problem.set(problem and f"The node keeps the names that it has, since {problem.rstrip('.')}.")
        if self._publisher:
            self._publisher.offer()
        return states

    def _reconciled(self, states: States, name: str, last_good: bytes) -> Reconciled:
        block = _with_followed_lines(states.blocks[name], last_good)
        stored = self._table.seen.stored if self._table else None
        nodes = self._nodes.view() if self._nodes else None
        other_lines = "".join(other.lines for other_name, other in states.blocks.items() if other_name != name)
        return reconcile(block, stored, nodes, other_lines)

    def _store_under_lock(self, states: States, name: str, result: Reconciled) -> tuple[States, Reconciled]:
        """Write the new block to its state file, unless a run has changed the states. Return what holds then."""
        before = states.blocks[name]
        lock = Lock(os.path.realpath(before.path), make_marker(before.settings.marker).begin)
        try:
            with lock.held(_LOCK_SECONDS):
                latest = self._store.states()
                if latest != states:
                    # A run has written meanwhile, which wakes the loop again.
                    return latest, Reconciled(before)
                self._store.write(name, result.block.encoded())
                if result.block.lines != before.lines and result.block.following:
                    # As a run signs, so that one that is still watching its own write does not repeat it.
                    lock.sign()
                    log(INFO, f"Applying the revision {result.block.following.revision.number} of the cluster's table.")
        finally:
            os.close(lock.fd)
        return states._replace(blocks={**states.blocks, name: result.block}), result

    def _log_refusals(self, result: Reconciled) -> None:
        for refusal in sorted(set(result.refusals) - self._refusals)[:_MOST_REFUSALS_LOGGED]:
            log(WARNING, f"{refusal}, so it is not followed.")
        self._refusals = set(result.refusals)

    def _adjust_watches(self, block: GuardedBlock | None) -> None:
        """Start and stop threads, so that those run which the block and the token call for.

        Each is imported only then: TLS and HTTP take a fifth of the memory of a guard that has them.
        """
        follows_table = bool(block and block.following)
        watches_nodes = bool(block and block.watches_nodes)
        access = self._access() if watches_nodes else None
        patterns = block.patterns if block and access else []

        if self._table and not follows_table:
            self._stop_table()
        if self._nodes and (self._nodes.access, self._nodes.known.patterns) != (access, patterns):
            self._stop_nodes()
        if follows_table and not self._table:
            from .watches import TableWatch

            self._table = TableWatch(self._store, self._root, self._wake)
        if block and access and not self._nodes:
            from .watches import NodeWatch

            known = KnownNodes(claims_of(block.followed or ""), patterns)
            self._nodes = NodeWatch(access, known, self._wake)
        if self._nodes and self._table and not self._publisher:
            from .publishing import Publisher

            self._publisher = Publisher(self._store, self._nodes, self._table, self._wake)

        lacks_token = watches_nodes and self._root == "/" and not self._store.names(ACCESS)
        if self._token_fetcher and not lacks_token:
            self._token_fetcher.stop()
            self._token_fetcher = None
        if block and lacks_token and not self._token_fetcher:
            from .own_token import TokenFetcher

            self._token_fetcher = TokenFetcher(self._store, block.kubeconfig)

    def _access(self) -> Access | None:
        with contextlib.suppress(Error):
            return self._store.access()
        return None

    def _stop_table(self) -> None:
        self._stop_publisher()
        if self._table:
            self._table.watcher.stop()
        self._table = None

    def _stop_nodes(self) -> None:
        self._stop_publisher()
        if self._nodes:
            self._nodes.watcher.stop()
        self._nodes = None

    def _stop_publisher(self) -> None:
        if self._publisher:
            self._publisher.stop()
        self._publisher = None

    def stop(self) -> None:
        self._adjust_watches(None)

    def try_again_now(self) -> None:
        """End the watches' pauses, as after a run that may have mended what made them fail."""
        for watch in (self._nodes, self._table):
            if watch:
                watch.watcher.try_again_now()

    def problems(self) -> dict[str, str]:
        return {
            "nodes": self._nodes.problem.text if self._nodes else "",
            "watch": self._table.problem.text if self._table else "",
            "table": self._table_problem.text,
            "publishing": self._publisher.problem.text if self._publisher else "",
        }

    def progress(self) -> dict[str, Any]:
        """Return the fields of the status that say how far the watches have come."""
        nodes = self._nodes
        table = self._table
        return {
            "listed_with": checksum(nodes.access) if nodes and nodes.has_watched else 0,
            "watches_table": bool(table and table.has_watched),
            "awaits_credentials": bool(table and table.awaits_credentials),
        }


def _with_followed_lines(block: GuardedBlock, last_good: bytes) -> GuardedBlock:
    """Return the block with the followed Nodes of the last good file, if its state has no record of them."""
    return block._replace(followed=followed_text(last_good)) if block.followed is None else block
