# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find out what a new connection to a kubelet's port would meet. An apiserver's old connection can hide that."""

from __future__ import annotations

import contextlib
import hashlib
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import AbstractSet, Iterable, Mapping, Sequence, Tuple

from .._hosts.syntax import is_address, is_loopback
from .._kubeapi.cluster_node import ClusterNode
from .records import KubeletCheck

Endpoint = Tuple[str, int]

_SECONDS = 5
_THREADS = 64


def without_old_connections(
    checks: Sequence[KubeletCheck], nodes: Sequence[ClusterNode], seen: Mapping[str, AbstractSet[str]]
) -> list[KubeletCheck]:
    """Return the checks, less any success that a new connection would not have. `seen` is the apiserver's file."""
    by_name = {node.name: node for node in nodes}

    def judged(check: KubeletCheck) -> KubeletCheck:
        if check.status != "ok" or is_address(check.target):
            return check
        return _judged(check, by_name[check.name], seen.get(check.target.lower()) or _from_dns(check.target))

    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(judged, checks))


def _judged(check: KubeletCheck, node: ClusterNode, addresses: AbstractSet[str] | None) -> KubeletCheck:
    hidden = "An old connection still works."
    if addresses is None:
        return check._replace(status="unresolved", error=f"{check.target} does not resolve. {hidden}")
    if not addresses or any(address in node.ips or is_loopback(address) for address in addresses):
        return check
    own = {_certificate_at((address, node.kubelet_port)) for address in node.of_type("InternalIP")} - {""}
    # Where the apiserver reaches kubelets through a tunnel, this node may reach none itself.
    if not own or any(_certificate_at((address, node.kubelet_port)) in own for address in addresses):
        return check
    error = f"{check.target} leads to {', '.join(sorted(addresses))}, where its kubelet is not. {hidden}"
    return check._replace(status="down", error=error)


def _from_dns(name: str) -> set[str] | None:
    """Return None if the name does not exist, and no addresses if there is no telling."""
    try:
        return {str(info[4][0]) for info in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)}
    except socket.gaierror as error:
        return None if error.errno == socket.EAI_NONAME else set()
    except ValueError:
        return set()


def certificates_at(endpoints: Iterable[Endpoint]) -> dict[Endpoint, str]:
    """Return the digest of the certificate that answers at each address and port, or nothing where none does."""
    unique = list(dict.fromkeys(endpoints))
    with ThreadPoolExecutor(_THREADS) as pool:
        return dict(zip(unique, pool.map(_certificate_at, unique)))


def _certificate_at(endpoint: Endpoint) -> str:
    # Nothing is sent, and certificates are only compared with one another. Most kubelets sign their own.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    with contextlib.suppress(OSError, ValueError):
        plain = socket.create_connection(endpoint, _SECONDS)
        with plain, context.wrap_socket(plain) as connection:
            return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()
    return ""
