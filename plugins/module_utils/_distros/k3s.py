# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""k3s: one process holds kubelet and, on a server, the apiserver and perhaps etcd."""

from __future__ import annotations

import os
import re

from .._system.proc import read_system_file
from .._system.processes import Process
from . import rancher
from .distribution import BY_ADDRESS, Distribution

_KUBECONFIG = "/etc/rancher/k3s/k3s.yaml"


def _apiserver_flags(process: Process) -> list[str]:
    port = re.search(rb"(?m)^\s*server: \S+:(\d+)\s*$", read_system_file("/", _KUBECONFIG))
    return [f"--secure-port={port[1].decode()}"] if port else []


def _restart_refusal(process: Process) -> str:
    # Its open files show etcd wherever the data folder is, and however that was set.
    embedded = any("/member/wal/" in path for path in process.open_files())
    embedded = embedded or os.path.isdir(f"{rancher.data_folder('k3s')}/server/db/etcd/member")
    return "The apiserver shares its unit with etcd, which is never restarted" if embedded else ""


K3S = Distribution(
    name="k3s",
    programs=("k3s-server", "k3s-agent"),
    signs=("/var/lib/rancher/k3s", "/etc/rancher/k3s"),
    apiserver_program="k3s-server",
    apiserver_signs=(
        "/var/lib/rancher/k3s/server/tls/serving-kube-apiserver.crt",
        "/etc/systemd/system/*.wants/k3s.service",
    ),
    apiserver_is_off=lambda root: rancher.is_etcd_only("k3s", root),
    apiserver_flags=_apiserver_flags,
    apiserver_units=("k3s",),
    address_types=BY_ADDRESS,
    restart_refusal=_restart_refusal,
    kubeconfigs=(_KUBECONFIG,),
    kubelet_programs=("k3s-agent", "k3s-server"),
    kubelet_flags=lambda process: [f"--kubeconfig={rancher.data_folder('k3s')}/agent/kubelet.kubeconfig"],
    kubelet_units=("k3s", "k3s-agent"),
    coredns_rule="give {rows} a *.server key with a zone of its own, in the ConfigMap coredns-custom",
)
