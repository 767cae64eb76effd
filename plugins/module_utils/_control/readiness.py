# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Wait for a node's pods after its kubelet has restarted, since a new kubelet takes every probe for failed.

It does so not at once, but when it first runs that probe: at a random moment in the probe's first period. Until then
the API shows what the old kubelet reported, so a pod that is Ready may have its turn still to come.
"""

from __future__ import annotations

import contextlib
import time
from typing import Any, Mapping, NamedTuple, Sequence
from urllib.parse import quote, urlsplit

from .._base.errors import Error, listing
from .._kubeapi import kubeconfig
from .._kubeapi.client import Api, Client, ForbiddenError
from .._system.identity import host_name
from .._system.processes import Process, wait_until_clear

# From a new kubelet's first word to the API until its probes are scheduled, and their results have got there.
_MARGIN = 3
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
    # It has ended by itself, or is being deleted.
    leaving: bool = False
    # The UID on the node, if it is a static pod.
    static_uid: str = ""

    @classmethod
    def of(cls, pod: Mapping[str, Any]) -> PodStatus:
        metadata, spec, status = pod["metadata"], pod.get("spec") or {}, pod.get("status") or {}
        ready: Mapping[str, str] = next((one for one in status.get("conditions") or [] if one["type"] == "Ready"), {})
        containers = [*spec.get("containers", ()), *spec.get("initContainers", ())]
        probes = [one[kind] for one in containers for kind in ("readinessProbe", "startupProbe") if kind in one]
        # A pod that the new kubelet refuses is Failed too, but with a reason.
        ended = status.get("phase") in ("Succeeded", "Failed") and not status.get("reason")
        return cls(
            f"{metadata['namespace']}/{metadata['name']}",
            ready.get("status") == "True",
            ready.get("lastTransitionTime", ""),
            [probe.get("periodSeconds", 10) for probe in probes],
            leaving=ended or "deletionTimestamp" in metadata,
            static_uid=metadata.get("annotations", {}).get("kubernetes.io/config.hash", ""),
        )


class ReadyPods:
    """The Node's pods that are Ready when this is made, less the static pod `but`."""

    def __init__(self, api: Api, node: str, but: str | None = None) -> None:
        self._api, self._node = api, quote(node, safe="")
        self._before = {uid: pod for uid, pod in self._pods().items() if pod.ready and pod.static_uid != but}

    def await_new_kubelet(self, started: float, timeout: float) -> None:
        """Wait until the kubelet that began at the wall-clock time `started` has found them all Ready."""
        deadline = time.monotonic() + timeout
        if any(pod.periods for pod in self._before.values()):
            wait_until_clear(lambda: self._silence(started), timeout, _INTERVAL)
            contact = time.monotonic()
            wait_until_clear(lambda: self._unready(time.monotonic() - contact), deadline - contact, _INTERVAL)
        self.require_ready(timeout, deadline - time.monotonic())

    def require_ready(self, timeout: float, left: float | None = None) -> None:
        unready = wait_until_clear(self._unready, timeout if left is None else left, _INTERVAL)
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

    def _unready(self, elapsed: float = float("inf")) -> str:
        try:
            pods = self._pods()
        except Error as error:
            return str(error)
        waiting = []
        for uid, old in self._before.items():
            pod = pods.get(uid)
            if pod and not pod.leaving:
                had_its_turn = len(pod.periods) == 1 and pod.since != old.since
                probed = not pod.periods or had_its_turn or elapsed >= max(pod.periods) + _MARGIN
                waiting += [] if pod.ready and probed else [pod.title]
        return listing(sorted(waiting))

    def _pods(self) -> dict[str, PodStatus]:
        answer = self._api.get(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self._node}")
        items = answer.document("list the node's pods").get("items") or []
        return {pod["metadata"]["uid"]: PodStatus.of(pod) for pod in items}


def watch(kubelet: Process, own: Api | None = None, but: str | None = None) -> ReadyPods | None:
    """Look through this node's own apiserver, or else as kubelet does. Return None if kubelet has no API."""
    path = kubelet.flag("kubeconfig")
    if not path:
        return None
    name = kubelet.flag("hostname-override").lower() or host_name()
    apis, cause = [own] if own else [], ""
    try:
        credentials = kubeconfig.load(path)
        name = credentials.node_name() or name
        server = urlsplit(credentials.server)
        apis.append(Api(Client(credentials), server.hostname or "", server.port or 443))
    except (Error, ValueError) as error:
        cause = f"{path} is not usable: {error}"
    for api in apis:
        with contextlib.suppress(ForbiddenError):
            return ReadyPods(api, name, but)
    raise CannotListPodsError(f"The node's pods can't be watched ({cause or f'{path} may not list them'})")
