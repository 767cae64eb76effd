# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What this node is, from what runs and what is installed on it. One pass over /proc, and no other program."""

from __future__ import annotations

import glob
from typing import NamedTuple, Sequence

from .._system.processes import Process, find
from .table import (
    DISTRIBUTIONS,
    K3S,
    UNKNOWN,
    Distribution,
)

_PROGRAMS = {"etcd"}.union(*((*one.programs, one.apiserver_program, *one.kubelet_programs) for one in DISTRIBUTIONS))


class NodeKind(NamedTuple):
    # Empty if it is none that we know.
    distribution: str
    # running, set_up (but not running) or none.
    apiserver: str
    # Whether one runs.
    kubelet: bool


class Installation(NamedTuple):
    """The node's Kubernetes as it is at one moment."""

    distribution: Distribution
    processes: Sequence[Process]
    root: str = "/"

    def apiserver(self) -> Process | None:
        """Return the process that holds the apiserver, with its settings as flags."""
        process = self._apiserver()
        return process and process.with_flags(self.distribution.apiserver_flags(process))

    def kubelet(self) -> Process | None:
        """Return the process that holds kubelet, with its settings as flags."""
        process = self._oldest(*self.distribution.kubelet_programs, "kubelet")
        return process and process.with_flags(self.distribution.kubelet_flags(process))

    def control_plane(self) -> list[Process]:
        """Return the processes that are, or may hold, an apiserver or etcd."""
        own = self._apiserver()
        return [one for one in self.processes if one == own or one.name in ("etcd", K3S.apiserver_program)]

    def apiserver_is_set_up(self) -> bool:
        return any(
            _exists(self.root, one.apiserver_signs) and not one.apiserver_is_off(self.root)
            for one in self._possible_distributions()
        )

    def kind(self) -> NodeKind:
        apiserver = "running" if self._apiserver() else "set_up" if self.apiserver_is_set_up() else "none"
        kubelet = self._oldest(*self.distribution.kubelet_programs, "kubelet")
        return NodeKind(self.distribution.name, apiserver, kubelet is not None)

    def _possible_distributions(self) -> Sequence[Distribution]:
        """Return the distributions whose signs count: while one's own program runs, those of others are leftovers."""
        return (self.distribution,) if self._oldest(*self.distribution.programs) else DISTRIBUTIONS

    def _apiserver(self) -> Process | None:
        built_in = self._oldest(self.distribution.apiserver_program)
        if built_in and not self.distribution.apiserver_is_off(self.root):
            return built_in
        return self._oldest(UNKNOWN.apiserver_program)

    def _oldest(self, *names: str) -> Process | None:
        return next((process for process in self.processes if process.name in names), None)


def _exists(root: str, patterns: Sequence[str]) -> bool:
    return any(glob.glob(glob.escape(root.rstrip("/")) + pattern) for pattern in patterns)


def _runs(distribution: Distribution, process: Process) -> bool:
    flag = distribution.apiserver_flag
    return process.name in distribution.programs or bool(flag and process.flag(flag))


def identify(processes: Sequence[Process], root: str = "/") -> Installation:
    running = (one for one in DISTRIBUTIONS if any(_runs(one, process) for process in processes))
    installed = (one for one in DISTRIBUTIONS if _exists(root, one.signs))
    return Installation(next(running, None) or next(installed, UNKNOWN), processes, root)


def installation() -> Installation:
    """Look at the node now. This needs root."""
    return identify(find(*_PROGRAMS))


def detect() -> NodeKind:
    return identify(find(*_PROGRAMS, need_root=False)).kind()
