# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart one control plane's kubelet and apiserver, unless that is needless or unsafe."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time
from enum import Enum
from typing import Iterator, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._distros.detect import ApiserverState, installation
from .._kubeapi.client import Api, ForbiddenError, is_local
from .._kubeapi.restart_lease import LeaseUnavailableError, RestartLease
from .._pods.node_file import FileOptions, faults
from .._system.processes import pod_uid, wait_until, wait_until_clear
from . import kubelet, pending, readiness
from .apiserver import KUBECONFIG_ADVICE, Access, Apiserver, NoAccessError, running
from .endpoints import served_endpoint
from .method import DRAIN, Method, choose, stop
from .outcome import NoRestartError, Outcome
from .peers import PATIENCE, Peer, discover, unwell
from .records import RestartResult

LOCK = "/run/kubehosts-restart.lock"


class PeerDiscovery(str, Enum):
    """Whether the API is asked for further control planes."""

    NEVER = "never"
    TRY = "try"
    REQUIRE = "require"


class Request(NamedTuple):
    """The module control_plane_restart documents the fields."""

    peers: Sequence[Peer] = ()
    discover_peers: PeerDiscovery = PeerDiscovery.NEVER
    not_peers: Sequence[str] = ()
    hold: str | None = None
    force: bool = False
    reconnect: bool = False
    timeout: float = 120
    settle: float = 0
    kubelet_unit: str | None = None
    kubeconfig: str | None = None
    file: FileOptions = FileOptions()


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
        """Make the restart, or say why not. Raise Error if something that was restarted has not come back."""
        lock = contextlib.nullcontext() if self._check_mode else _locked(self._request.timeout)
        try:
            with lock:
                downtime = self._restart()
        except NoRestartError as refusal:
            return RestartResult(refusal.outcome, refusal.reason, 0, self._notes)
        except LeaseUnavailableError as error:
            return RestartResult(Outcome.SKIPPED, f"{error}.", 0, self._notes)
        return RestartResult(Outcome.RESTARTED, "", round(downtime, 1), self._notes)

    def _restart(self) -> float:
        """Return the apiserver's downtime, or raise NoRestartError."""
        request = self._request
        old, access = self._apiserver_to_restart()
        api = access.api
        if request.hold:
            raise NoRestartError(request.hold)
        try:
            peers = self._peers(old, api)
            method = choose(old, request.kubelet_unit)
        except Error as error:
            raise NoRestartError(str(error)) from None
        self._require_no_outage(old, access)
        lease = RestartLease(api.client, [old.address, *(peer.address for peer in peers)], old.port)
        if self._check_mode:
            if peers and not lease.may_be_created():
                self._do_without_lease()
            _require_ready(peers, api)
            self._check_pods(old, api, method)
            self.changed = True
            return 0

        # From here on, stopping halfway is worse than finishing with nobody listening.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        if not peers:
            return self._replace(old, access, method, peers)
        with lease.held(lease_seconds(request, old.shutdown_delay)) as is_held:
            if not is_held:
                self._do_without_lease()
            return self._replace(old, access, method, peers)

    def _do_without_lease(self) -> None:
        reason = f"The credentials may not create the Lease that keeps two runs' restarts apart. {KUBECONFIG_ADVICE}."
        if not self._request.force:
            raise NoRestartError(reason)
        self._notes.append(reason)

    def _require_no_outage(self, apiserver: Apiserver, access: Access) -> None:
        """Unless forced, refuse a restart that would take the cluster's endpoint down, or might."""
        if self._request.force:
            return
        risk = apiserver.node.distribution.restart_risk
        if risk:
            raise NoRestartError(f"{risk}, so it is restarted only with force (in the role, rolling_restart_force)")
        cause = served_endpoint(apiserver, access)
        if cause:
            raise NoRestartError(f"{cause}, so a restart would be an outage")

    def _check_pods(self, old: Apiserver, api: Api, method: Method) -> tuple[Method, readiness.ReadyPods | None]:
        """Return the method that harms none of the node's pods, and the pods to wait for."""
        if method.kubelet is None:
            return method, None
        try:
            if method.unit_with_kubelet:
                pending.require_none(method.kubelet, method.unit_with_kubelet, old.node.distribution)
            # The apiserver's own pod turns Ready only at kubelet's pace. We ask the process.
            pods = readiness.watch(method.kubelet, api, but=pod_uid(old.process.cgroup()))
        except readiness.CannotListPodsError as error:
            if method.takes_kubelet and not self._request.force:
                raise NoRestartError(f"A restart could not be checked. {error}") from None
            self._notes.append(f"{error}, so the restart left kubelet alone if it could, and did not wait for them.")
            return method._replace(kubelet_unit=None), None
        except Error as error:
            raise NoRestartError(f"A restart could not be checked. {error}") from None
        if pods and method.unit_with_kubelet:
            pods.require_all_admitted()
        return method, pods

    def _replace(self, old: Apiserver, access: Access, method: Method, peers: Sequence[Peer]) -> float:
        """Restart kubelet and then the apiserver, wait for both and for the pods, and return the downtime."""
        api = access.api
        timeout = self._request.timeout
        settled_at = time.monotonic() + self._request.settle
        _require_ready(peers, api)
        method, pods = self._check_pods(old, api, method)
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
        self._require_no_outage(old, access)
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
        """Return the other control planes. Raise Error if they are not known, or there are none."""
        request = self._request
        peers = [peer for peer in request.peers if not is_local(peer.address)]
        try:
            if request.discover_peers is not PeerDiscovery.NEVER:
                peers += discover(apiserver, api, peers, request.not_peers)
        except ForbiddenError as error:
            if request.discover_peers is PeerDiscovery.REQUIRE:
                raise Error(f"The other control planes are not known. {error}. {KUBECONFIG_ADVICE}") from None
            self._notes.append(f"The credentials may not list the control planes. {KUBECONFIG_ADVICE}.")
        except Error as error:
            raise Error(f"The other control planes are not known. {error}") from None
        if not peers and not request.force:
            raise Error("It is the only control plane, so a restart would be an outage")
        return peers

    def _apiserver_to_restart(self) -> tuple[Apiserver, Access]:
        """Return this node's apiserver, if it is ready, is due for a restart, and would lose no name by one."""
        request = self._request
        if installation().apiserver_state() is ApiserverState.NONE:
            raise NoRestartError(outcome=Outcome.ABSENT)
        apiserver, access = _ready_apiserver(request.kubeconfig)
        if not (request.force or request.reconnect or apiserver.copy(request.file.read()).stale):
            raise NoRestartError(outcome=Outcome.CURRENT)
        if isinstance(access, NoAccessError):
            raise NoRestartError(f"A restart could not be checked. {access}")
        self._notes += access.notes
        self._require_no_loss(apiserver)
        return apiserver, access

    def _require_no_loss(self, apiserver: Apiserver) -> None:
        """Refuse a restart that costs the apiserver a right name. A new container gets only the node's file."""
        copy = apiserver.copy(self._request.file.read())
        fault = faults([copy])
        if fault:
            raise NoRestartError(f"A restart would hand the apiserver a fault: {fault}")
        if copy.own_names and not self._request.force:
            raise NoRestartError(
                f"A restart would drop names that only the apiserver's copy has: {listing(copy.own_names)}"
            )

    def _await_successor(self, old: Apiserver, api: Api, method: Method) -> Apiserver:
        """Return the new apiserver once it is ready and sees the node's names, or raise Error."""
        successors = []

        def problem() -> str:
            if old.process.is_running():
                return f"the old process {old.process.pid} has not ended"
            new = running()
            if new is None:
                return "no new process is running"
            successors.append(new)
            unready = Api(api.client, new.address, new.port).readiness()
            if unready:
                return f"the new process is not ready ({unready})"
            try:
                is_stale = new.copy(self._request.file.read()).stale
            except Error as error:
                return str(error)
            return "the new process does not see the node's names" if is_stale else ""

        cause = wait_until_clear(problem, self._request.timeout)
        if cause:
            raise Error(
                f"The apiserver did not come back within {self._request.timeout:g} s of its restart: {cause}. "
                f"See {method.logs()} on this node, and restart no other control plane until it is back."
            )
        return successors[-1]


def _ready_apiserver(kubeconfig: str | None) -> tuple[Apiserver, Access | NoAccessError]:
    """Return the apiserver once it is ready, or can't be asked whether it is. Raise NoRestartError if it is down."""
    sightings: list[tuple[Apiserver, Access | NoAccessError]] = []

    def problem() -> str:
        apiserver = running()
        if apiserver is None:
            return "not running"
        try:
            access = apiserver.sign_in(kubeconfig)
            sightings.append((apiserver, access))
            unready = access.api.readiness()
        except NoAccessError as error:
            sightings.append((apiserver, error))
            return ""
        except Error as error:
            unready = str(error)
        return f"not ready ({unready})" if unready else ""

    cause = wait_until_clear(problem, PATIENCE, interval=0.5)
    if cause:
        raise NoRestartError(f"Its apiserver is {cause}", Outcome.DOWN)
    return sightings[-1]


def _require_ready(peers: Sequence[Peer], api: Api) -> None:
    problems = unwell(peers, api)
    if problems:
        raise NoRestartError(f"Another control plane's apiserver is not ready ({problems})")


@contextlib.contextmanager
def _locked(timeout: float) -> Iterator[None]:
    """Hold the node's lock. A run that was killed on the controller may still be at work here."""

    def take() -> bool:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    try:
        fd = os.open(LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise Error(f"Could not open {LOCK}: {error.strerror}. Run this as root (become: true).") from None
    try:
        if not wait_until(take, timeout):
            raise Error(f"Another run has been restarting this control plane for over {timeout:g} s. Let it finish.")
        yield
    finally:
        os.close(fd)
