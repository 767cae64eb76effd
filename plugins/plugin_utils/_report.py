# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""From a run's records to its report. docs/report.md gives the format."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from ..module_utils._base.packing import unpack
from . import _changes as changes
from ._cluster_checks import check_cluster, check_kubelets
from ._commands import Commands
from ._findings import ERROR, KINDS, NOTE, SEVERITIES, WARNING, Finding
from ._run import Run
from ._step import ROLE

FORMAT_VERSION = 1
Report = dict[str, Any]

CONTROL_PLANE_STAGES = ("restart", "refresh_apiserver")
NODE_STAGES = ("write", "refresh", "restart_worker", "verify")
MENDED_BY_WRITING = {"localhost_missing": "; restored", "stray_marker": "; mended"}
ONLY_A_WRITE_DOES = ("adopted_kept", "adopted_dropped", "conflict_removed", "template_updated")


@dataclass
class Circumstances:
    check_mode: bool
    stage_expected: bool  # Whether the tags select any stage.
    commands: Commands
    bind_addresses: Callable[[str], Collection[str]]


def make_report(run: Run, circumstances: Circumstances) -> Report:
    return _Reporter(run, circumstances).report()


class _Reporter:
    def __init__(self, run: Run, circumstances: Circumstances) -> None:
        self.run, self.circumstances, self.plan = run, circumstances, run.plan()
        scope = run.get("run", "scope")
        self.playbook, self.in_play = scope["playbook"], set(scope["hosts"])
        self.records = {stage: run.all(stage) for stage in (*NODE_STAGES, *CONTROL_PLANE_STAGES) if run.has(stage)}
        self.verified = self.records.get("verify", {})
        self.looking = self.playbook == "audit" or self.records.keys() == {"verify"}
        self.files = self.records.get("write") or {host: r["file"] for host, r in self.verified.items() if "file" in r}
        self.answers = {host: record["api"] for host, record in self.verified.items() if "api" in record}
        down = set(self.plan.selection.known_down)
        self.active = [node for node in self.plan.selection.nodes if node not in down]
        self.lost = run.all("lost")
        self.changes: list[dict[str, Any]] = [
            {"nodes": nodes, **changes.classify(run.get("shared", key))}
            for key, nodes in self._alike("changes").items()
        ]

    def report(self) -> Report:
        findings = self._grouped()
        restarted = [
            {"node": host, "what": what, "downtime": record.get("downtime")}
            for stage, what in (("restart", "apiserver"), ("restart_worker", "kubelet"))
            for host, record in self.records.get(stage, {}).items()
            if record.get("outcome") == "restarted"
        ]
        refreshed = [
            {"node": host, "namespace": pod["namespace"], "name": pod["name"]}
            for host, pod in self._pods("refresh", "refresh_apiserver")
            if pod["repaired"]
        ]
        rows = [] if self.plan.errors else [*self.plan.hosts, *self.plan.load_balancer, *self.plan.services]
        return {
            "format_version": FORMAT_VERSION,
            "playbook": self.playbook,
            "check_mode": self.circumstances.check_mode,
            "ok": not any(finding["severity"] == ERROR for finding in findings),
            "nodes": self._nodes(),
            "table": [{"for": row.owner, "addresses": list(row.addresses), "names": row.names} for row in rows],
            "changes": self.changes,
            "no_longer_resolve": [
                {"nodes": nodes, "names": json.loads(unpack(self.run.get("shared", key)))}
                for key, nodes in self._alike("unresolved").items()
            ],
            "restarted": restarted,
            "refreshed": refreshed,
            "skipped_checks": self._skipped_checks(),
            "findings": findings,
        }

    def _alike(self, key: str) -> dict[str, list[str]]:
        """Group the nodes whose files have the same shared text under this key, the largest group first."""
        groups = defaultdict(list)
        for host, record in self.files.items():
            if key in record:
                groups[record[key]].append(host)
        return dict(sorted(groups.items(), key=lambda item: -len(item[1])))

    def _nodes(self) -> dict[str, list[str]]:
        states: dict[str, list[str]] = {
            state: [] for state in ("changed", "unchanged", "failed", "unreachable", "left_out")
        }
        missed = self._missed()
        for node in self.active:
            if node in self.lost:
                state = "unreachable" if self.lost[node][0] == "unreachable" else "failed"
            elif node not in self.in_play or node in missed:
                state = "left_out"
            else:
                state = "changed" if self.records.get("write", {}).get(node, {}).get("changed") else "unchanged"
            states[state].append(node)
        return {**states, "known_down": self.plan.selection.known_down}

    def _missed(self) -> set[str]:
        """Find the play's nodes on which a stage never ran: Ansible drops a host that failed earlier without a word."""
        if self.run.get("run", "stopped"):
            return set()
        control_planes = set(self.plan.selection.control_planes)
        return {
            node
            for stage, records in self.records.items()
            for node in self.active
            if node in self.in_play and node not in records and node not in self.lost
            if stage in NODE_STAGES or node in control_planes
        }

    def _pods(self, *stages: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for stage in stages:
            for host, record in self.records.get(stage, {}).items():
                yield from ((host, pod) for pod in record.get("pods", ()))

    def _skipped_checks(self) -> list[str]:
        if not self.verified or self.run.get("run", "stopped"):
            return []
        if not any(record["real"] for record in self.verified.values()):
            return ["pods, resolver, other owners and API (etchosts_path is not /etc/hosts)"] if self.looking else []
        if any(info["available"] for info in self.answers.values()):
            return []
        if self.answers:
            why = "no apiserver answered"
        elif self.plan.selection.control_planes:
            why = "no control plane was asked"
        else:
            why = "no control plane is known; list them in the group etchosts_control_plane"
        return [f"Nodes against the inventory, and apiserver to kubelet ({why})"]

    def _graded(self) -> Iterator[tuple[Finding, str | None]]:
        """Yield each finding, with a severity where the run's circumstances replace the kind's own."""
        yield from ((finding, None) for finding in self.plan.findings)
        if self.plan.errors or (self.playbook == "preview" and self.plan.selection.nodes):
            return
        yield from self._run_findings()
        yield from ((finding, None) for finding in self._file_findings())
        yield from self._pod_findings()
        for host, record in self.records.get("restart", {}).items():
            if record.get("outcome") in ("skipped", "down"):
                yield (
                    Finding("restart_skipped", record["reason"], host),
                    NOTE if record["outcome"] == "skipped" else WARNING,
                )
        yield from ((f, None) for f in check_cluster(self.plan, self.answers, self.circumstances.bind_addresses))
        # A dry run has written nothing, so the names that it would add can't resolve yet.
        if not (self.circumstances.check_mode and "write" in self.records):
            yield from ((finding, None) for finding in check_kubelets(self.plan, self.answers))

    def _run_findings(self) -> Iterator[tuple[Finding, str | None]]:
        for host, (kind, detail) in self.lost.items():
            # A refusal says itself what to do.
            yield (
                Finding(kind, detail, host, None if kind in ("unreachable", "restart_failed", "failed") else ""),
                ERROR,
            )
        for host in self.plan.selection.known_down:
            yield Finding("known_down", "not contacted; its entry stays.", host), None
        reached = any(node in self.in_play for node in self.active)
        if not reached or (not self.records and self.circumstances.stage_expected):
            detail = "no node was worked on. Check the inventory (-i), its groups, --limit and the errors above."
            yield Finding("nothing_ran", detail), None
        elif not self.records:
            yield (
                Finding("nothing_ran", "the tags select none of the stages etchosts, refresh, restart and verify."),
                WARNING,
            )
            return
        outside = "not checked" if self.looking else "not updated"
        restarts_only = self.records.keys() <= {"restart", "restart_worker"}
        for node in self.plan.selection.control_planes if restarts_only and self.records else self.plan.selection.nodes:
            if node not in self.in_play and node not in self.lost and node not in self.plan.selection.known_down:
                finding = Finding("left_out", f"{outside}, being outside --limit or the play's hosts.", node)
                yield finding, None if "verify" in self.records else WARNING
        for node in sorted(self._missed()):
            finding = Finding("left_out", f"{outside}: a task was skipped or failed there (see above).", node)
            yield finding, WARNING if self.playbook == ROLE else ERROR

    def _file_findings(self) -> Iterator[Finding]:
        for host, record in self.files.items():
            for found in record["findings"] or ():
                kind = found["kind"]
                if kind in MENDED_BY_WRITING and not self.looking:
                    yield Finding(kind, found["detail"] + MENDED_BY_WRITING[kind], host, "")
                elif not (self.looking and kind in ONLY_A_WRITE_DOES):
                    yield Finding(kind, found["detail"], host, found.get("fix"))
            if record["entries_off"] and self.playbook != "uninstall":
                detail = "populate_inventory_to_hosts_file is false, so the file gets no node entries."
                yield Finding("entries_off", detail, host, "remove that variable if you want them")
        if "write" not in self.records:
            for change in self.changes:
                for finding in changes.drift(change):
                    yield from (finding._replace(host=host) for host in change["nodes"])

    def _pod_findings(self) -> Iterator[tuple[Finding, str | None]]:
        # Stale pods fail a run only if it was to verify, and has not been told to leave them.
        strict = "verify" in self.records and (self.looking or "refresh" in self.records)
        for stage in ("refresh", "refresh_apiserver", "verify"):
            for host, pod in self._pods(stage):
                name = f"{pod['namespace']}/{pod['name']}"
                if not pod["in_sync"] or (pod["repaired"] and stage == "verify"):
                    cause = "a stale copy of" if pod["state"] == "stale" else "an orphaned mount of"
                    finding = Finding("stale_pod", f"{name} has {cause} the hosts file.", host)
                    yield finding._replace(fix=None if pod["repaired"] else pod["action"]), None if strict else WARNING
                elif pod["state"] == "orphaned" and not pod["repaired"]:
                    detail = f"{name} has the right names, but its mount is cut off from the node's file."
                    yield Finding("orphaned_mount", detail, host, pod["action"]), None

    def _grouped(self) -> list[dict[str, Any]]:
        ignored = self.plan.ignored_kinds if self.playbook == "audit" else []
        groups: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
        for finding, severity in self._graded():
            kind = KINDS[finding.kind]
            if finding.kind not in ignored:
                severity = severity or (kind.looking if self.looking else kind.writing)
                fix = kind.fix if finding.fix is None else finding.fix
                groups[severity, finding.kind, finding.detail, fix] += [finding.host] if finding.host else []
        order = list(KINDS)
        ranked = sorted(groups.items(), key=lambda item: (SEVERITIES.index(item[0][0]), order.index(item[0][1])))
        return [
            {
                "kind": kind,
                "severity": severity,
                "nodes": nodes,
                "detail": detail,
                "fix": self.circumstances.commands.fill(fix, nodes),
            }
            for (severity, kind, detail, fix), nodes in ranked
        ]
