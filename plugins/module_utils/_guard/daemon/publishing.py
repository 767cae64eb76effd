# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A control plane's guard puts the followed Nodes into the cluster's table, and into CoreDNS.

All control planes do so, with no leader. Each derives the same lines from the same Nodes, a write needs the object's
resourceVersion, and one whose view of the Nodes is older than the list's holds back.
"""

from __future__ import annotations

import random
import threading
from typing import TYPE_CHECKING, Callable

from ..._base.errors import Error
from ..._kubeapi.watch import number_of
from ..applying import may_publish, with_followed_nodes
from ..cluster_table import PATH, TITLE, StoredTable
from ..state import Store
from .credentials import api_of
from .reporting import WARNING, Problem
from .watches import NodeWatch, Seen, TableWatch

if TYPE_CHECKING:
    from .corefile_editor import CorefileEditor

# It also looks this often, since a run or an upgrade may have taken lines out of the Corefile.
_LOOK_SECONDS = 30.0
_RETRY_SECONDS = 3.0
# Every change goes to every node, so a large cluster gets a burst of joins in a few changes.
_HOSTS_PER_SECOND = 1000


class Publisher:
    def __init__(self, store: Store, nodes: NodeWatch, table: TableWatch, wake: Callable[[], None]) -> None:
        self._store = store
        self._nodes = nodes
        self._table = table
        self._wake = wake
        self._changed = threading.Event()
        self._stopped = threading.Event()
        self._offered: tuple[object, ...] = ()
        self._corefile: CorefileEditor | None = None
        self.problem = Problem(WARNING)
        threading.Thread(target=self._run, daemon=True).start()

    def offer(self) -> None:
        """Have it look, if the Nodes or the object have changed."""
        view = self._nodes.view()
        news = (self._table.seen, view and view._replace(version=0))
        if news != self._offered:
            self._offered = news
            self._changed.set()

    def stop(self) -> None:
        self._stopped.set()
        self._changed.set()

    def _run(self) -> None:
        pause = _LOOK_SECONDS
        while True:
            self._changed.wait(pause)
            # The first to wake writes, and the others then find nothing to do.
            if self._stopped.wait(random.uniform(0.05, 0.4)):
                return
            self._changed.clear()
            seen = self._table.seen
            problem = ""
            try:
                pause = min(self._publish(seen), _LOOK_SECONDS)
            except Error as error:
                pause = _RETRY_SECONDS
                problem = f"The guard cannot hand on the followed Nodes. {str(error).rstrip('.')}."
            if self.problem.set(problem):
                self._wake()
            if seen.stored:
                self._stopped.wait(seen.stored.table.hosts.count("\n") / _HOSTS_PER_SECOND)

    def _publish(self, seen: Seen) -> float:
        """Return the seconds after which to look again."""
        stored = seen.stored
        view = self._nodes.view()
        follower = self._store.states().follower()
        if not (stored and view and follower and follower.following and may_publish(follower, stored)):
            return _LOOK_SECONDS
        own_revision = follower.following.revision
        # Other patterns get a watch of their own first.
        if list(stored.table.patterns) != self._nodes.known.patterns:
            return _LOOK_SECONDS
        new = with_followed_nodes(stored, view, own_revision)
        if new == stored:
            return self._update_coredns(seen, stored, len(view.claims)) if stored.coredns else _LOOK_SECONDS
        # A version beyond the object's own is from another cluster, as after a restore of objects.
        object_version = number_of(str(seen.config_map["metadata"].get("resourceVersion")))
        if view.version < stored.nodes_version <= object_version:
            return _RETRY_SECONDS
        answer = api_of(self._nodes.access).send("PUT", PATH, new.followed_in(seen.config_map))
        if answer.status not in (200, 409):
            raise Error(f"Could not write {TITLE}: {answer.message()}")
        return _RETRY_SECONDS

    def _update_coredns(self, seen: Seen, stored: StoredTable, followed_nodes: int) -> float:
        api = api_of(self._nodes.access)
        if not self._corefile:
            # Few clusters need the Corefile's parser, and it takes a megabyte.
            from .corefile_editor import CorefileEditor

            self._corefile = CorefileEditor()

        def is_latest() -> bool:
            return Seen.of(api.get(PATH).document(f"read {TITLE}")) == seen

        return self._corefile.update(api, stored, is_latest, stored.table.hosts.count("\n") + followed_nodes)
