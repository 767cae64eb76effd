# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""From a run to its report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...module_utils._base.records import unpacked
from ...module_utils._control.outcome import Outcome
from ...module_utils._visit.records import Stage
from .._table.plan import Playbook
from . import changes
from .cluster_checks import need_for_names
from .commands import fill
from .dns import coredns
from .format import (
    FORMAT_VERSION,
    NODE_STATES,
    ChangeGroup,
    GradedFinding,
    LostNames,
    RefreshedPod,
    Report,
    RestartedService,
)
from .grading import Graded, grade
from .kinds import ERROR, KINDS, SEVERITIES
from .run import Run


def make_report(run: Run) -> Report:
    plan = run.plan
    drift = changes.grouped(run.audited)
    findings = _grouped(run, grade(run, drift))
    rows = (
        [] if plan.errors or run.playbook is Playbook.UNINSTALL else [*plan.hosts, *plan.load_balancer, *plan.services]
    )
    return {
        "format_version": FORMAT_VERSION,
        "playbook": run.playbook.value,
        "check_mode": run.check_mode,
        "ok": not any(finding["severity"] == ERROR for finding in findings),
        "nodes": _nodes(run),
        "control_planes": run.control_planes,
        "distributions": {node: log.distribution for node, log in run.logs.items() if log.distribution},
        "followed_nodes": run.followed,
        "table": [{"for": row.owner, "addresses": list(row.addresses), "names": list(row.names)} for row in rows],
        "changes": changes.grouped(run.written) if run.written else drift,
        "no_longer_resolve": _lost_names(run),
        "restarted": list(_restarted(run)),
        "refreshed": list(_refreshed(run)),
        "coredns": coredns(run),
        "stored_table": _stored_table(run),
        "not_looked_at": [] if run.plan.errors else list(plan.cluster.unlisted_nodes),
        "needs_names_because": _needs_names_because(run),
        "skipped_checks": _skipped_checks(run),
        "findings": findings,
    }


def _stored_table(run: Run) -> ChangeGroup | None:
    """Return what the run changes for the nodes that follow the cluster's table, visited or not."""
    decision = run.plan.decision
    if not (run.has_stored and (decision.added or decision.removed)):
        return None
    return changes.classify([], decision.added, decision.removed)


def _needs_names_because(run: Run) -> list[str] | None:
    uses = run.plan.cluster.needs_names_because
    return need_for_names(run.checks) if uses is None else list(uses)


def _nodes(run: Run) -> dict[str, list[str]]:
    selection = run.plan.selection
    states: dict[str, list[str]] = {state: [] for state in NODE_STATES}
    was_refused = bool(run.plan.decision.refusals) and not (run.written or run.read_only)
    for node in run.active:
        if node in run.lost:
            state = "unreachable" if run.lost[node].kind == "unreachable" else "failed"
        elif (
            node not in run.in_play
            or node in run.missed
            or was_refused
            or (not run.stages and run.playbook is not Playbook.PREVIEW)
        ):
            state = "left_out"
        else:
            state = "changed" if node in run.written and run.written[node].changed else "unchanged"
        states[state].append(node)
    in_table = {row.owner for row in run.plan.hosts}
    listed = set(selection.listed)
    return {
        **states,
        "known_down": list(selection.known_down),
        "listed_only": [host for host in selection.listed_only() if host in in_table],
        "written_only": [
            node for node in run.active if node not in (listed if run.playbook is Playbook.UNINSTALL else in_table)
        ],
    }


def _lost_names(run: Run) -> list[LostNames]:
    alike = defaultdict(list)
    for node, file in run.written.items():
        if file.unresolved:
            alike[file.unresolved].append(node)
    groups: list[LostNames] = [{"nodes": nodes, "names": unpacked(names)} for names, nodes in alike.items()]
    return sorted(groups, key=lambda group: -len(group["nodes"]))


def _restarted(run: Run) -> Iterator[RestartedService]:
    for stage, what in (
        (Stage.RESTART, "apiserver"),
        (Stage.RECONNECT, "apiserver"),
        (Stage.RESTART_WORKER, "kubelet"),
    ):
        for node, log in run.logs.items():
            restart = log.restart(stage)
            if restart and restart.outcome == Outcome.RESTARTED:
                yield {"node": node, "what": what, "downtime": restart.downtime}


def _refreshed(run: Run) -> Iterator[RefreshedPod]:
    for stage in (Stage.REFRESH, Stage.REFRESH_APISERVER):
        for node, log in run.logs.items():
            visit = log.visit(stage)
            pods = visit.pods if visit else ()
            for pod in pods:
                if pod.repaired and not (pod.apiserver and log.apiserver_restarted):
                    yield {"node": node, "namespace": pod.namespace, "name": pod.name}


def _skipped_checks(run: Run) -> list[str]:
    visits = [visit for log in run.logs.values() if (visit := log.visit(Stage.VERIFY))]
    if not visits or run.stopped or any(check.available for check in run.checks.values()):
        return []
    if not any(visit.kind for visit in visits):
        return (
            ["The pods, the resolver and the API were not checked, since etchosts_path is not /etc/hosts"]
            if run.read_only
            else []
        )
    if run.checks:
        why = "no apiserver answered"
    elif run.control_planes:
        why = "no control plane was asked"
    else:
        why = "none of these nodes has an apiserver. Put the control planes in the group etchosts_control_plane"
    return [f"The cluster's Nodes and the way to its kubelets were not checked, since {why}"]


def _with_full_stop(detail: str) -> str:
    return detail if detail.endswith((".", "?")) or detail.rpartition(" ")[2].startswith("/") else f"{detail}."


def _grouped(run: Run, graded: Iterable[Graded]) -> list[GradedFinding]:
    ignored = run.plan.ignored_kinds if run.playbook is Playbook.AUDIT else []
    groups: dict[tuple[str, str, str, str], dict[str, None]] = defaultdict(dict)
    for finding, given_severity in graded:
        kind = KINDS[finding.kind]
        if finding.kind not in ignored:
            severity = given_severity or (kind.read_only if run.read_only else kind.writing)
            fix = kind.fix if finding.fix is None else finding.fix
            hosts = groups[severity, finding.kind, _with_full_stop(finding.detail), fix]
            if finding.host:
                hosts[finding.host] = None
    findings: list[GradedFinding] = [
        {
            "kind": kind,
            "severity": severity,
            "nodes": [*nodes],
            "detail": detail,
            "fix": fill(fix, run.plan.scope.commands, [*nodes]),
        }
        for (severity, kind, detail, fix), nodes in groups.items()
    ]
    order = list(KINDS)
    return sorted(findings, key=lambda group: (SEVERITIES.index(group["severity"]), order.index(group["kind"])))
