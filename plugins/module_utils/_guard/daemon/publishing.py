# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A control plane's guard puts the followed Nodes into the cluster's table, and into CoreDNS.

All control planes do so, with no leader. Each derives the same lines from the same Nodes, a write needs the object's
resourceVersion, and one whose view of the Nodes is older than the list's holds back.
"""

from __future__ import annotations

import random
import re
import threading
import zlib
from typing import Callable

from ..._base.errors import Error
from ..._dns.corefile import server_blocks
from ..._dns.kube_system import PENDING_ANNOTATION, KubeSystem
from ..._dns.stanza import Edited, take_out
from ..._dns.store import CorefileStore, Stored
from ..._hosts.syntax import Entry, entries, is_address, pairs
from ..._kubeapi.client import Api
from ..cluster_table import CONFIG_MAPS, NAME, TITLE, StoredTable
from ..state import Access, Following, Store
from .followed_nodes import KnownNodes, lines_for
from .reporting import INFO, WARNING, Problem, log
from .watches import Seen, TableWatch, apis_of, number_of

# It also looks this often, since a run or an upgrade may have taken lines out of the Corefile.
_LOOK_SECONDS, _RETRY_SECONDS = 30.0, 3.0
# Every change goes to every node, so a large cluster gets a burst of joins in a few changes.
_HOSTS_PER_SECOND = 1000


class Publisher:
    def __init__(
        self, store: Store, access: Access, known: KnownNodes, table: TableWatch, wake: Callable[[], None]
    ) -> None:
        self._store, self._access, self._known, self._table, self._wake = store, access, known, table, wake
        self._changed, self._stopped = threading.Event(), threading.Event()
        self.problem = Problem(WARNING)
        self._offered: tuple[object, ...] = ()
        threading.Thread(target=self._run, daemon=True).start()

    def offer(self) -> None:
        """Have it look, if the Nodes or the object have changed."""
        news = (self._table.seen, self._known.claims(), len(self._known.confirmed), bool(self._known.version))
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
            seen, problem = self._table.seen, ""
            try:
                pause = _LOOK_SECONDS if self._publish(seen) else _RETRY_SECONDS
            except Error as error:
                pause, problem = (
                    _RETRY_SECONDS,
                    f"The guard cannot hand on the followed Nodes. {str(error).rstrip('.')}.",
                )
            if self.problem.set(problem):
                self._wake()
            self._stopped.wait(seen.stored.table.rows.text.count("\n") / _HOSTS_PER_SECOND if seen.stored else 0)

    def _publish(self, seen: Seen) -> bool:
        """Return whether all is done."""
        follower = self._store.states().follower()
        if not (seen.stored and follower and seen.stored.table.patterns and self._known.version):
            return True
        stored, own = seen.stored, follower[2]
        # An object from before a restore of etcd waits for a run. Other patterns get a watch of their own first.
        if stored.revision < own.followed_at[0] or not set(stored.table.patterns) <= set(self._known.patterns):
            return True
        api, (new, is_fresh) = apis_of(self._access)[0], self._next_version(stored, own, seen)
        if new == stored:
            if stored.table.coredns:
                self._update_coredns(api, seen, stored)
            return True
        if not is_fresh:
            return False
        answer = api.send("PUT", f"{CONFIG_MAPS}/{NAME}", {"metadata": seen.metadata, **new.fields()})
        if answer.status not in (200, 409):
            raise Error(f"Could not write {TITLE}: {answer.message()}")
        return False

    def _next_version(self, stored: StoredTable, own: Following, seen: Seen) -> tuple[StoredTable, bool]:
        """Also return whether our view of the Nodes is at least as new as the one that the list was made from."""
        table, followed = stored.table, stored.followed
        present = list(entries(followed.lines.encode()))
        listed = {name for name, _address in pairs(present)}
        with self._known.lock:
            version, confirmed = self._known.version, self._known.confirmed
            # A Node that is in doubt stays as it is listed, but only the API can put one back.
            claims = [claim for claim in self._known.claims() if claim.name in confirmed or claim.name in listed]
        taken = table.lines() + (table.load_balancer or "")
        lines = lines_for(claims, table.patterns, taken, table.exempt_from_max_loss, present, {})[0]
        text = b"".join(line + b"\n" for line in lines).decode()
        if text == followed.lines and stored.position >= own.followed_at:
            return stored, True
        # A version beyond the object's own is from another cluster, as after a restore of objects.
        is_fresh = not version < followed.nodes_version <= number_of(str(seen.metadata.get("resourceVersion")))
        revision = max(stored.position, own.followed_at)[1] + 1
        new = followed.with_lines(text)._replace(nodes_version=version)
        return stored._replace(followed=new, followed_revision=revision), is_fresh

    def _update_coredns(self, api: Api, seen: Seen, stored: StoredTable) -> None:
        def edit(corefile: Stored) -> Edited:
            edited = with_followed_nodes(corefile, stored)
            # The Corefile was read first, so a table that is still the latest can't undo what a later one wrote.
            is_latest = edited.text == corefile.text or Seen.of(api.get(path).document(f"read {TITLE}")) == seen
            return edited if is_latest else Edited(corefile.text, corefile.ours.entries)

        path, corefiles = f"{CONFIG_MAPS}/{NAME}", CorefileStore(KubeSystem(api), stored.table.coredns)
        before, edited = corefiles.update(edit)
        if edited.text != before.text:
            log(INFO, "Updated the followed Nodes in the Corefile.")
            # kubelet then brings the Corefile at once, and not within a minute or two. A pod may be gone by now.
            mark = {"metadata": {"annotations": {PENDING_ANNOTATION: f"{zlib.crc32(edited.text.encode()):x}"}}}
            for pod in stored.table.coredns_pods:
                api.send("PATCH", f"/api/v1/namespaces/kube-system/pods/{pod}/status", mark)
            corefiles.trim_record(edited)


def with_followed_nodes(corefile: Stored, stored: StoredTable) -> Edited:
    """Only entry lines come and go, and only beside those that a run has put there."""
    ours, followed = corefile.ours, list(entries(stored.followed.lines.encode()))
    in_table = pairs(entries((stored.table.lines() + (stored.table.load_balancer or "")).encode()))
    gone = pairs(entries(stored.followed.removed.encode())) - in_table
    staying = [entry for entry in ours.entries if not pairs([entry]) <= gone]
    # A name that has another line is a run's, and the names of Services are the cluster's.
    taken = {name for name, _address in pairs(staying) - pairs(followed)}
    new: list[Entry] = [
        entry
        for entry in followed
        if entry not in staying and entry.names[0] not in taken and not re.search(r"\.svc(\.|$)", entry.names[0])
    ]
    if not staying or (not new and len(staying) == len(ours.entries)):
        return Edited(corefile.text, ours.entries, ours.options)
    if not server_blocks(corefile.text).reloads:
        raise Error("CoreDNS would not load them, since its server block has no reload. Add that line to the Corefile")
    edited = corefile.with_entries([*staying, *new])
    after = take_out(edited.text, edited.entries, edited.options)
    had, has = ([words for words in one.words if not is_address(words[0])] for one in (ours, after))
    if (after.rest, has) != (ours.rest, had):
        raise Error("The Corefile needs more than entry lines changed. Run the playbook scale")
    return edited
