# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring host-network pods' copies up to date, on a thread of its own: a slow pod must not delay a repair."""

from __future__ import annotations

import threading
import time
from typing import Callable

from ..._base.errors import Error, listing
from ..._hosts.pod_copy_merge import Merged
from ..._nodefile.hosts_file import HostsFile
from ..._pods.node_file import NodeFile
from ..._pods.refresh import refresh
from .healer import RightFile
from .journal import INFO, WARNING, Condition, log

# kubelet may have copied the damaged file for a container that is not running yet.
_AGAIN_AFTER = (2.0, 8.0)
# Later looks use this share of a core, within these bounds.
_SHARE, _SOONEST, _LATEST = 0.0003, 30.0, 600.0


class _SupersededError(Exception):
    """The node's file has changed again."""


class _LatestFile(NodeFile):
    """A refresh lasts a while, and must not put older names over those that a run has brought meanwhile."""

    def __init__(self, right: RightFile, is_latest: Callable[[], bool]) -> None:
        super().__init__(right.content, right.desired.table.encode(), HostsFile(right.desired).markers)
        self._is_latest = is_latest

    def merge(self, copy: bytes) -> Merged:
        if not self._is_latest():
            raise _SupersededError
        return super().merge(copy)


class PodRefresher:
    def __init__(self) -> None:
        self._right: RightFile | None = None
        self._changed = threading.Event()
        self._problem = Condition(WARNING)

    def offer(self, right: RightFile | None) -> None:
        """None says that the node's file is not right, and so is nothing to hand on."""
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
            started, right = time.thread_time(), self._right
            if right:
                self._refresh(right)
            pause = min(max((time.thread_time() - started) / _SHARE, _SOONEST), _LATEST)
            if self._problem.text:
                # This may be a program in a pod that undoes each change.
                delays, pause = [], _LATEST

    def _refresh(self, right: RightFile) -> None:
        try:
            found = refresh(_LatestFile(right, lambda: self._right == right), "include", check_mode=False)
        except _SupersededError:
            return
        except (Error, OSError) as error:
            self._problem.set(f"Could not refresh the pods: {error}")
            return
        pods = {f"{pod.namespace}/{pod.name}".lstrip("/"): pod for pod in found.pods}
        repaired = [name for name, pod in pods.items() if pod.repaired and pod.in_sync]
        if repaired:
            log(INFO, f"Refreshed the hosts file of {listing(repaired)}.")
        self._problem.set(" ".join(f"{name} is stale. {pod.action}" for name, pod in pods.items() if not pod.in_sync))
