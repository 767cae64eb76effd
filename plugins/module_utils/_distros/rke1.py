# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""RKE1: Docker containers, with no units and no pods for the control plane."""

from __future__ import annotations

from .distribution import Distribution

RKE1 = Distribution(
    name="rke1",
    signs=("/etc/kubernetes/ssl/kubecfg-kube-node.yaml",),
    apiserver_signs=("/etc/kubernetes/ssl/kube-apiserver-key.pem",),
    restart_refusal=lambda process: "Docker runs the apiserver. Restart it by hand: docker restart kube-apiserver",
    labels=("node-role.kubernetes.io/controlplane",),
    coredns_rule="set the DNS provider to none in cluster.yml, and bring a CoreDNS of your own",
)
