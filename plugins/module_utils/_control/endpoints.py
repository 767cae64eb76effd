# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How clients reach the API, and how etcd's members reach one another: by which names, and through which node."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from typing import Iterator, NamedTuple
from urllib.parse import urlsplit

from .._base.errors import Error, listing
from .._hosts.syntax import is_address, is_loopback
from .._kubeapi.client import is_local
from .._system.proc import read_proc
from .._system.processes import Process, find
from .apiserver import Access, Apiserver


class Endpoint(NamedTuple):
    host: str
    port: int | None


class _Record(NamedTuple):
    """A field of a YAML text under one key of a ConfigMap."""

    path: str
    key: str
    field: str


# Where kubeadm records the endpoint: for nodes that join, and for itself.
_RECORDS = (
    _Record("kube-public/configmaps/cluster-info", "kubeconfig", "server"),
    _Record("kube-system/configmaps/kubeadm-config", "ClusterConfiguration", "controlPlaneEndpoint"),
)


def api_endpoints(access: Access) -> list[Endpoint]:
    """Return each host and port by which the cluster or its administrator knows the API."""
    urls = [access.server]
    for record in _RECORDS:
        with contextlib.suppress(Error):  # Only kubeadm has these, and not all credentials may read them.
            config_map = access.api.get(f"/api/v1/namespaces/{record.path}").document("read it")
            text = config_map.get("data", {}).get(record.key, "")
            urls += re.findall(rf"""(?m)^\s*{record.field}:\s*["']?([^\s"']+)""", text)
    return list(dict.fromkeys(filter(None, map(_endpoint, urls))))


def served_endpoint(apiserver: Apiserver, access: Access) -> str:
    """Say why a stop of this apiserver would take the cluster's endpoint with it. Return nothing if it would not."""
    for host in _kube_vip_hosts():
        for address in _own_addresses(host):
            return f"kube-vip holds the cluster's endpoint {address} here, and keeps it only through this apiserver"
    for endpoint in api_endpoints(access):
        # With another port, a load balancer on this node answers, and goes on to the other apiservers.
        if endpoint.port in (None, apiserver.port) and _own_addresses(endpoint.host):
            return f"The cluster's endpoint {endpoint.host} is an address of this node, and this apiserver serves it"
    return ""


def _kube_vip_hosts() -> Iterator[str]:
    """Yield the addresses and names that kube-vip on this node is set to hold. With two IP families it has a list."""
    for process in find("kube-vip"):
        variables = _environment(process)
        address = variables.get("address") or process.flag("address")
        older_setting = variables.get("vip_address") or process.flag("vip")
        yield from (address or older_setting).replace(",", " ").split()


def uses_of_names(apiserver: Apiserver, access: Access) -> list[str]:
    """Say what on this control plane, apart from the way to the kubelets, needs a name to resolve."""
    hosts_by_use = {
        "etcd's members reach one another by name": list(_etcd_peer_hosts(apiserver)),
        "the apiservers reach etcd by name": _hosts_in(apiserver.process.flag("etcd-servers")),
        "the API's endpoint is a name": [endpoint.host for endpoint in api_endpoints(access)],
    }
    uses = []
    for use, hosts in hosts_by_use.items():
        names = {host for host in hosts if not is_address(host) and host != "localhost"}
        if names:
            uses.append(f"{use} ({listing(sorted(names), limit=3)})")
    return uses


def _etcd_peer_hosts(apiserver: Apiserver) -> Iterator[str]:
    for process in apiserver.node.processes:
        if process.name != "etcd":
            continue
        for flag in ("initial-cluster", "initial-advertise-peer-urls"):
            variable = "ETCD_" + flag.upper().replace("-", "_")
            yield from _hosts_in(process.flag(flag) or _environment(process).get(variable, ""))


def _hosts_in(urls: str) -> list[str]:
    """Return the hosts in a list of URLs, each of which may come after `name=`."""
    endpoints = [_endpoint(url.rpartition("=")[2]) for url in urls.split(",")]
    return [endpoint.host for endpoint in endpoints if endpoint]


def _endpoint(url: str) -> Endpoint | None:
    """Read a URL, or a host with or without a port."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url if "//" in url else f"//{url}")
        if parts.hostname and re.fullmatch(r"[\w.:-]+", parts.hostname):
            default_port = 443 if parts.scheme else None
            return Endpoint(parts.hostname, parts.port or default_port)
    return None


def _own_addresses(host: str) -> list[str]:
    """Return the host's addresses that are this node's. A loopback address serves no other node, and is left out."""
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return []
    addresses = {str(socket_address[0]) for *_rest, socket_address in answers}
    return [address for address in sorted(addresses) if not is_loopback(address) and is_local(address)]


def _environment(process: Process) -> dict[str, str]:
    variables = {}
    for assignment in os.fsdecode(read_proc(process.pid, "environ")).split("\0"):
        name, _sign, value = assignment.partition("=")
        variables[name] = value
    return variables
