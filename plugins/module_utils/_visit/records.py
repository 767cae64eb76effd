# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node answers to a visit."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, Any, Mapping, NamedTuple, Sequence

from .._base.finding import Finding
from .._base.records import from_wire, list_of, record_of
from .._nodefile.records import FileResult

if TYPE_CHECKING:
    from .._distros.detect import NodeKind
    from .._guard.state import GuardResult
    from .._pods.refresh import PodState


class Stage(str, enum.Enum):
    # A visit does these.
    WRITE = "write"
    REFRESH = "refresh"
    REFRESH_APISERVER = "refresh_apiserver"
    VERIFY = "verify"
    # Other tasks do these.
    GATHER = "gather"
    RESTART = "restart"
    RECONNECT = "reconnect"
    RESTART_WORKER = "restart_worker"
    CHECK_APISERVER = "check_apiserver"
    DNS = "dns"


class NodeResult(NamedTuple):
    """What a visit found. It is small when nothing changed."""

    # None on a scratch file.
    kind: NodeKind | None = None
    file: FileResult | None = None
    # Those that were not current.
    pods: Sequence[PodState] = ()
    findings: Sequence[Finding] = ()
    # Whether the apiserver's copy is stale after the visit, and whether it lacked a name or had a wrong one before.
    apiserver_stale: bool = False
    apiserver_lacked_names: bool = False
    guard: GuardResult | None = None

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> NodeResult:
        # Only the controller reads one, and a node may need none of these.
        from .._distros.detect import NodeKind
        from .._guard.state import GuardResult
        from .._pods.refresh import PodState

        return from_wire(
            cls,
            data,
            kind=record_of(NodeKind),
            file=FileResult.from_wire,
            pods=list_of(PodState),
            guard=record_of(GuardResult),
            findings=list_of(Finding),
        )
