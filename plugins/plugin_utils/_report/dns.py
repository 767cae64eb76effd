# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The stage `dns` in the report."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._base.finding import SCALE, Finding
from ...module_utils._base.records import unpacked
from ...module_utils._dns.records import DnsResult
from .._table.plan import Plan, Playbook
from . import changes
from .format import CoreDns
from .run import Run


def is_due(plan: Plan) -> bool:
    """Whether the run looks for our entries. All do, whatever the variable says, but an uninstall of some nodes."""
    return plan.scope.playbook is not Playbook.UNINSTALL or plan.covers_all_nodes


def control_plane_for_dns(run: Run, task_host: str, answered: str | None) -> str:
    """Choose between the task's own host and the one whose apiserver has answered, which may be outside the limit.

    CoreDNS is the cluster's, so a limit is no reason to leave it without the names of the nodes within it.
    """
    if answered is None or answered in run.lost:
        return task_host
    check = run.logs[task_host].check
    can_serve = check.available if check else task_host in run.control_planes
    return task_host if can_serve else answered


def dns_findings(run: Run) -> Iterator[Finding]:
    """Report what the stage found, or that it should have run and could not."""
    results = _results(run)
    for result in results.values():
        yield from result.findings
    if "dns" not in run.stages or not is_due(run.plan) or run.stopped or coredns(run):
        return
    causes = "".join(f" {host}: {result.unavailable.rstrip('.')}." for host, result in results.items())
    detail = f"CoreDNS was not looked at, since no control plane could reach the API.{causes}"
    if run.plan.coredns is None:
        if results and run.playbook is Playbook.UNINSTALL:
            yield Finding("check_skipped", detail)
    elif results or run.lost or not _on_scratch_files(run):
        yield Finding("dns_failed", detail, f"run {SCALE} with a control plane that is up")


def coredns(run: Run) -> CoreDns | None:
    """Return the report's part about CoreDNS, if a control plane has looked at it."""
    for host, result in _results(run).items():
        if not result.unavailable:
            pairs = unpacked(result.changes) if result.changes else {"added": (), "removed": ()}
            change = changes.classify([host], **pairs)
            return {"changed": result.changed, "change": change, "names": result.names, "pods": result.pods}
    return None


def _results(run: Run) -> dict[str, DnsResult]:
    """Return each result under the host that did the work."""
    by_host = {}
    for task_host, log in run.logs.items():
        for result in log.results:
            if result.dns:
                by_host[result.dns.control_plane or task_host] = result.dns
    return by_host


def _on_scratch_files(run: Run) -> bool:
    """Whether every visit was to a scratch file, which is no part of a cluster. Such a visit tells no node's kind."""
    results = [result for log in run.logs.values() for result in log.results]
    return bool(results) and not any(result.visit and result.visit.kind for result in results)
