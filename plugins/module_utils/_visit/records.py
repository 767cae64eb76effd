# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node answers to a visit."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .._base.finding import Finding
from .._base.records import from_wire, list_of
from .._distros.detect import NodeKind
from .._guard.state import GuardResult
from .._nodefile.records import FileResult
from .._pods.refresh import PodState


class NodeResult(NamedTuple):
    """What a visit found. It is small when nothing changed."""

    # None on a scratch file.
    kind: NodeKind | None = None
    file: FileResult | None = None
    # Those that were not current.
    pods: Sequence[PodState] = ()
    findings: Sequence[Finding] = ()
    # Whether the apiserver was left with a stale copy, for a restart to cure.
    apiserver_stale: bool = False
    guard: GuardResult | None = None

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> NodeResult:
        return from_wire(
            cls,
            data,
            kind=lambda kind: from_wire(NodeKind, kind),
            file=FileResult.from_wire,
            pods=list_of(PodState),
            guard=lambda guard: from_wire(GuardResult, guard),
            findings=list_of(Finding),
        )
