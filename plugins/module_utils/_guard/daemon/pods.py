# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring host-network pods' copies up to date, on a thread of its own: a slow pod must not delay a repair."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from typing import Callable

from ..._base.errors import Error, listing
from ..._hosts.pod_copy_merge import Merged
from ..._nodefile.hosts_file import HostsFile
from ..._pods.node_file import NodeFile
from ..._pods.refresh import refresh
from ..._pods.views import Views, host_network_pods
from .keeper import RightFile
from .reporting import ERROR, INFO, WARNING, Problem, log

# kubelet may have copied the damaged file for a container that is not running yet.
_AGAIN_AFTER = (2.0, 8.0)
# Later looks use this share of a core, within these bounds. After a failure, the next is the soonest.
_SHARE = 0.0003
SOONEST = 30.0
_LATEST = 600.0
# Merging a pod's copy parses every line, which takes over a kilobyte of memory for each.
MOST_LINES = 200_000


class _SupersededError(Exception):
    """The node's file has changed again."""


class _LatestFile(NodeFile):
    """A refresh lasts a while, and must not put older names over those that a run has brought meanwhile."""

    def __init__(self, right: RightFile, is_latest: Callable[[], bool]) -> None:
        markers = [marker for block in right.blocks for marker in HostsFile(block.desired()).markers]
        super().__init__(right.content, "".join(block.lines for block in right.blocks).encode(), markers)
        self._is_latest = is_latest

    def merge(self, copy: bytes) -> Merged:
        if not self._is_latest():
            raise _SupersededError
        if max(copy.count(b"\n"), self.content.count(b"\n")) > MOST_LINES and not copy.endswith(self.content):
            raise Error(f"it has more lines than the guard's limit of {MOST_LINES:,}")
        return super().merge(copy)


class PodRefresher:
    """`finished` is called after each look at the pods."""

    def __init__(self, finished: Callable[[], None]) -> None:
        self._finished = finished
        self._right: RightFile | None = None
        self._changed = threading.Event()
        self._about_stale = Problem(WARNING)
        self.problem = Problem(ERROR)
        self.stale = 0
        self.has_looked = False

    def offer(self, right: RightFile | None) -> None:
        """Have the pods get this file. None says that the node's file is not right, and so is nothing to hand on."""
        if right != self._right:
            self._right = right
            self._changed.set()

    def run(self) -> None:
        delays: list[float] = []
        pause = _LATEST
        while True:
            if self._changed.wait(delays.pop(0) if delays else pause):
                self._changed.clear()
                delays = list(_AGAIN_AFTER)
            started = time.thread_time()
            with contextlib.suppress(_SupersededError):
                self._look()
            pause = min(max((time.thread_time() - started) / _SHARE, SOONEST), _LATEST)
            if self.problem.text or self.stale:
                pause = SOONEST

    def _look(self) -> None:
        right = self._right
        if not right:
            return
        try:
            self.problem.set(self._refresh(right))
        except (Error, OSError) as error:
            self.problem.set(f"The guard cannot refresh the pods' hosts files. {str(error).rstrip('.')}.")
        self.has_looked = True
        self._finished()

    def _refresh(self, right: RightFile) -> str:
        """Refresh the pods' copies. Return what keeps the guard from refreshing a pod that a run could refresh."""
        refreshed = refresh(_LatestFile(right, lambda: self._right == right), "include", check_mode=False)
        pods = {f"{pod.namespace}/{pod.name}".lstrip("/"): pod for pod in refreshed.pods}
        repaired = [name for name, pod in pods.items() if pod.repaired and pod.in_sync]
        if repaired:
            log(INFO, f"Refreshed the hosts file of {listing(repaired)}.")
        stale = [f"{name} is stale. {pod.action}" for name, pod in pods.items() if not pod.in_sync]
        self.stale = len(stale)
        self._about_stale.set(" ".join(stale))
        if pods and right.content.count(b"\n") > MOST_LINES:
            return f"The guard refreshes no pod, since the file has over {MOST_LINES:,} lines. Serve those from DNS."
        read_only = _read_only_copies() if stale or self.problem.text or not self.has_looked else []
        if read_only:
            return (
                f"The guard's unit may not write {listing(read_only, limit=2)}."
                " Add kubelet's folder to ReadWritePaths with systemctl edit kubehosts-guard."
            )
        return ""


def _read_only_copies() -> list[str]:
    """Return the pods' copies that the guard may not write.

    This shows before any copy has to change, and so while the run that installs the guard can still fail.
    """
    with contextlib.ExitStack() as descriptors:
        finder = Views(descriptors)
        copies = (view for pod in host_network_pods() for view in finder.of(pod) if view.is_copy and not view.orphaned)
        links = (f"/proc/self/fd/{view.fd}" for view in copies)
        return sorted({os.readlink(link) for link in links if not os.access(link, os.W_OK)})
