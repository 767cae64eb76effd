# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""RKE2: static pods, under a supervisor that is also kubelet's parent.

A restart of a server's unit stops containerd, applies staged changes and can replace the etcd pod.
"""

from __future__ import annotations

from . import rancher
from .distribution import BY_ADDRESS, Distribution

RKE2 = Distribution(
    name="rke2",
    programs=("rke2",),
    signs=("/var/lib/rancher/rke2", "/etc/rancher/rke2"),
    apiserver_signs=(
        "/var/lib/rancher/rke2/server/tls/serving-kube-apiserver.crt",
        "/var/lib/rancher/rke2/agent/pod-manifests/kube-apiserver.yaml",
        "/etc/systemd/system/*.wants/rke2-server.service",
    ),
    apiserver_is_off=lambda root: rancher.is_etcd_only("rke2", root),
    address_types=BY_ADDRESS,
    kubeconfigs=("/etc/rancher/rke2/rke2.yaml",),
    kubelet_units=("rke2-server", "rke2-agent"),
    server_units=("rke2-server",),
    unit_owns_pods=True,
    coredns_rule="add a hosts plugin with {rows} to all of `servers`, in the HelmChartConfig rke2-coredns",
)
