# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A run so far: its plan, and what each node has logged."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from ...module_utils._base.finding import Finding
from ...module_utils._nodefile.records import FileResult
from .._table.plan import Plan
from .results import ApiserverCheck, Log

# Those that every node of a run must have gone through.
_NODE_STAGES = {"write", "refresh", "verify"}


class Run:
    def __init__(self, plan: Plan, logs: Mapping[str, Log], check_mode: bool = False) -> None:
        self.plan, self.check_mode, self.playbook = plan, check_mode, plan.scope.playbook
        self.logs = {node: logs.get(node, Log()) for node in sorted(plan.selection.nodes)}
        down = set(plan.selection.known_down)
        self.active = [node for node in plan.selection.nodes if node not in down]
        self.in_play = set(plan.scope.hosts)
        self.lost: dict[str, Finding] = {finding.host: finding for finding in plan.lost}
        self.lost |= {node: log.lost._replace(host=node) for node, log in self.logs.items() if log.lost}
        self.stopped = any(finding.kind == "restart_failed" for finding in self.lost.values())
        logged = {stage for log in self.logs.values() for result in log.results for stage in result.stages}
        self.stages = logged | set(plan.scope.stages)
        self.looking = self.playbook == "audit" or self.stages - {"check_apiserver", "dns"} == {"verify"}

    @cached_property
    def control_planes(self) -> list[str]:
        """What a visit found outranks a group's name, but for etchosts_control_plane."""
        selection = self.plan.selection
        if selection.control_planes_chosen:
            return list(selection.control_planes)
        named = [host for host in selection.control_planes if self.logs.get(host, Log()).has_apiserver is not False]
        return list(dict.fromkeys([*named, *(node for node in selection.nodes if self.logs[node].has_apiserver)]))

    @cached_property
    def missed(self) -> set[str]:
        """The play's nodes on which a stage never ran: Ansible drops a host that failed earlier without a word."""
        return {
            node
            for node in self.active
            if node in self.in_play and node not in self.lost and not self.stopped
            if any(self.logs[node].last(stage) is None for stage in self.stages & _NODE_STAGES)
        }

    @cached_property
    def checks(self) -> dict[str, ApiserverCheck]:
        return {node: log.check for node, log in self.logs.items() if log.check}

    @cached_property
    def followed(self) -> list[str]:
        """The Nodes that every guard which follows Nodes has in its file."""
        visits = (log.visit("verify") or log.visit("write") for log in map(self.logs.get, self.control_planes) if log)
        names = [set(visit.guard.followed) for visit in visits if visit and visit.guard and visit.guard.follows]
        return sorted(set.intersection(*names)) if names else []

    @cached_property
    def written(self) -> dict[str, FileResult]:
        visits = {node: log.visit("write") for node, log in self.logs.items()}
        return {node: visit.file for node, visit in visits.items() if visit and visit.file}

    @cached_property
    def audited(self) -> dict[str, FileResult]:
        """The files that were looked at by a visit that did not write them."""
        results = {node: log.last("verify") for node, log in self.logs.items()}
        return {
            node: result.visit.file
            for node, result in results.items()
            if result and result.visit and result.visit.file and "write" not in result.stages
        }
