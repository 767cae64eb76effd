# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart one control plane's kubelet and apiserver, unless that is needless or unsafe."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time
from typing import Iterator, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._distros.detect import installation
from .._kubeapi.client import Api, ForbiddenError, is_local
from .._kubeapi.restart_lease import LeaseUnavailableError, RestartLease
from .._pods.node_file import FileOptions, faults
from .._system.processes import pod_uid, wait_until_clear
from . import kubelet, readiness
from .apiserver import KUBECONFIG_ADVICE, Access, Apiserver, NoAccessError, running
from .endpoints import served_endpoint
from .method import DRAIN, Method, choose, stop
from .peers import PATIENCE, Peer, discover, unwell
from .records import RestartResult

LOCK = "/run/kubehosts-restart.lock"


class Request(NamedTuple):
    """The module control_plane_restart documents the fields."""

    peers: Sequence[Peer] = ()
    discover_peers: str = "never"
    not_peers: Sequence[str] = ()
    hold: str | None = None
    force: bool = False
    reconnect: bool = False
    timeout: float = 120
    settle: float = 0
    kubelet_unit: str | None = None
    kubeconfig: str | None = None
    file: FileOptions = FileOptions()


class _NoRestartError(Exception):
    def __init__(self, reason: str = "", outcome: str = "skipped") -> None:
        super().__init__(reason and reason.rstrip(".") + ".")
        self.outcome = outcome


def lease_seconds(request: Request, shutdown_delay: float) -> int:
    """Return the longest that a restart can take: it waits for kubelet, the pods, the apiserver and the pods again."""
    return int(request.settle + 4 * request.timeout + 4 * PATIENCE + shutdown_delay + DRAIN) + 1


class Restart:
    def __init__(self, request: Request, check_mode: bool) -> None:
        self._request = request
        self._check_mode = check_mode
        self._notes: list[str] = []
        self.changed = False

    def run(self) -> RestartResult:
        """Raise Error if something that was restarted has not come back."""
        try:
            with contextlib.nullcontext() if self._check_mode else _locked(self._request.timeout):
                return RestartResult("restarted", "", round(self._restart(), 1), self._notes)
        except _NoRestartError as verdict:
            return RestartResult(verdict.outcome, str(verdict), 0, self._notes)
        except LeaseUnavailableError as error:
            return RestartResult("skipped", f"{error}.", 0, self._notes)

    def _restart(self) -> float:
        request = self._request
        old, access = self._apiserver_to_restart()
        api = access.api
        if request.hold:
            raise _NoRestartError(request.hold)
        try:
            peers = self._peers(old, api)
            method = choose(old, request.kubelet_unit)
        except Error as error:
            raise _NoRestartError(str(error)) from None
        self._require_no_endpoint(old, access)
        lease = RestartLease(api.client, [old.address, *(peer.address for peer in peers)], old.port)
        if self._check_mode:
            self._require_lease(not peers or lease.may_be_created())
            _require_ready(peers, api)
            self.changed = True
            return 0

        # From here on, stopping halfway is worse than finishing with nobody listening.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        with lease.held(lease_seconds(request, old.shutdown_delay)) if peers else contextlib.nullcontext(True) as held:
            self._require_lease(held)
            return self._replace(old, access, method, peers)

    def _require_lease(self, held: bool) -> None:
        reason = f"The credentials may not create the Lease that keeps two runs' restarts apart. {KUBECONFIG_ADVICE}."
        if not (held or self._request.force):
            raise _NoRestartError(reason)
        self._notes += [] if held else [reason]

    def _require_no_endpoint(self, apiserver: Apiserver, access: Access) -> None:
        if not self._request.force and (cause := served_endpoint(apiserver, access)):
            raise _NoRestartError(f"{cause}, so a restart would be an outage")

    def _replace(self, old: Apiserver, access: Access, method: Method, peers: Sequence[Peer]) -> float:
        api, timeout, settled_at = access.api, self._request.timeout, time.monotonic() + self._request.settle
        _require_ready(peers, api)
        pods = None
        try:
            # The apiserver's own pod turns Ready only at kubelet's pace. We ask the process.
            pods = method.kubelet and readiness.watch(method.kubelet, api, but=pod_uid(old.process.cgroup()))
        except readiness.CannotListPodsError as error:
            self._notes.append(f"{error}, so the restart left kubelet alone if it could, and did not wait for them.")
            method = method._replace(kubelet_unit=None)
        except Error as error:
            raise _NoRestartError(f"A restart could not be checked. {error}") from None
        if method.kubelet and method.kubelet_unit:
            self.changed = True
            # This also makes kubelet forget earlier restarts, for which it would back off by up to five minutes.
            started = kubelet.restart(method.kubelet, method.kubelet_unit, timeout)
            if pods:
                pods.await_new_kubelet(started, timeout)
        time.sleep(max(settled_at - time.monotonic(), 0))
        _require_ready(peers, api)
        # The file is as it was when we looked, unless someone has written it meanwhile.
        self._require_no_loss(old)
        # A floating address may have come here.
        self._require_no_endpoint(old, access)
        self.changed = True
        closed_at = stop(old, method.unit)
        new = self._await_successor(old, api, method)
        downtime = time.monotonic() - closed_at
        if pods and method.takes_kubelet:
            pods.await_new_kubelet(new.process.start_time(), timeout)
        elif pods:
            pods.require_ready(timeout)
        return downtime

    def _peers(self, apiserver: Apiserver, api: Api) -> list[Peer]:
        request = self._request
        peers = [peer for peer in request.peers if not is_local(peer.address)]
        try:
            peers += discover(apiserver, api, peers, request.not_peers) if request.discover_peers != "never" else []
        except Error as error:
            forbidden = isinstance(error, ForbiddenError)
            if not forbidden or request.discover_peers == "require":
                advice = f". {KUBECONFIG_ADVICE}" if forbidden else ""
                raise Error(f"The other control planes are not known. {error}{advice}") from None
            self._notes.append(f"The credentials may not list the control planes. {KUBECONFIG_ADVICE}.")
        if not peers and not request.force:
            raise Error("It is the only control plane, so a restart would be an outage")
        return peers

    def _apiserver_to_restart(self) -> tuple[Apiserver, Access]:
        request = self._request
        if installation().kind().apiserver == "none":
            raise _NoRestartError(outcome="absent")
        apiserver, access = _ready_apiserver(request.kubeconfig)
        if not (request.force or request.reconnect or apiserver.copy(request.file.read()).stale):
            raise _NoRestartError(outcome="current")
        if isinstance(access, NoAccessError):
            raise _NoRestartError(f"A restart could not be checked. {access}")
        self._notes += access.notes
        self._require_no_loss(apiserver)
        return apiserver, access

    def _require_no_loss(self, apiserver: Apiserver) -> None:
        """A new container gets the node's file as it is, and nothing of the old one's."""
        copy = apiserver.copy(self._request.file.read())
        fault = faults([copy])
        if fault:
            raise _NoRestartError(f"A restart would hand the apiserver a fault: {fault}")
        if copy.own and not self._request.force:
            raise _NoRestartError(f"A restart would drop names that only the apiserver's copy has: {listing(copy.own)}")

    def _await_successor(self, old: Apiserver, api: Api, method: Method) -> Apiserver:
        found = []

        def problem() -> str:
            if old.process.is_running():
                return f"the old process {old.process.pid} has not ended"
            new = running()
            if new is None:
                return "no new process is running"
            found.append(new)
            unready = Api(api.client, new.address, new.port).readiness()
            if unready:
                return f"the new process is not ready ({unready})"
            try:
                stale = new.copy(self._request.file.read()).stale
            except Error as error:
                return str(error)
            return "the new process does not see the node's names" if stale else ""

        last = wait_until_clear(problem, self._request.timeout)
        if last:
            unit = method.unit or method.kubelet_unit
            logs = [f"`journalctl -u {unit}`"] * bool(unit) + ["/var/log/pods/*kube-apiserver*"] * (not method.unit)
            raise Error(
                f"The apiserver did not come back within {self._request.timeout:g} s of its restart: {last}. "
                f"See {' and '.join(logs)} on this node, and restart no other control plane until it is back."
            )
        return found[-1]


def _ready_apiserver(kubeconfig: str | None) -> tuple[Apiserver, Access | NoAccessError]:
    found: list[tuple[Apiserver, Access | NoAccessError]] = []

    def problem() -> str:
        apiserver = running()
        if apiserver is None:
            return "not running"
        try:
            access = apiserver.sign_in(kubeconfig)
            found.append((apiserver, access))
            unready = access.api.readiness()
        except NoAccessError as error:
            found.append((apiserver, error))
            return ""
        except Error as error:
            unready = str(error)
        return unready and f"not ready ({unready})"

    last = wait_until_clear(problem, PATIENCE, interval=0.5)
    if last:
        raise _NoRestartError(f"Its apiserver is {last}", "down")
    return found[-1]


def _require_ready(peers: Sequence[Peer], api: Api) -> None:
    problems = unwell(peers, api)
    if problems:
        raise _NoRestartError(f"Another control plane's apiserver is not ready ({problems})")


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
