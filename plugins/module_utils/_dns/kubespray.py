# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What Kubespray renders from its variable dns_etchosts, so that its next run finds nothing to change.

That is the key `hosts` of two ConfigMaps, a stanza in their server blocks, and in the workloads that mount them an
item of the volume and, in later releases, a checksum. kubectl keeps a copy of each manifest in an annotation.
"""

from __future__ import annotations

import functools
import hashlib
import json
import re
from typing import Any, Callable, Iterator, Mapping, NamedTuple

from .corefile import parse, refusal
from .kube_system import COREFILE_KEY, ConfigMap, KubeSystem

HOSTS_KEY = "hosts"
LABEL = "addonmanager.kubernetes.io/mode"
LABEL_VALUE = "EnsureExists"
# Each ConfigMap, with the workloads that mount it.
WORKLOADS = {
    "coredns": ("deployments", ("coredns", "coredns-secondary")),
    "nodelocaldns": ("daemonsets", ("nodelocaldns", "nodelocaldns-second")),
}
_COREFILE_KEYS = (COREFILE_KEY, "Corefile-second")
_HOSTS_FILE = "/etc/coredns/hosts"
_STANZA = f"    hosts {_HOSTS_FILE} {{\n      fallthrough\n    }}\n"
_CACHE_BLOCKS_WITHOUT_STANZA = (["in-addr.arpa:53"], ["ip6.arpa:53"])
_CHECKSUM = "checksum/config"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Rendering(NamedTuple):
    """One of Kubespray's ConfigMaps, and the data that it should have."""

    config: ConfigMap
    data: Mapping[str, str]


def has_label(config: ConfigMap) -> bool:
    return bool(config.metadata.get("labels", {}).get(LABEL) == LABEL_VALUE)


def rendered_data(name: str, data: Mapping[str, str], rows: str) -> dict[str, str]:
    """Return a ConfigMap's data as Kubespray renders it when dns_etchosts has these rows."""
    rendered = {**data, HOSTS_KEY: f"{rows}\n"}
    if HOSTS_KEY not in data:
        for key in data.keys() & _COREFILE_KEYS:
            rendered[key] = _with_stanzas(name, data[key])
    return rendered


def checksum(name: str, data: Mapping[str, str]) -> str:
    """Return Kubespray's checksum of a ConfigMap. It hashes the text of the manifest, so the layout counts."""
    head = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: kube-system\n  labels:\n"
    if name == "coredns":
        text = f"---\n{head}      {LABEL}: {LABEL_VALUE}\ndata:\n"
    else:
        text = f"{head}    {LABEL}: {LABEL_VALUE}\n\ndata:\n"
    for key in (*_COREFILE_KEYS, HOSTS_KEY):
        if key in data:
            text += f"  {key}: |\n" + re.sub(r"(?m)^(?=.)", "    ", data[key])
    return hashlib.sha1(text.encode()).hexdigest()


def renderings(kube_system: KubeSystem, rows: str) -> Iterator[Rendering]:
    """Yield each of Kubespray's ConfigMaps with the data that it should have."""
    for config in map(kube_system.config_map, WORKLOADS):
        if has_label(config):
            data = rendered_data(config.name, config.data, rows)
            config.require_room(data)
            yield Rendering(config, data)


def write(kube_system: KubeSystem, config: ConfigMap, rows: str) -> None:
    """Put the rows into a ConfigMap, and have its workloads mount them.

    The ConfigMap comes first, since a pod does not start while its volume names a key that is missing.
    """

    def set_rows(document: dict[str, Any]) -> None:
        document["data"] = rendered_data(config.name, document["data"], rows)

    data = rendered_data(config.name, config.data, rows)
    if data != config.data:
        kube_system.edit("configmaps", config.name, functools.partial(_also_in_last_applied, set_rows))

    def mount_rows(document: dict[str, Any]) -> None:
        template = document["spec"]["template"]
        lacking = _item_lists_without_rows(template["spec"], config.name)
        for items in lacking:
            items.append({"key": HOSTS_KEY, "path": HOSTS_KEY})
        annotations = template["metadata"].get("annotations", {})
        if _CHECKSUM in annotations and (lacking or data != config.data):
            annotations[_CHECKSUM] = checksum(config.name, data)

    resource, names = WORKLOADS[config.name]
    for name in names:
        kube_system.edit(resource, name, functools.partial(_also_in_last_applied, mount_rows))


def _item_lists_without_rows(pod_spec: Mapping[str, Any], config_map: str) -> list[list[dict[str, str]]]:
    """Return the `items` of each volume that mounts only some keys of the ConfigMap, and not that of the rows."""
    sources = [volume.get("configMap", {}) for volume in pod_spec.get("volumes", ())]
    item_lists = [source["items"] for source in sources if source.get("name") == config_map and "items" in source]
    return [items for items in item_lists if all(item["key"] != HOSTS_KEY for item in items)]


def _also_in_last_applied(change: Callable[[dict[str, Any]], None], document: dict[str, Any]) -> None:
    """Make the change in an object, and in kubectl's copy of its manifest."""
    change(document)
    annotations = document["metadata"].get("annotations", {})
    if _LAST_APPLIED not in annotations:
        return
    applied = json.loads(annotations[_LAST_APPLIED])
    change(applied)
    if applied != json.loads(annotations[_LAST_APPLIED]):
        # As Go writes JSON.
        text = json.dumps(applied, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        annotations[_LAST_APPLIED] = re.sub(r"[<>&]", lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def _with_stanzas(name: str, text: str) -> str:
    """Return a Corefile of this ConfigMap with a hosts stanza in each server block that Kubespray gives one."""
    for server in reversed(parse(text)):
        if server.block is None or (name != "coredns" and server.words in _CACHE_BLOCKS_WITHOUT_STANZA):
            continue
        if server.named("hosts") or server.named("import"):
            problem = f"the server block on line {server.line} of {name} has a hosts stanza or an import already"
            remedy = "move those entries into dns_etchosts, and run Kubespray's cluster.yml with --tags coredns"
            raise refusal(f"{problem}, and CoreDNS won't start with a second stanza", remedy)
        text = text[: server.closing] + _STANZA + text[server.closing :]
    return text
