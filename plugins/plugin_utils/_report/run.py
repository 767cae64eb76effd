# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A run so far: its plan, and what each node has logged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, list_of
from ...module_utils._control.records import ClusterInfo, RestartResult
from ...module_utils._dns.records import DnsResult
from ...module_utils._guard.state import GuardResult
from ...module_utils._nodefile.records import FileResult
from ...module_utils._visit.records import NodeResult
from .._table.plan import Plan


class Shared(NamedTuple):
    """One step of the work on the cluster's copy of the table."""

    # store, audit or remove on a control plane; token, check or unreachable on any node.
    step: str
    changed: bool = False
    revision: int = 0
    # How the copy differed from the run's table, and why the step failed.
    drift: str = ""
    problem: str = ""


class TaskResult(NamedTuple):
    """What one task did on one host."""

    stages: Sequence[str]
    # Why the host takes no further part.
    lost: Finding | None = None
    visit: NodeResult | None = None
    restart: RestartResult | None = None
    check: ClusterInfo | None = None
    dns: DnsResult | None = None
    shared: Shared | None = None
    # Set if Ansible was told that the task failed, though the host takes further part.
    failed: bool = False
    # What the controller has to say about the host.
    findings: Sequence[Finding] = ()

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> TaskResult:
        return from_wire(
            cls,
            data,
            lost=lambda lost: from_wire(Finding, lost),
            visit=NodeResult.from_wire,
            restart=lambda restart: from_wire(RestartResult, restart),
            check=ClusterInfo.from_wire,
            dns=DnsResult.from_wire,
            shared=lambda shared: from_wire(Shared, shared),
            findings=list_of(Finding),
        )


class Log(NamedTuple):
    """One host's results in one run, oldest first."""

    results: Sequence[TaskResult] = ()

    @property
    def lost(self) -> Finding | None:
        return next((result.lost for result in self.results if result.lost), None)

    @property
    def has_failed(self) -> bool:
        return any(result.failed or result.lost for result in self.results)

    @property
    def was_visited(self) -> bool:
        return any(result.visit for result in self.results)

    def last(self, stage: str) -> TaskResult | None:
        return next((result for result in reversed(self.results) if stage in result.stages), None)

    def visit(self, stage: str) -> NodeResult | None:
        found = (result.visit for result in reversed(self.results) if stage in result.stages)
        return next(filter(None, found), None)

    def restart(self, stage: str) -> RestartResult | None:
        found = (result.restart for result in reversed(self.results) if stage in result.stages)
        return next(filter(None, found), None)

    def shared(self, step: str) -> Shared | None:
        found = (result.shared for result in reversed(self.results))
        return next((one for one in found if one and one.step == step), None)

    @property
    def check(self) -> ClusterInfo | None:
        return next(filter(None, (result.check for result in reversed(self.results))), None)

    @property
    def distribution(self) -> str:
        kinds = (result.visit.kind for result in self.results if result.visit)
        return next((kind.distribution for kind in kinds if kind), "")

    @property
    def has_apiserver(self) -> bool | None:
        """Whether one runs or is set up there. None if nobody has looked."""
        for result in reversed(self.results):
            if result.visit and result.visit.kind:
                return result.visit.kind.apiserver != "none"
            if result.restart and "restart" in result.stages:
                return result.restart.outcome != "absent"
        return None

    @property
    def apiserver_restarted(self) -> bool:
        restarts = (self.restart(stage) for stage in ("restart", "reconnect"))
        return any(restart and restart.outcome == "restarted" for restart in restarts)

    @property
    def apiserver_stale(self) -> bool | None:
        """Whether its copy still waits for a restart or a refresh. None if nobody has looked."""
        for result in reversed(self.results):
            if result.restart and "restart" in result.stages:
                if result.restart.outcome not in ("skipped", "down"):
                    return False
            elif result.visit and set(result.stages) != {"write"}:
                return result.visit.apiserver_stale
        return None


# Those that every node of a run must have gone through.
_NODE_STAGES = {"write", "refresh", "verify"}


class Run:
    def __init__(self, plan: Plan, logs: Mapping[str, Log]) -> None:
        self.plan, self.check_mode, self.playbook = plan, plan.scope.check_mode, plan.scope.playbook
        self.logs = {node: logs.get(node, Log()) for node in sorted(plan.selection.nodes)}
        down = set(plan.selection.known_down)
        self.active = [node for node in plan.selection.nodes if node not in down]
        self.in_play = set(plan.scope.hosts)
        self.lost = {node: log.lost._replace(host=node) for node, log in self.logs.items() if log.lost}
        self.stopped = any(finding.kind == "restart_failed" for finding in self.lost.values())
        logged = {stage for log in self.logs.values() for result in log.results for stage in result.stages}
        self.stages = (logged - {"gather"}) | set(plan.scope.stages)
        self.read_only = self.playbook == "audit" or self.stages - {"check_apiserver", "dns"} == {"verify"}

    @cached_property
    def control_planes(self) -> list[str]:
        """What a visit found outranks a group's name, but for etchosts_control_plane."""
        selection = self.plan.selection
        if selection.control_planes_chosen:
            return list(selection.control_planes)
        named = [host for host in selection.control_planes if self.logs.get(host, Log()).has_apiserver is not False]
        return list(dict.fromkeys([*named, *(node for node in selection.nodes if self.logs[node].has_apiserver)]))

    @cached_property
    def reachable(self) -> list[str]:
        """The play's nodes that may still be worked on."""
        if self.stopped or self.plan.errors:
            return []
        return [node for node in self.active if node in self.in_play and node not in self.lost]

    @cached_property
    def roll_is_due(self) -> bool:
        """All take part if one has to, since a killed run may still be at work on one that looks current."""
        logs = (self.logs[node] for node in self.reachable if self.logs[node].has_apiserver is not False)
        visits = [log.visit("refresh") or log.visit("verify") for log in logs]
        return any(not one or (one.kind and (one.apiserver_stale or one.kind.apiserver != "running")) for one in visits)

    @cached_property
    def missed(self) -> set[str]:
        """The play's nodes on which a stage never ran: Ansible drops a host that failed earlier without a word."""
        on_control_planes = {"check_apiserver"} if "verify" in self.plan.scope.stages else set()
        if "restart" in self.plan.scope.stages and self.stages.isdisjoint(_NODE_STAGES):
            on_control_planes.add("restart")
        control_planes, on_all = set(self.control_planes), self.stages & _NODE_STAGES
        return {
            node
            for node in self.reachable
            for stage in (on_all | on_control_planes if node in control_planes else on_all)
            if self.logs[node].last(stage) is None
        }

    @cached_property
    def checks(self) -> dict[str, ClusterInfo]:
        return {node: log.check for node, log in self.logs.items() if log.check}

    @cached_property
    def guards(self) -> dict[str, GuardResult]:
        visits = {node: self.logs[node].visit("write") or self.logs[node].visit("verify") for node in self.reachable}
        return {node: visit.guard for node, visit in visits.items() if visit and visit.guard}

    @cached_property
    def on_cluster(self) -> dict[str, Shared]:
        """By step, the result from the control plane on which it worked, or else from one on which it failed."""
        found = [result.shared for log in self.logs.values() for result in log.results if result.shared]
        return {one.step: one for one in sorted(found, key=lambda one: (not one.problem, one.changed))}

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
