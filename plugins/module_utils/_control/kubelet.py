# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart kubelet, and nothing else."""

from __future__ import annotations

import http.client
import os
import re
from typing import NamedTuple, Sequence

from .._base.errors import Error
from .._distros.detect import Installation, installation
from .._pods.node_file import FileOptions
from .._system.proc import read_system_file
from .._system.processes import Process, wait_until_clear
from .._system.systemd import members, service_name, systemctl, unit_of
from . import pending
from .outcome import NoRestartError, Outcome
from .readiness import ReadyPods, watch


class WorkerResult(NamedTuple):
    """The module kubelet_restart documents the fields."""

    outcome: Outcome
    reason: str = ""
    notes: Sequence[str] = ()


class RestartError(Error):
    """Something was restarted, and has not come back."""


def unit(node: Installation, kubelet: Process, given: str | None) -> str:
    """Return the name of kubelet's unit, or raise Error."""
    name = given or unit_of(kubelet, node.distribution.kubelet_units, node.distribution.programs)
    if not name:
        raise Error(
            f"No systemd unit was found that runs kubelet (process {kubelet.pid}). "
            "Set kubelet_unit (in the role, rolling_restart_kubelet_unit)."
        )
    return name


def holds_control_plane(node: Installation, name: str) -> bool:
    """Whether a restart of the unit would also hit an apiserver or etcd."""
    distribution = node.distribution
    processes = node.control_plane()
    if service_name(name) in map(service_name, distribution.server_units):
        return True
    if distribution.unit_owns_pods and (processes or node.apiserver_is_set_up()):
        return True
    return bool(members(name, processes))


def restart(kubelet: Process, name: str, timeout: float) -> float:
    """Restart the unit, wait until a new kubelet is healthy, and return when that one started."""
    successors = []

    def problem() -> str:
        if kubelet.is_running():
            return f"process {kubelet.pid} is still running, so that may be the wrong unit"
        new = installation().kubelet()
        if new is None:
            return "it is not running"
        successors.append(new)
        return _health_problem(new)

    systemctl("restart", "--no-block", "--", name)
    cause = wait_until_clear(problem, timeout)
    if cause:
        raise Error(
            f"kubelet did not come back within {timeout:g} s of restarting {name}: {cause}. See `journalctl -u {name}`."
        )
    return successors[-1].start_time()


def restart_worker(
    given_unit: str | None, file: FileOptions, force: bool, timeout: float, check_mode: bool
) -> WorkerResult:
    """Restart kubelet if it is older than the hosts file, and that harms nothing. Wait for its pods."""
    node = installation()
    kubelet = node.kubelet()
    if kubelet is None:
        return WorkerResult(Outcome.ABSENT)
    node_file = file.read()
    if not force and not node_file.would_change and kubelet.start_time() >= node_file.changed_at():
        return WorkerResult(Outcome.CURRENT)
    name = unit(node, kubelet, given_unit)
    notes: list[str] = []
    try:
        if holds_control_plane(node, name):
            raise NoRestartError(f"The unit {name} also holds an apiserver or etcd, so this is no worker")
        pending.require_none(kubelet, name, node.distribution)
        pods = _pods_to_await(kubelet, force, notes)
    except NoRestartError as refusal:
        return WorkerResult(refusal.outcome, refusal.reason)
    try:
        if not check_mode:
            started = restart(kubelet, name, timeout)
            if pods:
                pods.await_new_kubelet(started, timeout)
    except Error as error:
        raise RestartError(str(error)) from None
    return WorkerResult(Outcome.RESTARTED, notes=notes)


def _pods_to_await(kubelet: Process, force: bool, notes: list[str]) -> ReadyPods | None:
    """Return the node's pods, if they can be seen. Raise NoRestartError if a restart would end one, or might."""
    try:
        pods = watch(kubelet)
    except Error as error:
        if not force:
            raise NoRestartError(f"A restart could not be checked. {error}") from None
        notes.append(f"{error}, so the restart did not wait for them.")
        return None
    if pods:
        pods.require_all_admitted()
    return pods


def setting(kubelet: Process, flag: str, key: str, default: str) -> str:
    """Return one of kubelet's settings. A flag outranks the drop-ins, and those outrank the configuration file."""
    value = default
    for path in [kubelet.path(kubelet.flag("config")), *_drop_ins(kubelet)]:
        text = read_system_file("/", path).decode("utf-8-sig", "replace")
        match = re.search(rf"""(?:^|[{{,])\s*"?{key}"?\s*:\s*["']?([\w.:]+)""", text, re.M)
        if match:
            value = match[1]
    return kubelet.flag(flag, value)


def _drop_ins(kubelet: Process) -> list[str]:
    """Return their paths in kubelet's order, which takes a folder's files and subfolders together, by name."""
    top = kubelet.flag("config-dir")
    if not top:
        return []
    paths = []
    for folder, _subfolders, names in os.walk(kubelet.path(top)):
        paths += [os.path.join(folder, name) for name in names if name.endswith(".conf")]
    return sorted(paths, key=lambda path: path.split("/"))


def _health_problem(kubelet: Process) -> str:
    port = int(setting(kubelet, "healthz-port", "healthzPort", "10248"))
    if not port:  # switched off
        return ""
    address = setting(kubelet, "healthz-bind-address", "healthzBindAddress", "127.0.0.1")
    if address in ("0.0.0.0", "::"):
        address = "127.0.0.1"
    connection = http.client.HTTPConnection(address, port, timeout=5)
    try:
        connection.request("GET", "/healthz")
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return f"its health port {port} does not answer ({error})"
    finally:
        connection.close()
    return "" if status == 200 else f"its health port {port} answers {status}"
