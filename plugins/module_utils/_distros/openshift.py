# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""OpenShift 4: an operator owns the apiserver's pod, and nearly all of its settings are in a file."""

from __future__ import annotations

from .._system.config import read_config
from .._system.processes import Process
from .distribution import Distribution

_RESOURCES = "/etc/kubernetes/static-pod-resources"


def _apiserver_flags(process: Process) -> list[str]:
    arguments = read_config(process.path(process.flag("openshift-config"))).get("apiServerArguments")
    pairs = arguments.items() if isinstance(arguments, dict) else ()
    return [f"--{name}={value}" for name, values in pairs if isinstance(values, list) for value in values]


OPENSHIFT = Distribution(
    name="openshift",
    signs=(_RESOURCES, "/etc/machine-config-daemon"),
    apiserver_flag="openshift-config",
    apiserver_flags=_apiserver_flags,
    address_types=("InternalIP",),
    restart_refusal=lambda process: (
        "OpenShift's operator restarts its apiservers, when forceRedeploymentReason is set on kubeapiserver/cluster"
    ),
    kubeconfigs=(f"{_RESOURCES}/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig",),
    coredns_rule="serve {rows} yourself, and forward their zone there by the DNS operator's spec.servers",
)
