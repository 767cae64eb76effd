# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the modules on a control plane return, as the controller reads it too."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .._base.records import from_wire, list_of

BY_NAME = "the apiservers reach kubelets by name, for kubectl logs and exec"


class KubeletCheck(NamedTuple):
    """The module apiserver_info documents the fields."""

    name: str
    internal_ips: Sequence[str] = ()
    ready: bool = True
    target: str = ""
    status: str = "unchecked"
    error: str = ""
    answered_by: str = ""
    stale_connection: bool = False
    out_of_time: bool = False


class RestartResult(NamedTuple):
    """The modules control_plane_restart and kubelet_restart document the fields."""

    outcome: str
    reason: str = ""
    downtime: float | None = None
    notes: Sequence[str] = ()


class Service(NamedTuple):
    namespace: str
    name: str
    found: bool = False
    cluster_ips: Sequence[str] = ()


class ClusterInfo(NamedTuple):
    available: bool
    present: bool = True
    reason: str = ""
    address_types: Sequence[str] = ()
    nodes: Sequence[KubeletCheck] = ()
    services: Sequence[Service] = ()
    notes: Sequence[str] = ()
    # What else on this control plane goes by a name, each as a sentence.
    uses_of_names: Sequence[str] = ()

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> ClusterInfo:
        return from_wire(cls, data, nodes=list_of(KubeletCheck), services=list_of(Service))
