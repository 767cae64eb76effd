# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the tasks of a run leave in each host's registered variable."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, list_of, to_wire
from ...module_utils._control.records import KubeletCheck, RestartResult
from ...module_utils._dns.records import DnsResult
from ...module_utils._visit.records import NodeResult

# Under `serial` or `free`, a host may be this many uses of a role ahead of the one that sums up.
_RUNS_KEPT = 8


class ApiserverCheck(NamedTuple):
    """What apiserver_info returns."""

    available: bool
    present: bool = True
    reason: str = ""
    address_types: Sequence[str] = ()
    nodes: Sequence[KubeletCheck] = ()
    notes: Sequence[str] = ()

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> ApiserverCheck:
        return from_wire(cls, data, nodes=list_of(KubeletCheck))


class TaskResult(NamedTuple):
    """What one task did on one host."""

    run: str
    stages: Sequence[str]
    # Why the host takes no further part.
    lost: Finding | None = None
    visit: NodeResult | None = None
    restart: RestartResult | None = None
    check: ApiserverCheck | None = None
    dns: DnsResult | None = None
    # What the controller has to say about the host.
    findings: Sequence[Finding] = ()


class Log(NamedTuple):
    """One host's results in one run, oldest first."""

    results: Sequence[TaskResult] = ()

    @classmethod
    def read(cls, text: str, run: str) -> Log:
        return cls([_task_result(json.loads(data)) for own, data in _lines(text) if own == run])

    @property
    def lost(self) -> Finding | None:
        return next((result.lost for result in self.results if result.lost), None)

    def last(self, stage: str) -> TaskResult | None:
        return next((result for result in reversed(self.results) if stage in result.stages), None)

    def visit(self, stage: str) -> NodeResult | None:
        found = (result.visit for result in reversed(self.results) if stage in result.stages)
        return next(filter(None, found), None)

    def restart(self, stage: str) -> RestartResult | None:
        found = (result.restart for result in reversed(self.results) if stage in result.stages)
        return next(filter(None, found), None)

    @property
    def check(self) -> ApiserverCheck | None:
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


def appended(text: str, result: TaskResult) -> str:
    """Return the registered text with one more result."""
    lines = [*_lines(text), [result.run, json.dumps(to_wire(result), separators=(",", ":"))]]
    runs = list(dict.fromkeys(run for run, _data in lines))[-_RUNS_KEPT:]
    return "\n".join(f"{run} {data}" for run, data in lines if run in runs)


def _lines(text: str) -> list[list[str]]:
    """Each line is a run and JSON. JSON alone would not survive a template: ansible-core 2.18 evaluates it."""
    return [line.split(" ", 1) for line in text.splitlines()]


def _task_result(data: Mapping[str, Any]) -> TaskResult:
    return from_wire(
        TaskResult,
        data,
        lost=lambda lost: from_wire(Finding, lost),
        visit=NodeResult.from_wire,
        restart=lambda restart: from_wire(RestartResult, restart),
        check=ApiserverCheck.from_wire,
        dns=DnsResult.from_wire,
        findings=list_of(Finding),
    )
