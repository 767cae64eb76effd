# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""kubeasz: each of Kubernetes' programs in a unit of its own, as in an install by hand."""

from __future__ import annotations

from .distribution import Distribution

KUBEASZ = Distribution(
    name="kubeasz",
    signs=("/etc/kubernetes/kubelet.kubeconfig",),
    labels=("kubernetes.io/role=master",),
    coredns_rule="put {rows} in a hosts stanza, in the CoreDNS template of its role cluster-addon",
)
