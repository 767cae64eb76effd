# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart one control plane's kubelet and apiserver, unless that is needless or unsafe."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple, Sequence

from .._base.errors import Error
from .._kubeapi import client as _api
from .._kubeapi.client import REQUEST_TIMEOUT
from .._kubeapi.restart_lease import NoTurnError, Turn
from .._pods.node_file import NodeFile
from .._system.proc import read_proc
from .._system.processes import go_duration, wait_until_clear
from .._system.systemd import systemctl, unit_of
from . import apiserver as _apiserver
from . import kubelet as _kubelet
from .apiserver import Apiserver, NoAccessError

LOCK = "/run/kubehosts-restart.lock"
# How long an apiserver, ours or a peer, gets to turn ready before it counts as unwell.
_PATIENCE = 10
# After its port has closed, open watches would keep the old process, and so hold up the new one, for a minute.
_GRACE = 2
# The apiserver's own limit for draining, on top of its shutdown delay.
_DRAIN = 60


class Peer(NamedTuple):
    name: str
    address: str


class Request(NamedTuple):
    peers: Sequence[Peer]
    hold: str | None
    force: bool
    timeout: float
    settle: float
    expect: str | None
    kubelet_unit: str | None
    kubeconfig: str | None


class _NoRestartError(Exception):
    def __init__(self, outcome: str, reason: str = "") -> None:
        super().__init__(outcome)
        self.outcome = outcome
        self.reason = reason and reason.rstrip(".") + "."


class Restart:
    def __init__(self, request: Request, check_mode: bool) -> None:
        self._request = request
        self._check_mode = check_mode
        self.changed = False

    def run(self) -> dict[str, object]:
        outcome, reason, downtime = "restarted", "", 0.0
        try:
            with contextlib.nullcontext() if self._check_mode else _locked(self._request.timeout):
                downtime = self._restart()
        except _NoRestartError as verdict:
            outcome, reason = verdict.outcome, verdict.reason
        except NoTurnError as error:
            outcome, reason = "skipped", f"{error}."
        return {"changed": self.changed, "outcome": outcome, "reason": reason, "downtime": round(downtime, 1)}

    def _restart(self) -> float:
        request = self._request
        old, client = self._stale_apiserver()
        if request.hold:
            raise _NoRestartError("skipped", request.hold)
        peers = [peer for peer in request.peers if not _api.is_local(peer.address)]
        if not peers and not request.force:
            raise _NoRestartError("skipped", "It is the only control plane, so a restart would be an outage")
        kubelet = _kubelet.running()
        try:
            own_unit = None if old.in_pod else _unit_of_apiserver(old)
            if old.in_pod and not kubelet:
                raise Error("kubelet is not running, so nothing would start the apiserver again")
            kubelet_unit = _kubelet.unit(kubelet, request.kubelet_unit) if kubelet and not old.is_k3s else None
        except Error as error:
            raise _NoRestartError("skipped", str(error)) from None
        if self._check_mode:
            _require_ready(peers, client, old.port)
            self.changed = True
            return 0

        # From here on, stopping halfway is worse than finishing with nobody listening.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        turn = Turn(client, [old.address, *(peer.address for peer in peers)], old.port)
        with turn.held(int(request.settle + 2 * request.timeout + _DRAIN)) if peers else contextlib.nullcontext():
            time.sleep(request.settle)
            _require_ready(peers, client, old.port)
            self.changed = True
            if kubelet and kubelet_unit:
                # This also makes kubelet forget earlier restarts, for which it would back off by up to five minutes.
                _kubelet.restart(kubelet, kubelet_unit, request.timeout)
                _require_ready(peers, client, old.port)
            closed_at = _stop(old, own_unit)
            self._await_successor(old, client, own_unit or kubelet_unit)
            return time.monotonic() - closed_at

    def _stale_apiserver(self) -> tuple[Apiserver, _api.Client]:
        if not _apiserver.running() and not _apiserver.is_set_up():
            raise _NoRestartError("absent")
        ready: list[tuple[Apiserver, _api.Client | NoAccessError]] = []

        def problem() -> str:
            apiserver = _apiserver.running()
            if apiserver is None:
                return "not running"
            try:
                client = apiserver.sign_in(self._request.kubeconfig)
                ready.append((apiserver, client))
                unready = apiserver.readiness(client)
            except NoAccessError as error:
                ready.append((apiserver, error))
                return ""
            except Error as error:
                unready = str(error)
            return unready and f"not ready ({unready})"

        last = wait_until_clear(problem, _PATIENCE, interval=0.5)
        if last:
            raise _NoRestartError("down", f"Its apiserver is {last}")
        apiserver, access = ready[-1]
        if not self._request.force and apiserver.is_current(NodeFile(expect=self._request.expect)):
            raise _NoRestartError("current")
        if isinstance(access, NoAccessError):
            raise _NoRestartError("skipped", f"A restart could not be checked. {access}")
        return apiserver, access

    def _await_successor(self, old: Apiserver, client: _api.Client, unit: str | None) -> None:
        def problem() -> str:
            new = _apiserver.running()
            if old.process.is_running():
                return f"the old process {old.process.pid} has not ended"
            if new is None:
                return "no new process is running"
            unready = new.readiness(client)
            if unready:
                return f"the new process is not ready ({unready})"
            try:
                return "" if new.is_current(NodeFile()) else "the new process does not see the node's names"
            except Error as error:
                return str(error)

        last = wait_until_clear(problem, self._request.timeout)
        if last:
            logs = " and /var/log/pods/*kube-apiserver*" if old.in_pod else ""
            raise Error(
                f"The apiserver did not come back within {self._request.timeout:g} s of its restart: {last}. "
                f"See `journalctl -u {unit}`{logs} on this node, and restart no other control plane until it is back."
            )


@contextlib.contextmanager
def _locked(timeout: float) -> Iterator[None]:
    """A run that was killed on the controller may still be at work here."""

    def problem() -> str:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return "held"
        return ""

    try:
        fd = os.open(LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise Error(f"Could not open {LOCK}: {error.strerror}. Run this as root (become: true).") from None
    try:
        if wait_until_clear(problem, timeout):
            raise Error(f"Another run has been restarting this control plane for over {timeout:g} s. Let it finish.")
        yield
    finally:
        os.close(fd)


def _unit_of_apiserver(apiserver: Apiserver) -> str:
    process = apiserver.process
    embedded_etcd = apiserver.is_k3s and os.path.isdir("/var/lib/rancher/k3s/server/db/etcd/member")
    if embedded_etcd or read_proc(process.parent(), "comm").startswith(b"k0s"):
        raise Error("The apiserver shares its unit with etcd, which is never restarted")
    unit = unit_of(process, ("kube-apiserver", "k3s"))
    if not unit:
        raise Error(f"Neither kubelet nor systemd runs the apiserver (process {process.pid}). Restart it by hand")
    return unit


def _require_ready(peers: Sequence[Peer], client: _api.Client, port: int) -> None:
    def ask(peer: Peer) -> str:
        answer = client.get(peer.address, port, "/readyz", REQUEST_TIMEOUT)
        return "" if answer.status == 200 else f"{peer.name} at {peer.address}, port {port}: {answer.message()}"

    with ThreadPoolExecutor(max(len(peers), 1)) as pool:
        unwell = wait_until_clear(lambda: "; ".join(filter(None, pool.map(ask, peers))), _PATIENCE, interval=0.5)
    if unwell:
        raise _NoRestartError("skipped", f"Another control plane's apiserver is not ready ({unwell})")


def _stop(apiserver: Apiserver, unit: str | None) -> float:
    """End the process, and return when its port closed."""
    process = apiserver.process
    if unit:
        systemctl("restart", "--no-block", "--", unit)
    else:
        process.signal(signal.SIGTERM)
    # With a shutdown delay it goes on serving while /readyz fails, so that load balancers can drain it.
    delay = go_duration(process.flag("shutdown-delay-duration"))
    wait_until_clear(
        lambda: "open" if process.is_running() and _api.is_listening(apiserver.address, apiserver.port) else "",
        delay + _DRAIN,
    )
    closed_at = time.monotonic()
    # k3s has more to shut down than an apiserver, and is not held up by watches.
    if not apiserver.is_k3s and wait_until_clear(lambda: "running" if process.is_running() else "", _GRACE):
        process.signal(signal.SIGKILL)
    return closed_at
