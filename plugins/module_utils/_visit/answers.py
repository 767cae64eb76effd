# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What hosts answer before the table is decided."""

from __future__ import annotations

import enum
from typing import Any, Mapping, NamedTuple, Sequence

from .._base.records import from_wire, list_of, record_of
from .._kubeapi.cluster_node import ClusterNode
from .._nodefile.records import Witness


class ApiState(str, enum.Enum):
    # No apiserver is set up.
    NONE = "none"
    # One is, and could not be asked for the Nodes.
    DOWN = "down"
    # The host itself could not be asked, so there is no telling.
    UNKNOWN = "unknown"
    UP = "up"


class ClusterView(NamedTuple):
    """The cluster as one control plane sees it."""

    api: ApiState
    # Why the API is not up.
    reason: str = ""
    nodes: Sequence[ClusterNode] = ()
    nodes_version: int = 0
    # The cluster IPs of each "namespace/name" that was asked for and exists. None if they could not be read.
    services: Mapping[str, Sequence[str]] | None = None
    # The ConfigMap with the stored table, as the API has it.
    config_map: Mapping[str, Any] | None = None
    # Whether the account with which the guards of release 2.0 read it is still there.
    has_old_reader: bool = False
    port: int = 0
    # What in the cluster goes by name, if that was asked.
    needs_names_because: Sequence[str] | None = None
    # The control plane's own lines.
    witness: Witness = Witness()

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> ClusterView:
        return from_wire(cls, data, api=ApiState, nodes=list_of(ClusterNode), witness=record_of(Witness))


class Machine(NamedTuple):
    """The machine that Ansible reaches under a host's name."""

    # Those of the addresses that it was asked about which it has.
    addresses: Sequence[str] = ()
    machine_id: str = ""
    boot_id: str = ""
