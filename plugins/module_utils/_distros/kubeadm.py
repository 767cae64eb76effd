# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""kubeadm, and installers that build on it, such as Kubespray."""

from __future__ import annotations

from .distribution import Distribution

KUBEADM = Distribution(
    name="kubeadm",
    signs=("/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes/kubelet.conf"),
    apiserver_signs=("/etc/kubernetes/*/apiserver.key",),
    kubeconfigs=("/etc/kubernetes/admin.conf", "/etc/kubernetes/super-admin.conf"),
)
