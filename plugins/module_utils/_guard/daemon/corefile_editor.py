# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put the followed Nodes into CoreDNS, and no more often than it can bear.

Each edit of the Corefile makes CoreDNS list all Services again. On a slow API it can't answer for them meanwhile.
"""

from __future__ import annotations

import math
import re
import time
import zlib
from typing import Callable

from ..._base.errors import Error
from ..._dns.corefile import server_blocks
from ..._dns.kube_system import PENDING_ANNOTATION, KubeSystem
from ..._dns.stanza import Edited, take_out
from ..._dns.store import CorefileStore, Stored
from ..._hosts.syntax import entries_of, is_address, pairs
from ..._kubeapi.client import Api
from ..cluster_table import StoredTable
from .reporting import INFO, log

# A burst of joins has ended when none has come for this long.
QUIET_SECONDS = 5.0
# One that goes on is cut after this.
LONGEST_BURST = 60.0
# Between two edits: 15 s for a small cluster, and about four minutes for 5,000 hosts.
LEAST_SPACING = 15.0
HOSTS_PER_SECOND = 20


class EditPacer:
    """Says when the Corefile may be edited. Each guard sees the others' edits, so together they keep the pace."""

    def __init__(self) -> None:
        self._text: str | None = None
        self._edited_at = -math.inf
        self._wanted: str | None = None
        self._wanted_at = 0.0
        self._waiting_since = math.inf

    def delay(self, text: str, wanted: str, hosts: int, now: float) -> float:
        """Return the seconds until the Corefile `text` may become `wanted`. With 0, it may now."""
        if self._text is not None and text != self._text:
            self._edited_at = now
            self._waiting_since = math.inf
        self._text = text
        if wanted != self._wanted:
            self._wanted = wanted
            self._wanted_at = now
        if wanted == text:
            self._waiting_since = math.inf
            return 0
        self._waiting_since = min(self._waiting_since, now)
        burst_ends = min(self._wanted_at + QUIET_SECONDS, self._waiting_since + LONGEST_BURST)
        spacing_ends = self._edited_at + max(LEAST_SPACING, hosts / HOSTS_PER_SECOND)
        return max(burst_ends - now, spacing_ends - now, 0)


class CorefileEditor:
    def __init__(self) -> None:
        self._pacer = EditPacer()

    def update(self, api: Api, stored: StoredTable, is_latest: Callable[[], bool], hosts: int) -> float:
        """Edit the Corefile if that is due, and return the seconds after which to look again."""
        delay = 0.0

        def edit(corefile: Stored) -> Edited:
            nonlocal delay
            edited = with_followed_nodes(corefile, stored)
            delay = self._pacer.delay(corefile.text, edited.text, hosts, time.monotonic())
            # The Corefile was read first, so a table that is still the latest can't undo what a later one wrote.
            if edited.text == corefile.text or (not delay and is_latest()):
                return edited
            return Edited(corefile.text, corefile.ours.entries)

        corefiles = CorefileStore(KubeSystem(api), stored.coredns)
        before, edited = corefiles.update(edit)
        if edited.text != before.text:
            self._pacer.delay(edited.text, edited.text, hosts, time.monotonic())
            log(INFO, "Updated the followed Nodes in the Corefile.")
            # kubelet then brings the Corefile at once, and not within a minute or two. A pod may be gone by now.
            mark = {"metadata": {"annotations": {PENDING_ANNOTATION: f"{zlib.crc32(edited.text.encode()):x}"}}}
            for pod in stored.coredns_pods:
                api.send("PATCH", f"/api/v1/namespaces/kube-system/pods/{pod}/status", mark)
            corefiles.trim_record(edited)
        return delay or math.inf


def with_followed_nodes(corefile: Stored, stored: StoredTable) -> Edited:
    """Return the Corefile with the followed Nodes. Only entry lines come and go, beside those of a run."""
    ours = corefile.ours
    followed = list(entries_of(stored.table.followed))
    gone = pairs(entries_of(stored.followed_removed)) - pairs(entries_of(stored.table.block()))
    staying = [entry for entry in ours.entries if not pairs([entry]) <= gone]
    # A name that has another line is a run's, and the names of Services are the cluster's.
    taken = {name for name, _address in pairs(staying) - pairs(followed)}
    new = [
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
    options_before = [words for words in ours.words if not is_address(words[0])]
    options_after = [words for words in after.words if not is_address(words[0])]
    if after.rest != ours.rest or options_after != options_before:
        raise Error("The Corefile needs more than entry lines changed. Run the playbook scale")
    return edited
