# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every finding of a run, and how much it matters in that run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._base.errors import some
from ...module_utils._base.finding import SCALE, Finding
from ...module_utils._control.outcome import Outcome
from ...module_utils._hosts.conflicts import Conflict
from ...module_utils._nodefile.findings import fix_in_another_block
from ...module_utils._pods.refresh import PodState, State
from ...module_utils._visit.answers import ApiState
from ...module_utils._visit.records import Stage
from .._table import rows
from .._table.plan import Brief, Plan, Playbook
from . import changes
from .cluster_checks import check_cluster, check_kubelets
from .dns import dns_findings
from .following import about_left_out, checked_follower, following_findings
from .format import ChangeGroup
from .kinds import ERROR, KINDS, NOTE, WARNING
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
    """Yield the run's findings, each with a severity where that is not its kind's own.

    `drift` is how the audited files differ from the table. A run that stopped at its plan or its decision has only
    the findings up to there.
    """
    yield from map(Graded, run.plan.findings)
    if run.plan.errors or (run.playbook is Playbook.PREVIEW and run.plan.selection.nodes):
        return
    yield from _about_the_decision(run)
    if run.is_refused or (run.plan.decision.refusals and Stage.WRITE in run.stages and not run.written):
        return
    yield from _about_the_run(run)
    yield from _about_the_api(run)
    yield from _about_files(run)
    yield from (Graded(finding) for group in drift for finding in changes.drift(group))
    for node, log in run.logs.items():
        for finding, severity in (*_about_pods(run, log), *_about_restarts(log)):
            yield Graded(finding._replace(host=node), severity)
    yield from map(Graded, dns_findings(run))
    yield from map(Graded, following_findings(run))
    yield from map(Graded, check_cluster(run.plan, run.checks, set(run.followed)))
    # A dry run has written nothing, so the names that it would add can't resolve yet.
    if not (run.check_mode and Stage.WRITE in run.stages):
        unreachable = [node for node, finding in run.lost.items() if finding.kind == "unreachable"]
        yield from map(Graded, check_kubelets(run.plan, run.checks, unreachable))


def _about_the_decision(run: Run) -> Iterator[Graded]:
    decision = run.plan.decision
    writes = Stage.WRITE in run.stages
    # An audit shows a large loss as the drift that it is.
    yield from (Graded(refusal, ERROR) for refusal in decision.refusals if writes or refusal.kind != "loss_guard")
    visited = [*run.written, *run.audited]
    if not visited:
        return
    for finding in decision.findings:
        if finding.kind == "entry_missing":
            for node in visited:
                yield Graded(finding._replace(host=node), ERROR if _owes_every_name(run, node) else None)
        else:
            yield Graded(finding)
    stamp = Brief.of(run.plan).stamp.table if run.written and run.plan.scope.is_role else None
    for node in run.written:
        if stamp and run.logs[node].last_visit.stamp.table != stamp:
            detail = "it was written before another node showed a line that belongs in the table."
            yield Graded(Finding("left_out", detail, "run the playbook kubehosts.cluster.scale", node), WARNING)


def _about_the_api(run: Run) -> Iterator[Graded]:
    """Yield api_unavailable for each apiserver that did not answer, or else for a cluster that could not be asked.

    It is an error if the run verifies, was not stopped, and no apiserver answered its check. Otherwise it is a
    warning. A cluster that is not built yet gives no finding.
    """
    cluster = run.plan.cluster
    has_answered = any(check.available for check in run.checks.values())
    severity = ERROR if Stage.VERIFY in run.stages and not has_answered and not run.stopped else WARNING
    unavailable = {host: check.reason for host, check in run.checks.items() if check.present and not check.available}
    for host, reason in unavailable.items():
        yield Graded(Finding("api_unavailable", reason, host=host), severity)
    exists = cluster.api is ApiState.DOWN or (bool(cluster.reasons) and run.shows_a_cluster)
    if exists and not unavailable and run.playbook is not Playbook.UNINSTALL:
        yield Graded(
            Finding("api_unavailable", f"the cluster could not be asked. {some(cluster.reasons, 3)}"), severity
        )


def _about_the_run(run: Run) -> Iterator[Graded]:
    selection = run.plan.selection
    for finding in run.lost.values():
        # A refusal says itself what to do.
        refused = finding.kind not in ("unreachable", "restart_failed", "failed", "needs_root")
        yield Graded(finding._replace(fix="" if refused else None), ERROR)
    for host in selection.known_down:
        yield Graded(
            Finding(
                "known_down", "it is in etchosts_known_down, so it was not contacted, and its line stays.", host=host
            )
        )
    if run.in_play.isdisjoint(run.active) or (not run.stages and run.plan.scope.is_role):
        detail = "no node was worked on. Check the inventory (-i), its groups, --limit and the errors above."
        yield Graded(Finding("nothing_ran", detail))
    elif not run.stages:
        yield _about_no_stage(run)
        return
    if run.playbook is Playbook.UNINSTALL and not run.plan.covers_all_nodes:
        # The other nodes keep their names, which is what a limit is for here.
        yield from _about_missed(run, "the node was not updated")
        return
    outside = f"the node was not {'checked' if run.read_only else 'updated'}"
    severity = None if Stage.VERIFY in run.stages else WARNING
    no_visit = run.stages and run.stages <= {Stage.RESTART, Stage.RESTART_WORKER, Stage.RECONNECT, Stage.DNS}
    expected = run.control_planes if no_visit else run.active
    for node in expected:
        if node not in run.in_play and node not in run.lost and node not in selection.known_down:
            left_out = Finding("left_out", f"{outside}, since it is outside --limit or the play's hosts.", host=node)
            faults = list(_about_follower(run, node))
            yield from faults
            finding = about_left_out(run, node, has_faults=bool(faults)) or left_out
            yield Graded(finding, severity if finding.kind == "left_out" else None)
    joined = [(node.name, node.internal_ips) for check in run.checks.values() for node in check.nodes]
    for host in dict.fromkeys(
        [*run.plan.kept_out, *run.plan.hosts_at(joined, selection.writable(selection.listed_only()))]
    ):
        detail = f"{outside}, though the cluster has it as a Node."
        fix = f"add it to the group etchosts_nodes, and run {SCALE}" if selection.nodes_chosen else None
        yield Graded(Finding("left_out", detail, fix, host), severity)
    yield from _about_missed(run, outside)


def _about_no_stage(run: Run) -> Graded:
    if run.playbook is Playbook.AUDIT and run.plan.scope.is_direct:
        return Graded(Finding("nothing_ran", "audit has no tags, so nothing was checked.", "run it without --tags"))
    return Graded(Finding("nothing_ran", _NO_STAGE), WARNING)


def _about_follower(run: Run, node: str) -> Iterator[Graded]:
    """Yield the errors that an audit finds on a node outside the limit, once its guard has the table."""
    visit = checked_follower(run, node)
    if not (visit and visit.file):
        return
    graded = [
        *map(Graded, (*visit.file.findings, *visit.findings)),
        *_about_conflicts(run, node, visit.file.conflicts, written=False),
        *(Graded(finding) for group in changes.grouped({node: visit.file}) for finding in changes.drift(group)),
        *(about_pod for pod in visit.pods for about_pod in _about_pod(pod, repairs=False, severity=None)),
    ]
    for finding, severity in graded:
        if (severity or KINDS[finding.kind].writing) == ERROR:
            yield Graded(finding._replace(host=node), ERROR)


def _about_missed(run: Run, outside: str) -> Iterator[Graded]:
    for node in sorted(run.missed):
        finding = Finding(
            "left_out", f"{outside}, since a task was skipped or failed there. See the output above.", host=node
        )
        yield Graded(finding, WARNING if run.plan.scope.is_role else ERROR)


def _about_files(run: Run) -> Iterator[Graded]:
    for node, file in run.written.items():
        for finding in file.findings:
            if finding.kind in _MENDED_BY_WRITING:
                yield Graded(Finding(finding.kind, finding.detail + _MENDED_BY_WRITING[finding.kind], "", node))
            else:
                yield Graded(finding._replace(host=node))
        yield from _about_conflicts(run, node, file.conflicts, written=True)
    for node, file in run.audited.items():
        yield from (Graded(finding._replace(host=node)) for finding in file.findings)
        yield from _about_conflicts(run, node, file.conflicts, written=False)


def _owes_every_name(run: Run, node: str) -> bool:
    """Whether the run vouches for a real node's names, and was not told to do without some host."""
    is_real = run.logs[node].has_apiserver is not None
    return is_real and Stage.VERIFY in run.stages and not run.plan.selection.known_down


def misleading_conflicts(plan: Plan, node: str, conflicts: Iterable[Conflict]) -> list[Conflict]:
    """Return those that send another node's name elsewhere. Any other disagreement may be meant."""
    nodes = set(plan.selection.nodes) - {node}
    named = rows.by_name(row for row in plan.hosts if row.owner in nodes)
    unlisted = set(plan.cluster.unlisted_nodes)
    return [
        conflict
        for conflict in conflicts
        if conflict.name in unlisted or (conflict.name in named and not named[conflict.name].is_at([conflict.address]))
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
    severity = None if Stage.VERIFY in run.stages and (run.read_only or Stage.REFRESH in run.stages) else WARNING
    apiserver_is_named = False
    for result in log.results:
        yield from map(Graded, (*result.findings, *(result.visit.findings if result.visit else ())))
        repairs = not {Stage.REFRESH, Stage.REFRESH_APISERVER}.isdisjoint(result.stages)
        pods = result.visit.pods if result.visit else ()
        for pod in pods:
            if not (pod.apiserver and log.apiserver_restarted):
                yield from _about_pod(pod, repairs, None if repairs else severity)
                apiserver_is_named |= pod.apiserver and not pod.in_sync
    if log.apiserver_stale and Stage.REFRESH in run.stages and not (run.stopped or log.lost or apiserver_is_named):
        yield Graded(Finding("stale_pod", "the apiserver has a stale copy of the hosts file."), severity)


def _about_pod(pod: PodState, repairs: bool, severity: str | None) -> Iterator[Graded]:
    name = f"{pod.namespace}/{pod.name}".lstrip("/")
    if not pod.in_sync or (pod.repaired and not repairs):
        cause = "an orphaned mount of" if pod.state == State.ORPHANED else "a stale copy of"
        fix = None if pod.in_sync else pod.action
        yield Graded(Finding("stale_pod", f"{name} has {cause} the hosts file.", fix), severity)
    elif pod.state == State.ORPHANED and not pod.repaired:
        detail = f"{name} has the right names, but its mount is cut off from the node's file."
        yield Graded(Finding("orphaned_mount", detail, pod.action))


def _about_restarts(log: Log) -> Iterator[Graded]:
    for result in log.results:
        for note in (*(result.restart.notes if result.restart else ()), *(result.check.notes if result.check else ())):
            yield Graded(Finding("kubeconfig_passed_over", note))
        if result.restart and result.restart.outcome in (Outcome.SKIPPED, Outcome.DOWN):
            severity = NOTE if result.restart.outcome == Outcome.SKIPPED else WARNING
            yield Graded(Finding("restart_skipped", result.restart.reason), severity)
