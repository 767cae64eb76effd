# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""kops: static pods, with etcd under etcd-manager."""

from __future__ import annotations

from .distribution import Distribution

KOPS = Distribution(
    name="kops",
    signs=("/opt/kops", "/etc/kubernetes/manifests/kube-apiserver.manifest", "/var/lib/kubectl/kubeconfig"),
    apiserver_signs=("/srv/kubernetes/kube-apiserver/server.key",),
    kubeconfigs=("/var/lib/kubectl/kubeconfig",),
    labels=("node-role.kubernetes.io/api-server",),
    coredns_rule="put the whole Corefile, with {rows} in a hosts stanza, in spec.kubeDNS.externalCoreFile",
)
