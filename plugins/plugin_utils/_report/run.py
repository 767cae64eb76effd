# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A run so far: its plan, and what each node has logged."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, list_of, record_of
from ...module_utils._control.outcome import Outcome
from ...module_utils._control.records import ClusterInfo, RestartResult
from ...module_utils._distros.detect import ApiserverState
from ...module_utils._dns.records import DnsResult
from ...module_utils._guard.next_revision import StoreResult
from ...module_utils._guard.state import GuardResult
from ...module_utils._nodefile.records import FileResult, Witness
from ...module_utils._visit.records import NodeResult, Stage
from .._table.plan import Plan, Playbook, Stamp


class Purpose(enum.StrEnum):
    """What an errand is for."""

    # Ask an apiserver for the cluster, unless another has answered, and ask one whose cluster may be another.
    FIND_API = enum.auto()
    COMPARE_API = enum.auto()
    # Ask a host for its facts, or for which addresses it has, and a control plane for which kubelets answer.
    FACTS = enum.auto()
    MACHINE = enum.auto()
    KUBELETS = enum.auto()
    # Work on the cluster's table.
    STORE = enum.auto()
    COMPARE_TABLE = enum.auto()
    REMOVE_TABLE = enum.auto()
    REMOVE_READER = enum.auto()
    # Check a node outside the limit.
    FOLLOWER = enum.auto()
    # See whether another run has overwritten a node.
    SECOND_LOOK = enum.auto()


class ErrandResult(NamedTuple):
    purpose: Purpose
    # Why it failed, and the kind of finding that this is.
    problem: str = ""
    kind: str = ""
    stored: StoreResult | None = None
    follower: NodeResult | None = None

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> ErrandResult:
        return from_wire(cls, data, purpose=Purpose, stored=StoreResult.from_wire, follower=NodeResult.from_wire)


class TaskResult(NamedTuple):
    """What one task did on one host."""

    stages: Sequence[Stage]
    # Why the host takes no further part.
    lost: Finding | None = None
    visit: NodeResult | None = None
    restart: RestartResult | None = None
    check: ClusterInfo | None = None
    dns: DnsResult | None = None
    errand: ErrandResult | None = None
    # Set if Ansible was told that the task failed, though the host takes further part.
    failed: bool = False
    # What the controller has to say about the host.
    findings: Sequence[Finding] = ()
    # Of a visit: the decision that it brought, and what the node said when the run first came.
    stamp: Stamp = Stamp()
    testimony: Witness | None = None
    # Whether the decision did not know that, and whether this visit takes the place of the one before.
    has_news: bool = False
    is_repeat: bool = False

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
            errand=ErrandResult.from_wire,
            stages=lambda stages: list(map(Stage, stages)),
            stamp=record_of(Stamp),
            testimony=record_of(Witness),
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

    def last(self, stage: Stage) -> TaskResult | None:
        return next((result for result in reversed(self.results) if stage in result.stages), None)

    def visit(self, stage: Stage) -> NodeResult | None:
        visits = (result.visit for result in reversed(self.results) if stage in result.stages)
        return next(filter(None, visits), None)

    def restart(self, stage: Stage) -> RestartResult | None:
        restarts = (result.restart for result in reversed(self.results) if stage in result.stages)
        return next(filter(None, restarts), None)

    def errand(self, purpose: Purpose) -> ErrandResult | None:
        errands = (result.errand for result in reversed(self.results))
        return next((errand for errand in errands if errand and errand.purpose is purpose), None)

    @property
    def last_visit(self) -> TaskResult:
        return next((result for result in reversed(self.results) if result.visit), TaskResult(()))

    @property
    def apiserver_lacked_names(self) -> bool:
        """Whether its copy lacked a name or had a wrong one when the run came, and it has not been restarted since."""
        lacked = any(result.visit and result.visit.apiserver_lacked_names for result in self.results)
        return lacked and not self.apiserver_restarted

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
                return result.visit.kind.apiserver != ApiserverState.NONE
            if result.restart and Stage.RESTART in result.stages:
                return result.restart.outcome != Outcome.ABSENT
        return None

    @property
    def apiserver_restarted(self) -> bool:
        restarts = (self.restart(stage) for stage in (Stage.RESTART, Stage.RECONNECT))
        return any(restart and restart.outcome == Outcome.RESTARTED for restart in restarts)

    @property
    def apiserver_stale(self) -> bool | None:
        """Whether its copy still waits for a restart or a refresh. None if nobody has looked."""
        for result in reversed(self.results):
            if result.restart and Stage.RESTART in result.stages:
                if result.restart.outcome not in (Outcome.SKIPPED, Outcome.DOWN):
                    return False
            elif result.visit and set(result.stages) != {Stage.WRITE}:
                return result.visit.apiserver_stale
        return None


# Those that every node of a run must have gone through.
NODE_STAGES = {Stage.WRITE, Stage.REFRESH, Stage.VERIFY}


class Run:
    def __init__(self, plan: Plan, logs: Mapping[str, Log]) -> None:
        self.plan = plan
        self.check_mode = plan.scope.check_mode
        self.playbook = plan.scope.playbook
        self.logs = {node: logs.get(node, Log()) for node in sorted(plan.selection.nodes)}
        down = set(plan.selection.known_down)
        self.active = [node for node in plan.selection.nodes if node not in down]
        self.in_play = set(plan.scope.hosts)
        self.lost = {node: log.lost._replace(host=node) for node, log in self.logs.items() if log.lost}
        self.stopped = any(finding.kind == "restart_failed" for finding in self.lost.values())
        logged = {stage for log in self.logs.values() for result in log.results for stage in result.stages}
        self.stages = (logged - {Stage.GATHER}) | set(plan.scope.stages)
        # A refusal that comes with the second decision stops nothing, since that table leaves the change out.
        self.is_refused = bool(plan.errors) or (plan.is_stopped and not any(log.was_visited for log in logs.values()))
        on_nodes = self.stages - {Stage.CHECK_APISERVER, Stage.RECONNECT, Stage.DNS}
        self.read_only = self.playbook is Playbook.AUDIT or on_nodes == {Stage.VERIFY}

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
        if self.stopped or self.is_refused:
            return []
        return [node for node in self.active if node in self.in_play and node not in self.lost]

    @cached_property
    def missed(self) -> set[str]:
        """The play's nodes on which a stage never ran: Ansible drops a host that failed earlier without a word."""
        on_control_planes = {Stage.CHECK_APISERVER} if Stage.VERIFY in self.plan.scope.stages else set()
        if Stage.RESTART in self.plan.scope.stages and self.stages.isdisjoint(NODE_STAGES):
            on_control_planes.add(Stage.RESTART)
        control_planes = set(self.control_planes)
        on_all = self.stages & NODE_STAGES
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
        visits = {
            node: self.logs[node].visit(Stage.WRITE) or self.logs[node].visit(Stage.VERIFY) for node in self.reachable
        }
        return {node: visit.guard for node, visit in visits.items() if visit and visit.guard}

    def errands(self, purpose: Purpose) -> list[ErrandResult]:
        """Return the results of the errands on the control plane whose apiserver has answered."""
        results = self.logs.get(self.plan.cluster.host or "", Log()).results
        return [result.errand for result in results if result.errand and result.errand.purpose is purpose]

    @property
    def has_stored(self) -> bool:
        """Whether the cluster has this run's table, or would have in a dry run."""
        return any(errand.stored for errand in self.errands(Purpose.STORE))

    @property
    def has_written_all(self) -> bool:
        return self.plan.covers_all_nodes and set(self.written) >= set(self.active)

    @cached_property
    def witnesses(self) -> dict[str, Witness]:
        """What each visited node said when the run first came."""
        testimonies = {
            node: [result.testimony for result in log.results if result.testimony] for node, log in self.logs.items()
        }
        return {node: said[0] for node, said in testimonies.items() if said}

    @cached_property
    def shows_a_cluster(self) -> bool | None:
        """Whether a visit has found a kubelet or an apiserver. None if a node that was not visited may have one."""
        kinds = (log.last_visit.visit.kind for log in self.logs.values() if log.last_visit.visit)
        if any(kind and (kind.kubelet or kind.apiserver != ApiserverState.NONE) for kind in kinds):
            return True
        return False if all(self.logs[node].was_visited for node in self.active) else None

    @cached_property
    def followed(self) -> list[str]:
        """The Nodes that every guard which follows Nodes has in its file."""
        visits = (
            log.visit(Stage.VERIFY) or log.visit(Stage.WRITE) for log in map(self.logs.get, self.control_planes) if log
        )
        names = [set(visit.guard.followed) for visit in visits if visit and visit.guard and visit.guard.follows]
        return sorted(set.intersection(*names)) if names else []

    @cached_property
    def written(self) -> dict[str, FileResult]:
        visits = {node: log.visit(Stage.WRITE) for node, log in self.logs.items()}
        return {node: visit.file for node, visit in visits.items() if visit and visit.file}

    @cached_property
    def audited(self) -> dict[str, FileResult]:
        """The files that were looked at by a visit that did not write them."""
        results = {node: log.last(Stage.VERIFY) for node, log in self.logs.items()}
        return {
            node: result.visit.file
            for node, result in results.items()
            if result and result.visit and result.visit.file and Stage.WRITE not in result.stages
        }
