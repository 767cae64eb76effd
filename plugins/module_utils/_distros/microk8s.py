# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""MicroK8s: kubelite holds kubelet and, except on a worker, the apiserver. Their flags are in files."""

from __future__ import annotations

import os
import re

from .._system.proc import read_system_file
from .._system.processes import Process, flag_values
from .distribution import Distribution

_DATA = "/var/snap/microk8s/current"
_UNIT = "snap.microk8s.daemon-kubelite"


def _flags(root: str, path: str) -> list[str]:
    text = re.sub(r"(?m)^\s*#.*|['\"]", "", read_system_file(root, path).decode(errors="replace"))
    return text.replace("${SNAP_DATA}", _DATA).split()


def _flags_from(process: Process, option: str, name: str) -> list[str]:
    return _flags("/", process.flag(option, f"{_DATA}/args/{name}"))


def _is_worker(root: str) -> bool:
    switched_off = flag_values(_flags(root, f"{_DATA}/args/kubelite"), "start-control-plane")[-1:] == ["false"]
    return switched_off or os.path.exists(f"{root.rstrip('/')}{_DATA}/var/lock/clustered.lock")


MICROK8S = Distribution(
    name="microk8s",
    programs=("kubelite",),
    signs=(f"{_DATA}/args",),
    apiserver_program="kubelite",
    apiserver_signs=(f"{_DATA}/args/kube-apiserver",),
    apiserver_is_off=_is_worker,
    apiserver_flags=lambda process: _flags_from(process, "apiserver-args-file", "kube-apiserver"),
    apiserver_units=(_UNIT,),
    port=16443,
    kubeconfigs=(f"{_DATA}/credentials/client.config",),
    labels=("node.kubernetes.io/microk8s-controlplane",),
    kubelet_programs=("kubelite",),
    kubelet_flags=lambda process: _flags_from(process, "kubelet-args-file", "kubelet"),
    kubelet_units=(_UNIT,),
)
