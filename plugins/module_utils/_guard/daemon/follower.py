# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep the known Nodes in step with the API, on a thread of its own."""

from __future__ import annotations

import math
import os
import threading
import time
from typing import Callable

from ..._base.errors import Error
from ..state import Access
from .journal import INFO, WARNING, Condition, log
from .known_nodes import KnownNodes
from .node_api import ExpiredError, NodeApi

# The longest is short, since the apiserver is on this node, and a new worker should not wait for it.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0
_REFUSED_PAUSE = 30.0


class Follower:
    def __init__(self, access: Access, known: KnownNodes, wake: Callable[[], None]) -> None:
        self._access, self._known, self._wake = access, known, wake
        self._api: NodeApi | None = None
        self._stopped = threading.Event()
        self._version = ""
        self.problem = Condition(WARNING)
        self.has_listed = False

    def stop(self) -> None:
        self._stopped.set()
        if self._api:
            self._api.hang_up()

    def run(self) -> None:
        pause = _FIRST_PAUSE
        while not self._stopped.is_set():
            started, longest = time.monotonic(), _LONGEST_PAUSE
            try:
                self._follow()
            except ExpiredError:
                self._version = ""
            except Error as error:
                # After an outage, etcd's history may be another one.
                self._version = ""
                longest = _REFUSED_PAUSE if str(error).startswith(("HTTP 401", "HTTP 403")) else longest
                if not self._stopped.is_set():
                    self.problem.set(f"Cannot follow the Nodes, and so keeping their lines: {error}.")
                    self._wake()
            pause = _FIRST_PAUSE if time.monotonic() - started > _REFUSED_PAUSE else min(2 * pause, longest)
            self._stopped.wait(pause * (0.75 + os.urandom(1)[0] / 1024))

    def _follow(self) -> None:
        self._api = self._api or NodeApi(self._access)
        if not self._version or self._known.doubted_since < math.inf:
            claims, self._version = self._api.list_nodes()
            self._known.listed(claims, time.monotonic())
            if self._known.doubted_since < math.inf:
                log(WARNING, f"The API lists {len(claims)} Nodes, and lacks so many that their lines stay for now.")
            if self.problem.text:
                log(INFO, "The API answers again.")
            self.problem.set("")
            self.has_listed = True
            self._wake()
            del claims
        for kind, claim, version in self._api.watch(self._version):
            self._version = version
            if self._stopped.is_set():
                return
            if claim and self._known.changed(kind, claim):
                self._wake()
