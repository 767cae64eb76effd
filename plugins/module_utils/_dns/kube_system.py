# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The API calls for CoreDNS: the pods, ConfigMaps and workloads of the namespace kube-system."""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Callable, Mapping, NamedTuple, Sequence
from urllib.parse import quote

from .._base.errors import Error
from .._kubeapi.client import Api
from .._kubeapi.conflicts import WriteConflictError, retry_on_conflict
from .corefile import refusal

# Values of the label k8s-app.
COREDNS_APPS = ("kube-dns", "coredns")
CACHE_APPS = ("node-local-dns", "nodelocaldns")
COREFILE_KEY = "Corefile"
MOST_BYTES = 1 << 20
# A pod has it from our change of the Corefile until it serves that change.
PENDING_ANNOTATION = "kubehosts.cluster/corefile"
_NAMESPACE = "/api/v1/namespaces/kube-system"
_WORKLOADS = "/apis/apps/v1/namespaces/kube-system"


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
        """Refuse data that would make it too large for the API."""
        in_base64 = (self.document or {}).get("binaryData") or {}
        binary_size = sum(map(len, in_base64.values())) * 3 // 4
        size = binary_size + sum(len(value.encode()) for value in data.values())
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

    @classmethod
    def of(cls, document: Mapping[str, Any]) -> Pod:
        metadata = document["metadata"]
        spec = document["spec"]
        status = document["status"]
        conditions = {condition["type"]: condition["status"] for condition in status.get("conditions", ())}
        return cls(
            name=metadata["name"],
            address=status.get("podIP", ""),
            ready=conditions.get("Ready") == "True",
            config_maps=[volume["configMap"]["name"] for volume in spec.get("volumes", ()) if "configMap" in volume],
            arguments=[word for container in spec["containers"] for word in container.get("args", ())],
            labels=metadata.get("labels", {}),
            annotations=metadata.get("annotations", {}),
            has_readiness_probe=any("readinessProbe" in container for container in spec["containers"]),
        )

    @property
    def path(self) -> str:
        return f"{_NAMESPACE}/pods/{self.name}"


class KubeSystem:
    """`on_pod_network` is whether this node can reach a pod's address."""

    def __init__(self, api: Api, on_pod_network: bool = True) -> None:
        self.api = api
        self.on_pod_network = on_pod_network

    def pods(self, *apps: str) -> list[Pod]:
        return self.pods_matching(f"k8s-app in ({','.join(apps)})")

    def pods_matching(self, selector: str) -> list[Pod]:
        """Return the pods with these labels, less those that have ended or are ending."""
        path = f"{_NAMESPACE}/pods?labelSelector={quote(selector)}"
        items = self.api.get(path).document("list CoreDNS's pods")["items"]
        return [Pod.of(item) for item in items if not _is_ending(item)]

    def corefile_of(self, pods: Sequence[Pod]) -> str:
        """Return the name of the ConfigMap from which CoreDNS's pods have their Corefile."""
        for name in pods[0].config_maps if pods else ():
            if COREFILE_KEY in self.config_map(name).data:
                return name
        return "coredns"

    def config_map(self, name: str) -> ConfigMap:
        answer = self.api.get(f"{_NAMESPACE}/configmaps/{name}")
        if answer.status == 404:
            return ConfigMap(name)
        return ConfigMap(name, answer.document(f"read the ConfigMap {name}"))

    def write(self, read: ConfigMap, data: Mapping[str, str]) -> None:
        """Give a ConfigMap this data, or with none delete it. Raise WriteConflictError if it is no longer as read."""
        if data == read.data:
            return
        path = f"{_NAMESPACE}/configmaps/{read.name}"
        if read.document is None:
            new = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": read.name}, "data": data}
            answer = self.api.send("POST", f"{_NAMESPACE}/configmaps?fieldManager=kubehosts", new)
        elif data:
            answer = self.api.send("PUT", f"{path}?fieldManager=kubehosts", {**read.document, "data": data})
        else:
            version = read.document["metadata"]["resourceVersion"]
            answer = self.api.send("DELETE", path, {"preconditions": {"resourceVersion": version}})
        if answer.status not in (200, 201):
            kind = WriteConflictError if answer.status in (404, 409) else Error
            raise kind(f"Could not write the ConfigMap {read.name}: {answer.message()}.")

    def edit(self, resource: str, name: str, change: Callable[[dict[str, Any]], None]) -> None:
        """Change an object, if it exists. If somebody else writes first, make the change again on their version."""
        title = f"{resource}/{name}"
        path = f"{_WORKLOADS if resource in ('deployments', 'daemonsets') else _NAMESPACE}/{title}"

        def read_and_write() -> None:
            read = self.api.get(path)
            if read.status == 404:
                return
            original = read.document(f"read {title}")
            document = copy.deepcopy(original)
            change(document)
            if document == original:
                return
            written = self.api.send("PUT", f"{path}?fieldManager=kubehosts", document)
            if written.status not in (200, 404):
                kind = WriteConflictError if written.status == 409 else Error
                raise kind(f"Could not write {title}: {written.message()}.")

        retry_on_conflict(read_and_write, title)

    def set_on_pod(self, pod: Pod, field: str, values: Mapping[str, str | None]) -> None:
        """Set some of a pod's labels or annotations. None removes one."""

        def change(document: dict[str, Any]) -> None:
            merged = {**document["metadata"].get(field, {}), **values}
            document["metadata"][field] = {key: value for key, value in merged.items() if value is not None}

        self.edit("pods", pod.name, change)

    def mark_pending(self, pods: Sequence[Pod], value: str | None) -> None:
        """Set or remove our annotation. That makes kubelet update a pod's files at once, and not in a minute."""
        for pod in pods:
            # Without the annotation the change only arrives later.
            with contextlib.suppress(Error):
                self.set_on_pod(pod, "annotations", {PENDING_ANNOTATION: value})

    def delete_pod(self, pod: Pod) -> None:
        answer = self.api.send("DELETE", pod.path, {})
        if answer.status not in (200, 202, 404):
            raise Error(f"Could not delete the pod {pod.name}: {answer.message()}.")


def _is_ending(pod: Mapping[str, Any]) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed") or "deletionTimestamp" in pod["metadata"]
