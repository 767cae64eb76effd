# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Wait for a node's pods after its kubelet has restarted, since a new kubelet takes every probe for failed.

It does so not at once, but when it first runs that probe: once the pod has its volumes, at a random moment in the
probe's first period. Until then the API shows what the old kubelet reported, so Ready alone proves nothing.
"""

from __future__ import annotations

import contextlib
import re
import time
from typing import Any, Callable, Mapping, NamedTuple, Sequence
from urllib.parse import quote, urlsplit

from .._base.errors import Error, listing
from .._kubeapi import kubeconfig
from .._kubeapi.client import Api, Client, ForbiddenError
from .._kubeapi.nodes import NODES
from .._system.identity import host_name
from .._system.processes import Process, wait_until_clear
from . import admission
from .outcome import NoRestartError
from .room import Document

# From the first sign of a new kubelet's work until its probes are scheduled, and their results have got to the API.
_MARGIN = 3
# From this version on, a pod stays Ready through a restart of kubelet.
_KEEPS_READY = (1, 35)
_INTERVAL = 0.5


class CannotListPodsError(Error):
    """Nothing on the node lets us see its pods."""


class PodStatus(NamedTuple):
    title: str
    ready: bool
    # When `ready` last changed.
    since: str = ""
    # The seconds between the runs of each readiness and startup probe.
    periods: Sequence[int] = ()
    has_readiness_probe: bool = False
    # It has ended by itself, or is being deleted.
    leaving: bool = False
    # The UID on the node, if it is a static pod.
    static_uid: str = ""

    @classmethod
    def of(cls, pod: Mapping[str, Any]) -> PodStatus:
        metadata = pod["metadata"]
        spec = pod.get("spec") or {}
        status = pod.get("status") or {}
        conditions = {condition["type"]: condition for condition in status.get("conditions") or ()}
        ready = conditions.get("Ready", {})
        containers = [*spec.get("containers", ()), *spec.get("initContainers", ())]
        readiness_probes = [container["readinessProbe"] for container in containers if "readinessProbe" in container]
        startup_probes = [container["startupProbe"] for container in containers if "startupProbe" in container]
        # A pod that the new kubelet refuses is Failed too, but with a reason.
        has_ended = status.get("phase") in ("Succeeded", "Failed") and not status.get("reason")
        return cls(
            title=f"{metadata['namespace']}/{metadata['name']}",
            ready=ready.get("status") == "True",
            since=ready.get("lastTransitionTime", ""),
            periods=[probe.get("periodSeconds", 10) for probe in (*readiness_probes, *startup_probes)],
            has_readiness_probe=bool(readiness_probes),
            leaving=has_ended or "deletionTimestamp" in metadata,
            static_uid=metadata.get("annotations", {}).get("kubernetes.io/config.hash", ""),
        )


class ReadyPods:
    """The Node's pods that are Ready when this is made, less the static pod with the UID `but`."""

    def __init__(self, api: Api, node: str, but: str | None = None) -> None:
        self._api = api
        self._node = quote(node, safe="")
        documents = self._list()
        statuses = _statuses(documents)
        self._before = {uid: pod for uid, pod in statuses.items() if pod.ready and pod.static_uid != but}
        self._objection = admission.objection(documents, self._read_node()) if documents else ""

    def require_all_admitted(self) -> None:
        """Raise NoRestartError if a new kubelet would end any of the Node's pods, Ready or not."""
        if self._objection:
            raise NoRestartError(self._objection)

    def await_new_kubelet(self, started: float, timeout: float) -> None:
        """Wait until the kubelet that began at the wall-clock time `started` has found them all Ready."""
        deadline = time.monotonic() + timeout
        if any(pod.periods for pod in self._before.values()):
            self._await_probes(started, deadline)
        self.require_ready(timeout, deadline - time.monotonic())

    def _await_probes(self, started: float, deadline: float) -> None:
        """Wait until the new kubelet has run every probe, or the time is up."""

        def wait(problem: Callable[[], str]) -> None:
            wait_until_clear(problem, deadline - time.monotonic(), _INTERVAL)

        wait(lambda: self._silence(started))
        resets = self._kubelet_resets_ready()
        if resets:
            wait(self._idleness)
        at_work = time.monotonic()

        def is_unprobed(old: PodStatus, pod: PodStatus) -> bool:
            has_turn_to_come = bool(pod.periods) and time.monotonic() < at_work + max(pod.periods) + _MARGIN
            has_reset_to_come = resets and pod.has_readiness_probe and pod.since == old.since
            return not pod.ready or has_turn_to_come or has_reset_to_come

        wait(lambda: self._titles(is_unprobed))

    def require_ready(self, timeout: float, seconds_left: float | None = None) -> None:
        """Wait for what is left of the timeout, and raise Error unless they are all Ready by then."""
        patience = timeout if seconds_left is None else seconds_left
        unready = wait_until_clear(lambda: self._titles(lambda _old, pod: not pod.ready), patience, _INTERVAL)
        if unready:
            raise Error(
                f"Pods that were Ready before the restart are not Ready again within {timeout:g} s: {unready}. "
                "See `kubectl describe pod`, or raise timeout (in the role, rolling_restart_timeout)."
            )

    def _silence(self, started: float) -> str:
        """Return nothing once the new kubelet has renewed the Node's Lease, with a time from this node's clock."""
        answer = self._api.get(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{self._node}")
        if answer.status in (403, 404):
            return ""
        try:
            renewed = answer.document("read the Node's Lease").get("spec", {}).get("renewTime", "")
        except Error as error:
            return str(error)
        start = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(started)) + f".{int(started % 1 * 1e6):06}Z"
        return "" if renewed >= start else "silent"

    def _kubelet_resets_ready(self) -> bool:
        """Whether a new kubelet gives each pod with a readiness probe a new time of Ready. In doubt, it does."""
        try:
            node = self._read_node()
        except Error:
            return True
        version = node.get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "")
        return tuple(map(int, re.findall(r"\d+", version))) < _KEEPS_READY

    def _idleness(self) -> str:
        """Return nothing once the new kubelet has reset one pod with a readiness probe, or there is none."""
        try:
            reset = [pod.since != old.since for old, pod in self._staying() if pod.has_readiness_probe]
        except Error as error:
            return str(error)
        return "idle" if reset and not any(reset) else ""

    def _titles(self, is_awaited: Callable[[PodStatus, PodStatus], bool]) -> str:
        """List the pods that are awaited, by their old and their present status, or say why the API does not tell."""
        try:
            return listing(sorted(pod.title for old, pod in self._staying() if is_awaited(old, pod)))
        except Error as error:
            return str(error)

    def _staying(self) -> list[tuple[PodStatus, PodStatus]]:
        """Return the old and the present status of each pod that should be Ready again."""
        pods = _statuses(self._list())
        return [(old, pods[uid]) for uid, old in self._before.items() if uid in pods and not pods[uid].leaving]

    def _list(self) -> list[Document]:
        answer = self._api.get(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self._node}")
        return answer.document("list the node's pods").get("items") or []

    def _read_node(self) -> Document:
        node: Document = self._api.get(f"{NODES}/{self._node}").document("read the Node")
        return node


def _statuses(pods: Sequence[Document]) -> dict[str, PodStatus]:
    return {pod["metadata"]["uid"]: PodStatus.of(pod) for pod in pods}


def watch(kubelet: Process, local_api: Api | None = None, but: str | None = None) -> ReadyPods | None:
    """Note the node's pods, through its own apiserver or else as kubelet does. Return None if kubelet has no API."""
    path = kubelet.flag("kubeconfig")
    if not path:
        return None
    node_name = kubelet.flag("hostname-override").lower() or host_name()
    apis = [local_api] if local_api else []
    cause = f"{path} may not list them"
    try:
        credentials = kubeconfig.load(path)
        node_name = credentials.node_name() or node_name
        server = urlsplit(credentials.server)
        apis.append(Api(Client(credentials), server.hostname or "", server.port or 443))
    except (Error, ValueError) as error:
        cause = f"{path} is not usable: {error}"
    for api in apis:
        with contextlib.suppress(ForbiddenError):
            return ReadyPods(api, node_name, but)
    raise CannotListPodsError(f"The node's pods can't be watched ({cause})")
