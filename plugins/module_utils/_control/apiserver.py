# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""This node's apiserver: its process, where it listens, how to sign in, and which names it sees."""

from __future__ import annotations

import contextlib
import glob
import os
from typing import Iterator
from urllib.parse import urlsplit

from .._base.errors import Error
from .._kubeapi import client as _api
from .._kubeapi import kubeconfig as _kubeconfig
from .._kubeapi.client import REQUEST_TIMEOUT
from .._pods.node_file import NodeFile
from .._pods.pod_file import private_copy
from .._system.processes import Process, find, flag_values
from . import kubelet as _kubelet

KUBECONFIGS = (
    "/etc/kubernetes/admin.conf",
    "/etc/kubernetes/super-admin.conf",
    "/etc/rancher/rke2/rke2.yaml",
    "/etc/rancher/k3s/k3s.yaml",
    "/var/lib/k0s/pki/admin.conf",
    "/var/lib/kubectl/kubeconfig",
    "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig",
    "/root/.kube/config",
)
# What stays on a control plane while its apiserver is down.
_SIGNS = (
    "/etc/kubernetes/manifests/kube-apiserver*",
    "/etc/kubernetes/*/apiserver.key",
    "/etc/systemd/system/*.wants/kube-apiserver.service",
    "/var/lib/rancher/*/server/tls/serving-kube-apiserver.crt",
    "/var/lib/k0s/pki/server.crt",
)
_BUILT_IN_ORDER = ["Hostname", "InternalDNS", "InternalIP", "ExternalDNS", "ExternalIP"]
_K3S_ORDER = ["InternalIP", "ExternalIP", "Hostname"]
KUBECONFIG_ADVICE = "Set kubeconfig (in the roles, etchosts_kubeconfig) to an administrator's"


class NoAccessError(Error):
    """The apiserver answers, but nothing on the node lets us verify it and sign in."""


def is_set_up() -> bool:
    return any(glob.glob(pattern) for pattern in _SIGNS)


def running() -> Apiserver | None:
    return next((Apiserver(one, one.in_pod()) for one in find("kube-apiserver", "k3s-server")), None)


class Apiserver:
    def __init__(self, process: Process, in_pod: bool) -> None:
        self.process = process
        self.in_pod = in_pod
        self.is_k3s = process.name == "k3s-server"
        self.port = int(process.flag("secure-port") or (self.is_k3s and _k3s_port()) or 6443)
        # A kubeconfig's own address may be another node's, or the load balancer's.
        bound, advertised = process.flag("bind-address"), process.flag("advertise-address")
        if bound not in ("", "0.0.0.0", "::"):
            self.address = bound
        else:
            self.address = advertised if advertised and _api.is_local(advertised) else "127.0.0.1"

    def address_types(self) -> list[str]:
        values = flag_values(self.process.argv, "kubelet-preferred-address-types")
        given = [kind.strip() for value in values for kind in value.split(",")]
        return given or (_K3S_ORDER if self.is_k3s else _BUILT_IN_ORDER)

    def is_current(self, node: NodeFile) -> bool:
        copy = private_copy(self.process, node)
        return copy is None or not node.merge(copy.content).stale

    def readiness(self, client: _api.Client, timeout: float = REQUEST_TIMEOUT) -> str:
        """Return why it is not ready, or nothing."""
        answer = client.get(self.address, self.port, "/readyz", timeout)
        return "" if answer.status == 200 else answer.message()

    def sign_in(self, kubeconfig: str | None, timeout: float = REQUEST_TIMEOUT) -> _api.Client:
        """Return the first client that the apiserver accepts. Raise Error if it does not answer."""
        refusals = []
        for path in [kubeconfig] if kubeconfig else self._kubeconfigs():
            try:
                client = _api.Client(_kubeconfig.load(path) if path else self._anonymous())
            except Error as error:
                refusals.append(f"{path or 'no credentials'}: {error}")
                continue
            answer = client.get(self.address, self.port, "/readyz", timeout)
            if not answer.status and not answer.distrusted:
                raise Error(answer.message())
            if answer.status not in (0, 401):
                return client
            refusals.append(f"{path or 'no credentials'}: {answer.message()}")
        raise NoAccessError(f"No kubeconfig gives access to the apiserver ({'; '.join(refusals)}). {KUBECONFIG_ADVICE}")

    def _kubeconfigs(self) -> Iterator[str]:
        yield from filter(os.path.exists, KUBECONFIGS)
        # These two can at least ask /readyz.
        kubelet = _kubelet.running()
        if kubelet and kubelet.flag("kubeconfig"):
            yield kubelet.flag("kubeconfig")
        yield ""

    def _anonymous(self) -> _kubeconfig.Credentials:
        try:
            with open(self.process.path(self.process.flag("client-ca-file")), "rb") as stream:
                return _kubeconfig.Credentials("", stream.read())
        except OSError:
            raise Error("the cluster's CA was not found") from None


def _k3s_port() -> int | None:
    """k3s hides its arguments, but writes its own port into its kubeconfig."""
    with contextlib.suppress(Error, ValueError):
        return urlsplit(_kubeconfig.load("/etc/rancher/k3s/k3s.yaml").server).port
    return None
