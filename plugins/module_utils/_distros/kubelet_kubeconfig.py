# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where a node's kubelet has its credentials."""

from __future__ import annotations

import contextlib
import os

from .._base.errors import Error
from .detect import installation

# For a kubelet that is not running just now, as at boot.
_USUAL_PATHS = (
    "etc/kubernetes/kubelet.conf",  # kubeadm and Kubespray
    "etc/kubernetes/kubelet.kubeconfig",  # kubeasz
    "etc/kubernetes/ssl/kubecfg-kube-node.yaml",  # RKE1
    "var/lib/kubelet/kubeconfig",  # kops and OpenShift
    "var/lib/rancher/rke2/agent/kubelet.kubeconfig",
    "var/lib/rancher/k3s/agent/kubelet.kubeconfig",
    "var/lib/k0s/kubelet.conf",
    "var/snap/microk8s/current/credentials/kubelet.config",
)


def of_running_kubelet() -> str:
    """Return the path that the running kubelet was given, or nothing. The file may be yet to come."""
    with contextlib.suppress(Error, OSError):
        kubelet = installation().kubelet()
        if kubelet and kubelet.flag("kubeconfig"):
            # A relative path would lead through /proc, and end with that process.
            return os.path.join(os.readlink(f"/proc/{kubelet.pid}/cwd"), kubelet.flag("kubeconfig"))
    return ""


def in_usual_place(root: str = "/") -> str:
    """Return the path of a distribution's kubeconfig for kubelet that exists, or nothing."""
    paths = (os.path.join(root, path) for path in _USUAL_PATHS)
    return next(filter(os.path.exists, paths), "")
