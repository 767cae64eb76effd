# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What this node is, from what runs and what is installed on it. One pass over /proc, and no other program."""

from __future__ import annotations

import glob
from enum import Enum
from typing import NamedTuple, Sequence

from .._system.processes import Process, find
from .table import DISTRIBUTIONS, K3S, UNKNOWN, Distribution


class ApiserverState(str, Enum):
    RUNNING = "running"
    # It is a control plane, but its apiserver is down.
    SET_UP = "set_up"
    NONE = "none"


class NodeKind(NamedTuple):
    # Empty if it is none that we know.
    distribution: str
    # A value of ApiserverState.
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
        process = self._kubelet()
        return process and process.with_flags(self.distribution.kubelet_flags(process))

    def control_plane(self) -> list[Process]:
        """Return the processes that are, or may hold, an apiserver or etcd."""
        apiserver = self._apiserver()
        return [
            process
            for process in self.processes
            if process == apiserver or process.name in ("etcd", K3S.apiserver_program)
        ]

    def apiserver_is_set_up(self) -> bool:
        return any(
            _exists(self.root, distribution.apiserver_signs) and not distribution.apiserver_is_off(self.root)
            for distribution in self._possible_distributions()
        )

    def apiserver_state(self) -> ApiserverState:
        if self._apiserver():
            return ApiserverState.RUNNING
        return ApiserverState.SET_UP if self.apiserver_is_set_up() else ApiserverState.NONE

    def kind(self) -> NodeKind:
        return NodeKind(self.distribution.name, self.apiserver_state().value, self._kubelet() is not None)

    def _kubelet(self) -> Process | None:
        return self._oldest(*self.distribution.kubelet_programs, "kubelet")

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


def _programs() -> set[str]:
    """Return the name of every process that tells something about a node."""
    names = {"etcd"}
    for distribution in DISTRIBUTIONS:
        names.update(distribution.programs, distribution.kubelet_programs, [distribution.apiserver_program])
    return names


def identify(processes: Sequence[Process], root: str = "/") -> Installation:
    """Tell the distribution by what runs, or else by what is installed."""
    for distribution in DISTRIBUTIONS:
        if any(_runs(distribution, process) for process in processes):
            return Installation(distribution, processes, root)
    for distribution in DISTRIBUTIONS:
        if _exists(root, distribution.signs):
            return Installation(distribution, processes, root)
    return Installation(UNKNOWN, processes, root)


def installation() -> Installation:
    """Look at the node now. This needs root."""
    return identify(find(*_programs()))


def detect() -> NodeKind:
    """Say what kind of node this is, with or without root."""
    return identify(find(*_programs(), need_root=False)).kind()
