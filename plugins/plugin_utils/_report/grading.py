# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every finding of a run, and how much it matters in that run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._base.finding import SCALE, Finding
from ...module_utils._hosts.conflicts import Conflict
from ...module_utils._nodefile.findings import fix_in_another_block
from ...module_utils._pods.refresh import PodState
from .._table import rows
from .._table.plan import ROLE, Plan
from . import changes
from .cluster_checks import check_cluster, check_kubelets
from .dns import dns_findings
from .following import about_left_out, following_findings
from .format import ChangeGroup
from .kinds import ERROR, NOTE, WARNING
from .run import Log, Run

_MENDED_BY_WRITING = {
    "localhost_missing": ". The run has restored that line.",
    "stray_marker": ". The run has mended that.",
}
_NO_STAGE = "the tags select no stage. Those of scale are etchosts, refresh, restart, verify and dns."


class Graded(NamedTuple):
    finding: Finding
    # Set where the run's circumstances replace the kind's own.
    severity: str | None = None


def grade(run: Run, drift: Sequence[ChangeGroup]) -> Iterator[Graded]:
    yield from map(Graded, run.plan.findings)
    if run.plan.errors or (run.playbook == "preview" and run.plan.selection.nodes):
        return
    yield from _about_the_run(run)
    yield from _about_files(run)
    yield from (Graded(finding) for group in drift for finding in changes.drift(group))
    for node, log in run.logs.items():
        for finding, severity in (*_about_pods(run, log), *_about_restarts(log)):
            yield Graded(finding._replace(host=node), severity)
    yield from map(Graded, dns_findings(run))
    yield from map(Graded, following_findings(run))
    yield from map(Graded, check_cluster(run.plan, run.checks, set(run.followed)))
    # A dry run has written nothing, so the names that it would add can't resolve yet.
    if not (run.check_mode and "write" in run.stages):
        yield from map(Graded, check_kubelets(run.plan, run.checks))


def _about_the_run(run: Run) -> Iterator[Graded]:
    selection = run.plan.selection
    for finding in run.lost.values():
        # A refusal says itself what to do.
        refused = finding.kind not in ("unreachable", "restart_failed", "failed")
        yield Graded(finding._replace(fix="" if refused else None), ERROR)
    for host in selection.known_down:
        yield Graded(
            Finding(
                "known_down", "it is in etchosts_known_down, so it was not contacted, and its line stays.", host=host
            )
        )
    if run.in_play.isdisjoint(run.active) or (not run.stages and run.playbook == ROLE):
        detail = "no node was worked on. Check the inventory (-i), its groups, --limit and the errors above."
        yield Graded(Finding("nothing_ran", detail))
    elif not run.stages:
        yield Graded(Finding("nothing_ran", _NO_STAGE), WARNING)
        return
    outside, severity = (
        f"the node was not {'checked' if run.read_only else 'updated'}",
        None if "verify" in run.stages else WARNING,
    )
    no_visit = run.stages and run.stages <= {"restart", "restart_worker", "reconnect", "dns"}
    for node in run.control_planes if no_visit else run.active:
        if node not in run.in_play and node not in run.lost and node not in selection.known_down:
            left_out = Finding("left_out", f"{outside}, since it is outside --limit or the play's hosts.", host=node)
            finding = about_left_out(run, node) or left_out
            yield Graded(finding, severity if finding.kind == "left_out" else None)
    joined = [(node.name, node.internal_ips) for check in run.checks.values() for node in check.nodes]
    for host in dict.fromkeys(
        [*run.plan.kept_out, *run.plan.hosts_at(joined, selection.writable(selection.listed_only()))]
    ):
        detail = f"{outside}, though the cluster has it as a Node."
        fix = f"add it to the group etchosts_nodes, and run {SCALE}" if selection.nodes_chosen else None
        yield Graded(Finding("left_out", detail, fix, host), severity)
    for node in sorted(run.missed):
        finding = Finding(
            "left_out", f"{outside}, since a task was skipped or failed there. See the output above.", host=node
        )
        yield Graded(finding, WARNING if run.playbook == ROLE else ERROR)


def _about_files(run: Run) -> Iterator[Graded]:
    for node, file in run.written.items():
        for finding in file.findings:
            if finding.kind in _MENDED_BY_WRITING:
                finding = Finding(finding.kind, finding.detail + _MENDED_BY_WRITING[finding.kind], "")
            unresolved = finding.kind == "entry_missing" and _owes_every_name(run, node)
            yield Graded(finding._replace(host=node), ERROR if unresolved else None)
        yield from _about_conflicts(run, node, file.conflicts, written=True)
    for node, file in run.audited.items():
        yield from (Graded(finding._replace(host=node)) for finding in file.findings)
        yield from _about_conflicts(run, node, file.conflicts, written=False)


def _owes_every_name(run: Run, node: str) -> bool:
    """Whether the run vouches for a real node's names, and was not told to do without some host."""
    is_real = run.logs[node].has_apiserver is not None
    return is_real and "verify" in run.stages and not run.plan.selection.known_down


def misleading_conflicts(plan: Plan, node: str, conflicts: Iterable[Conflict]) -> list[Conflict]:
    """Return those that send another node's name elsewhere. Any other disagreement may be meant."""
    nodes = set(plan.selection.nodes) - {node}
    named = rows.by_name(row for row in plan.hosts if row.owner in nodes)
    unlisted = {row.owner for row in plan.unlisted_nodes}
    return [
        one
        for one in conflicts
        if one.name in unlisted or (one.name in named and not named[one.name].is_at([one.address]))
    ]


def _about_conflicts(run: Run, node: str, conflicts: Sequence[Conflict], written: bool) -> Iterator[Graded]:
    misleading = misleading_conflicts(run.plan, node, conflicts) if conflicts else []
    for conflict in conflicts:
        if conflict.removed and written:
            detail = f"{conflict}. The name is taken off that line, and a backup is kept beside the file."
            yield Graded(Finding("conflict_removed", detail, host=node))
        else:
            fix = fix_in_another_block(conflict) if conflict.owner else None
            yield Graded(Finding("conflict", str(conflict), fix, node), ERROR if conflict in misleading else None)


def _about_pods(run: Run, log: Log) -> Iterator[Graded]:
    # A pod that could not be refreshed fails a run. One that it was told to leave does not.
    severity = None if "verify" in run.stages and (run.read_only or "refresh" in run.stages) else WARNING
    apiserver_is_named = False
    for result in log.results:
        yield from map(Graded, (*result.findings, *(result.visit.findings if result.visit else ())))
        repairs = not {"refresh", "refresh_apiserver"}.isdisjoint(result.stages)
        for pod in result.visit.pods if result.visit else ():
            if not (pod.apiserver and log.apiserver_restarted):
                yield from _about_pod(pod, repairs, None if repairs else severity)
                apiserver_is_named |= pod.apiserver and not pod.in_sync
    if log.apiserver_stale and "refresh" in run.stages and not (run.stopped or log.lost or apiserver_is_named):
        yield Graded(Finding("stale_pod", "the apiserver has a stale copy of the hosts file."), severity)


def _about_pod(pod: PodState, repairs: bool, severity: str | None) -> Iterator[Graded]:
    name = f"{pod.namespace}/{pod.name}".lstrip("/")
    if not pod.in_sync or (pod.repaired and not repairs):
        cause = "an orphaned mount of" if pod.state == "orphaned" else "a stale copy of"
        fix = None if pod.in_sync else pod.action
        yield Graded(Finding("stale_pod", f"{name} has {cause} the hosts file.", fix), severity)
    elif pod.state == "orphaned" and not pod.repaired:
        detail = f"{name} has the right names, but its mount is cut off from the node's file."
        yield Graded(Finding("orphaned_mount", detail, pod.action))


def _about_restarts(log: Log) -> Iterator[Graded]:
    for result in log.results:
        for note in (*(result.restart.notes if result.restart else ()), *(result.check.notes if result.check else ())):
            yield Graded(Finding("kubeconfig_passed_over", note))
        if result.restart and result.restart.outcome in ("skipped", "down"):
            severity = NOTE if result.restart.outcome == "skipped" else WARNING
            yield Graded(Finding("restart_skipped", result.restart.reason), severity)
