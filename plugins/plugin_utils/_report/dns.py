# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The stage `dns` in the report."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._base.finding import SCALE, Finding
from ...module_utils._base.records import unpacked
from ...module_utils._dns.records import DnsResult
from .._table.plan import Plan
from . import changes
from .format import CoreDns
from .run import Run


def is_due(plan: Plan) -> bool:
    """Every run looks for our entries, whatever the variable says, but for an uninstall of only some of the nodes."""
    return plan.scope.playbook != "uninstall" or plan.covers_all_nodes


def dns_findings(run: Run) -> Iterator[Finding]:
    results = _results(run)
    for result in results.values():
        yield from result.findings
    if "dns" not in run.stages or not is_due(run.plan) or run.stopped or coredns(run):
        return
    causes = "".join(f" {node}: {result.unavailable.rstrip('.')}." for node, result in results.items())
    detail = f"CoreDNS was not looked at, since no control plane of this run could reach the API.{causes}"
    if run.plan.coredns is None:
        yield from [Finding("check_skipped", detail)] if results and run.playbook == "uninstall" else ()
    elif results or run.lost or not _on_scratch_files(run):
        yield Finding("dns_failed", detail, f"run {SCALE} with a control plane that is up")


def coredns(run: Run) -> CoreDns | None:
    for node, result in _results(run).items():
        if not result.unavailable:
            pairs = unpacked(result.changes) if result.changes else {"added": (), "removed": ()}
            change = changes.classify([node], **pairs)
            return {"changed": result.changed, "change": change, "names": result.names, "pods": result.pods}
    return None


def _results(run: Run) -> dict[str, DnsResult]:
    return {node: result.dns for node, log in run.logs.items() for result in log.results if result.dns}


def _on_scratch_files(run: Run) -> bool:
    """They are no part of a cluster. A visit tells no kind of node there, and the stage passes without a result."""
    results = [result for log in run.logs.values() for result in log.results]
    return bool(results) and not any(result.visit and result.visit.kind for result in results)
