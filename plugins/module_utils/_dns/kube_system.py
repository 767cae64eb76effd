# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The API calls for CoreDNS: the pods, ConfigMaps and workloads of the namespace kube-system."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Mapping, NamedTuple, Sequence
from urllib.parse import quote

from .._base.errors import Error
from .._kubeapi.client import Api
from .corefile import refusal

# Values of the label k8s-app.
COREDNS_APPS = ("kube-dns", "coredns")
CACHE_APPS = ("node-local-dns", "nodelocaldns")
COREFILE_KEY = "Corefile"
MOST_BYTES = 1 << 20
WRITE_TRIES = 5
# A pod has it from our change of the Corefile until it serves that change.
PENDING_ANNOTATION = "kubehosts.cluster/corefile"
_NAMESPACE = "/api/v1/namespaces/kube-system"


class WriteConflictError(Error):
    """Somebody else has changed the object since it was read."""


class ConfigMap(NamedTuple):
    name: str
    # As the API gave it, so that a write keeps what we don't know. None if there is no such ConfigMap.
    document: Mapping[str, Any] | None = None

    @property
    def data(self) -> Mapping[str, str]:
        return (self.document or {}).get("data") or {}

    @property
    def metadata(self) -> Mapping[str, Any]:
        return (self.document or {}).get("metadata") or {}

    def require_room(self, data: Mapping[str, str]) -> None:
        binary = "".join(((self.document or {}).get("binaryData") or {}).values())
        size = sum(len(value.encode()) for value in data.values()) + len(binary) * 3 // 4
        if size > MOST_BYTES:
            problem = f"the ConfigMap {self.name} would have {size} bytes, and the limit is {MOST_BYTES}"
            raise refusal(problem, "list fewer hosts with etchosts_hosts, or use a DNS server of your own")


class Pod(NamedTuple):
    name: str
    address: str
    ready: bool
    config_maps: Sequence[str]
    arguments: Sequence[str]
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    has_readiness_probe: bool


class KubeSystem:
    def __init__(self, api: Api) -> None:
        self._api = api

    def pods(self, *apps: str) -> list[Pod]:
        return self.pods_matching(f"k8s-app in ({','.join(apps)})")

    def pods_matching(self, selector: str) -> list[Pod]:
        """Leave out those that have ended or are ending."""
        path = f"{_NAMESPACE}/pods?labelSelector={quote(selector)}"
        items = self._api.get(path).document("list CoreDNS's pods")["items"]
        alive = (item for item in items if item["status"].get("phase") not in ("Succeeded", "Failed"))
        return [_pod(item) for item in alive if "deletionTimestamp" not in item["metadata"]]

    def corefile_of(self, pods: Sequence[Pod]) -> str:
        """Return the name of the ConfigMap from which CoreDNS's pods have their Corefile."""
        mounted = (name for pod in pods[:1] for name in pod.config_maps)
        return next((name for name in mounted if COREFILE_KEY in self.config_map(name).data), "coredns")

    def config_map(self, name: str) -> ConfigMap:
        answer = self._api.get(f"{_NAMESPACE}/configmaps/{name}")
        return ConfigMap(name, None if answer.status == 404 else answer.document(f"read the ConfigMap {name}"))

    def write(self, read: ConfigMap, data: Mapping[str, str]) -> None:
        """Give it this data, unless it has changed since it was read. With none, delete it."""
        if data == read.data:
            return
        path = f"{_NAMESPACE}/configmaps/{read.name}"
        if read.document is None:
            new = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": read.name}, "data": data}
            answer = self._api.send("POST", f"{_NAMESPACE}/configmaps?fieldManager=kubehosts", new)
        elif data:
            answer = self._api.send("PUT", f"{path}?fieldManager=kubehosts", {**read.document, "data": data})
        else:
            version = read.document["metadata"]["resourceVersion"]
            answer = self._api.send("DELETE", path, {"preconditions": {"resourceVersion": version}})
        if answer.status not in (200, 201):
            kind = WriteConflictError if answer.status in (404, 409) else Error
            raise kind(f"Could not write the ConfigMap {read.name}: {answer.message()}.")

    def edit(self, resource: str, name: str, change: Callable[[dict[str, Any]], None]) -> None:
        """Change an object, if it exists. If somebody else writes first, make the change again on their version."""
        group = "/apis/apps/v1/namespaces/kube-system" if resource in ("deployments", "daemonsets") else _NAMESPACE
        path = f"{group}/{resource}/{name}"
        for _ in range(WRITE_TRIES):
            answer = self._api.get(path)
            if answer.status == 404:
                return
            document = answer.document(f"read {resource}/{name}")
            change(document)
            if document == answer.document(f"read {resource}/{name}"):
                return
            answer = self._api.send("PUT", f"{path}?fieldManager=kubehosts", document)
            if answer.status != 409:
                break
        if answer.status not in (200, 404):
            raise Error(f"Could not write {resource}/{name}: {answer.message()}.")

    def set_on_pod(self, pod: Pod, field: str, values: Mapping[str, str | None]) -> None:
        """Set some of a pod's labels or annotations. None removes one."""

        def change(document: dict[str, Any]) -> None:
            merged = {**document["metadata"].get(field, {}), **values}
            document["metadata"][field] = {key: value for key, value in merged.items() if value is not None}

        self.edit("pods", pod.name, change)

    def mark_pending(self, pods: Sequence[Pod], value: str | None) -> None:
        """A changed annotation makes kubelet update a pod's files at once. Otherwise that takes about a minute."""
        for pod in pods:
            # Without the annotation the change only arrives later.
            with contextlib.suppress(Error):
                self.set_on_pod(pod, "annotations", {PENDING_ANNOTATION: value})

    def delete_pod(self, pod: Pod) -> None:
        answer = self._api.send("DELETE", f"{_NAMESPACE}/pods/{pod.name}", {})
        if answer.status not in (200, 202, 404):
            raise Error(f"Could not delete the pod {pod.name}: {answer.message()}.")


def _pod(item: Mapping[str, Any]) -> Pod:
    spec, status = item["spec"], item["status"]
    return Pod(
        item["metadata"]["name"],
        status.get("podIP", ""),
        any(one["type"] == "Ready" and one["status"] == "True" for one in status.get("conditions", ())),
        [volume["configMap"]["name"] for volume in spec.get("volumes", ()) if "configMap" in volume],
        [word for container in spec["containers"] for word in container.get("args", ())],
        item["metadata"].get("labels", {}),
        item["metadata"].get("annotations", {}),
        any("readinessProbe" in container for container in spec["containers"]),
    )
