# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""CoreDNS's pods and ConfigMap, and the ConfigMap in which we record our entries."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence
from urllib.parse import quote

from .._base.errors import Error
from .._hosts.syntax import Entry, entries
from .._kubeapi.client import REQUEST_TIMEOUT, Answer, Api
from .corefile import refusal
from .stanza import entry_line

RECORD, FORMAT_VERSION = "kubehosts-coredns", "1"
MOST_BYTES = 1 << 20
_NAMESPACE = "/api/v1/namespaces/kube-system"
_NUDGE = "kubehosts.cluster/corefile"


class RaceError(Error):
    """Somebody else has changed the object since it was read."""


class ConfigMap(NamedTuple):
    name: str
    # As the API gave it, so that a write keeps what we don't know. None if there is no such ConfigMap.
    document: Mapping[str, Any] | None = None

    @property
    def data(self) -> Mapping[str, str]:
        return (self.document or {}).get("data") or {}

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


def record_data(found: Sequence[Entry]) -> dict[str, str]:
    lines = "".join(f"{entry_line(entry)}\n" for entry in dict.fromkeys(found))
    return {"format_version": FORMAT_VERSION, "entries": lines} if lines else {}


def recorded(record: ConfigMap) -> list[Entry]:
    if record.document and record.data.get("format_version") != FORMAT_VERSION:
        problem = f"the ConfigMap {RECORD} has the format {record.data.get('format_version')!a}, not {FORMAT_VERSION}"
        raise refusal(problem, "use the release of this collection that wrote it, or a later one")
    return list(entries(record.data.get("entries", "").encode()))


class Objects:
    """Those of the namespace kube-system."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def pods(self, *apps: str) -> list[Pod]:
        """Return those with one of these labels k8s-app, but for those that have ended or are ending."""
        selector = quote(f"k8s-app in ({','.join(apps)})")
        items = self._api.get(f"{_NAMESPACE}/pods?labelSelector={selector}").document("list CoreDNS's pods")["items"]
        alive = (item for item in items if item["status"].get("phase") not in ("Succeeded", "Failed"))
        return [_pod(item) for item in alive if "deletionTimestamp" not in item["metadata"]]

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
            answer = self._send("POST", f"{_NAMESPACE}/configmaps?fieldManager=kubehosts", new)
        elif data:
            answer = self._send("PUT", f"{path}?fieldManager=kubehosts", {**read.document, "data": data})
        else:
            version = read.document["metadata"]["resourceVersion"]
            answer = self._send("DELETE", path, {"preconditions": {"resourceVersion": version}})
        if answer.status not in (200, 201):
            kind = RaceError if answer.status in (404, 409) else Error
            raise kind(f"Could not write the ConfigMap {read.name}: {answer.message()}.")

    def nudge(self, pod: Pod, value: str | None) -> None:
        """Set or remove an annotation, upon which kubelet updates the pod's files. Else that takes about a minute."""
        answer = self._api.get(f"{_NAMESPACE}/pods/{pod.name}")
        if answer.status == 200:
            document = answer.document("read a pod")
            annotations = {**document["metadata"].get("annotations", {}), _NUDGE: value}
            document["metadata"]["annotations"] = {key: text for key, text in annotations.items() if text is not None}
            self._send("PUT", f"{_NAMESPACE}/pods/{pod.name}", document)

    def _send(self, method: str, path: str, body: object) -> Answer:
        return self._api.client.send(method, self._api.address, self._api.port, path, REQUEST_TIMEOUT, body)


def _pod(item: Mapping[str, Any]) -> Pod:
    spec, status = item["spec"], item["status"]
    return Pod(
        item["metadata"]["name"],
        status.get("podIP", ""),
        any(one["type"] == "Ready" and one["status"] == "True" for one in status.get("conditions", ())),
        [volume["configMap"]["name"] for volume in spec.get("volumes", ()) if "configMap" in volume],
        [word for container in spec["containers"] for word in container.get("args", ())],
    )
