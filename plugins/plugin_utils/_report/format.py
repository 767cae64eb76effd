# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The JSON report, which docs/report.md describes. Within a format version, keys are only ever added."""

from __future__ import annotations

from typing import NotRequired, TypedDict

FORMAT_VERSION = 1

TableRow = TypedDict("TableRow", {"for": str, "addresses": list[str], "names": list[str]})
NameChange = TypedDict("NameChange", {"names": list[str], "address": str, "from": NotRequired[str]})


class ChangeGroup(TypedDict):
    nodes: list[str]
    added: list[NameChange]
    removed: list[NameChange]
    moved: list[NameChange]
    apart_from_own_names: NotRequired[bool]


class LostNames(TypedDict):
    nodes: list[str]
    names: list[str]


class RestartedService(TypedDict):
    node: str
    what: str
    downtime: float | None


class RefreshedPod(TypedDict):
    node: str
    namespace: str
    name: str


class CoreDns(TypedDict):
    changed: bool
    change: ChangeGroup
    names: int
    pods: int


class GradedFinding(TypedDict):
    kind: str
    severity: str
    nodes: list[str]
    detail: str
    fix: str


class Report(TypedDict):
    format_version: int
    playbook: str
    check_mode: bool
    ok: bool
    nodes: dict[str, list[str]]
    control_planes: list[str]
    distributions: dict[str, str]
    followed_nodes: list[str]
    table: list[TableRow]
    changes: list[ChangeGroup]
    no_longer_resolve: list[LostNames]
    restarted: list[RestartedService]
    refreshed: list[RefreshedPod]
    coredns: CoreDns | None
    stored_table: ChangeGroup | None
    not_looked_at: list[str]
    needs_names_because: list[str] | None
    skipped_checks: list[str]
    findings: list[GradedFinding]


# The keys of `nodes` among which each node is in exactly one.
NODE_STATES = ("changed", "unchanged", "failed", "unreachable", "left_out", "known_down")
