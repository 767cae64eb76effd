# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What there is to know about a distribution. The defaults describe Kubernetes' own programs, installed by hand."""

from __future__ import annotations

from typing import Callable, NamedTuple, Sequence

from .._system.processes import Process

BY_ADDRESS = ("InternalIP", "ExternalIP", "Hostname")


class Distribution(NamedTuple):
    """Signs are shell patterns of paths. A `str` argument is the folder that stands for the node's root."""

    name: str
    # Processes that only this distribution has. They outrank signs, which an earlier install may have left.
    programs: tuple[str, ...] = ()
    # A flag that only its apiserver has, which counts as much.
    apiserver_flag: str = ""
    signs: tuple[str, ...] = ()

    apiserver_program: str = "kube-apiserver"
    # What stays on a control plane while its apiserver is down.
    apiserver_signs: tuple[str, ...] = ()
    # Whether this node is set up to have no apiserver, whatever the signs and the programs' names.
    apiserver_is_off: Callable[[str], bool] = lambda root: False
    # The apiserver's settings that are not on its command line, as flags.
    apiserver_flags: Callable[[Process], Sequence[str]] = lambda process: ()
    apiserver_units: tuple[str, ...] = ("kube-apiserver",)
    port: int = 6443
    # The default of --kubelet-preferred-address-types.
    address_types: tuple[str, ...] = ("Hostname", "InternalDNS", "InternalIP", "ExternalDNS", "ExternalIP")
    # Why the apiserver must not be restarted from here, or nothing.
    restart_refusal: Callable[[Process], str] = lambda process: ""
    # Administrators' kubeconfigs.
    kubeconfigs: tuple[str, ...] = ()
    # Labels that mark a control plane's Node.
    labels: tuple[str, ...] = ()

    kubelet_programs: tuple[str, ...] = ("kubelet",)
    kubelet_flags: Callable[[Process], Sequence[str]] = lambda process: ()
    kubelet_units: tuple[str, ...] = ("kubelet",)
    # Units that have kubelet in them, and also an apiserver or etcd.
    server_units: tuple[str, ...] = ()
    # Whether a restart of kubelet's unit also disturbs the control plane's pods.
    unit_owns_pods: bool = False

    # Where it undoes an edit of CoreDNS's Corefile: what to do instead, with {rows} for the table.
    coredns_rule: str = ""


UNKNOWN = Distribution(
    name="",
    apiserver_signs=(
        "/etc/kubernetes/manifests/kube-apiserver*",
        "/etc/systemd/system/*.wants/kube-apiserver.service",
    ),
    kubeconfigs=("/root/.kube/config",),
    labels=("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"),
)
