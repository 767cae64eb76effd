# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How clients reach the API, and how etcd's members reach one another: by which names, and through which node."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from typing import Iterator
from urllib.parse import urlsplit

from .._base.errors import Error, listing
from .._hosts.syntax import is_address, is_loopback
from .._kubeapi.client import is_local
from .._system.proc import read_proc
from .._system.processes import Process, find
from .apiserver import Access, Apiserver

# Where kubeadm records the endpoint: for nodes that join, and for itself.
_RECORDS = (
    ("kube-public/configmaps/cluster-info", "kubeconfig", r"server"),
    ("kube-system/configmaps/kubeadm-config", "ClusterConfiguration", r"controlPlaneEndpoint"),
)


def api_endpoints(access: Access) -> list[tuple[str, int | None]]:
    """Return each host and port by which the cluster or its administrator knows the API."""
    found = [access.server]
    for path, key, field in _RECORDS:
        with contextlib.suppress(Error):  # Only kubeadm has these, and not all credentials may read them.
            text = access.api.get(f"/api/v1/namespaces/{path}").document("read it").get("data", {}).get(key, "")
            found += re.findall(rf"""(?m)^\s*{field}:\s*["']?([^\s"']+)""", text)
    return list(dict.fromkeys(endpoint for url in found for endpoint in _host_and_port(url)))


def served_endpoint(apiserver: Apiserver, access: Access) -> str:
    """Say why a stop of this apiserver would take the cluster's endpoint with it. Return nothing if it would not."""
    for process in find("kube-vip"):
        settings = _environment(process)
        for address in _own_addresses(settings.get("address") or settings.get("vip_address") or ""):
            return f"kube-vip holds the cluster's endpoint {address} here, and keeps it only through this apiserver"
    for host, port in api_endpoints(access):
        # With another port, a load balancer on this node answers, and goes on to the other apiservers.
        if port in (None, apiserver.port) and _own_addresses(host):
            return f"The cluster's endpoint {host} is an address of this node, and this apiserver serves it"
    return ""


def uses_of_names(apiserver: Apiserver, access: Access) -> list[str]:
    """Say what on this control plane, apart from the way to the kubelets, needs a name to resolve."""
    etcd = [process for process in apiserver.node.processes if process.name == "etcd"]
    peers = (
        process.flag(flag) or _environment(process).get(f"ETCD_{flag.upper().replace('-', '_')}", "")
        for process in etcd
        for flag in ("initial-cluster", "initial-advertise-peer-urls")
    )
    uses = {
        "etcd's members reach one another by name": _hosts_in(",".join(peers)),
        "the apiservers reach etcd by name": _hosts_in(apiserver.process.flag("etcd-servers")),
        "the API's endpoint is a name": [host for host, _port in api_endpoints(access)],
    }
    names = {use: sorted({one for one in hosts if not is_address(one)} - {"localhost"}) for use, hosts in uses.items()}
    return [f"{use} ({listing(own, limit=3)})" for use, own in names.items() if own]


def _hosts_in(urls: str) -> list[str]:
    return [host for url in urls.split(",") for host, _port in _host_and_port(url.rpartition("=")[2])]


def _host_and_port(url: str) -> Iterator[tuple[str, int | None]]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url if "//" in url else f"//{url}")
        if parts.hostname and re.fullmatch(r"[\w.:-]+", parts.hostname):
            yield parts.hostname, parts.port or (443 if parts.scheme else None)


def _own_addresses(host: str) -> list[str]:
    """On a loopback address each node has an endpoint of its own, which no other client uses."""
    with contextlib.suppress(OSError, ValueError):
        found = {str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)} if host else ()
        return [address for address in found if not is_loopback(address) and is_local(address)]
    return []


def _environment(process: Process) -> dict[str, str]:
    settings = os.fsdecode(read_proc(process.pid, "environ")).split("\0")
    return {name: value for name, _sign, value in (setting.partition("=") for setting in settings)}
