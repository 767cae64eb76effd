# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A report as a few lines that a person reads at a glance, however many nodes there are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from ...module_utils._base.errors import count, some
from ...module_utils._base.finding import Finding
from .._table.plan import Plan, Playbook
from . import changes
from .format import NODE_STATES, GradedFinding, Report, RestartedService
from .kinds import ERROR, KINDS, WARNING

_REFUSALS = ("name_in_use", "loss_guard", "later_release", "overtaken", "table_not_stored")
MOST_GROUPS = 4  # Of changes, and of findings of one kind.


def summary(report: Report) -> list[str]:
    findings = [finding for finding in report["findings"] if not KINDS[finding["kind"]].hide_in_summary]
    invalid = [finding for finding in findings if finding["kind"] == "invalid_inventory"]
    if invalid:
        return inventory_errors(
            Finding(error["kind"], error["detail"], host=host) for error in invalid for host in error["nodes"] or [""]
        )
    skipped = "".join(f" {check}." for check in report["skipped_checks"])
    if report["playbook"] == Playbook.PREVIEW:
        return list(_findings(findings))
    if any(finding["kind"] == "nothing_ran" for finding in findings):
        return ["No node was looked at.", *_findings(findings)]
    if _was_refused(report):
        return ["The run was refused, and nothing was written.", *_findings(findings)]
    if report["playbook"] == Playbook.AUDIT:
        return [
            *_need_for_names(report),
            _verdict(report, findings) + skipped,
            *_bystanders(report),
            *_findings(findings),
        ]
    dry = (
        ["This was a dry run, so nothing was touched. A real run would end like this:"] if report["check_mode"] else []
    )
    need = _need_for_names(report) if report["playbook"] == Playbook.UNINSTALL else ()
    return [*need, *dry, _headline(report) + skipped, *_work(report), *_bystanders(report), *_findings(findings)]


def _was_refused(report: Report) -> bool:
    """Whether the decision has stopped the run before its first visit."""
    has_refusal = any(finding["kind"] in _REFUSALS for finding in report["findings"])
    return has_refusal and not any(report["nodes"][state] for state in ("changed", "unchanged", "failed"))


def failures(report: Report) -> dict[str, str]:
    """Say for each host why the run fails. The empty name stands for the run as a whole."""
    kinds: dict[str, dict[str, None]] = defaultdict(dict)
    for finding in report["findings"]:
        if finding["severity"] != ERROR:
            continue
        for host in finding["nodes"] or [""]:
            kinds[host][finding["kind"]] = None
    return {
        host: "; ".join(f"{kind} ({host})" if host else kind for kind in its_kinds) + "."
        for host, its_kinds in kinds.items()
    }


def causes(report: Report) -> str:
    errors = (finding for finding in report["findings"] if finding["severity"] == ERROR)
    return some(list(dict.fromkeys(f"{finding['kind']}{_on(finding['nodes'])}" for finding in errors)), MOST_GROUPS)


def inventory_errors(errors: Iterable[Finding]) -> list[str]:
    """List every error. This list is never cut short, so that one pass over the inventory mends it."""
    hosts: dict[str, list[str]] = defaultdict(list)
    for error in errors:
        its_hosts = hosts[error.detail]
        if error.host:
            its_hosts.append(error.host)
    lines = [f"{some(names)}: {detail}" if names else detail for detail, names in hosts.items()]
    return [f"The inventory has {count(len(lines), 'error')}. Nothing was written.", *lines]


def preview(plan: Plan) -> list[str]:
    """Show the table, with each address's source, and why each host is or is not a node."""
    nodes = set(plan.selection.nodes)
    lines = []
    for row in [*plan.hosts, *plan.load_balancer, *plan.services]:
        if row.keep and not (row.addresses and row.names):
            what = (
                "its line is not known without its facts"
                if row.owner in nodes
                else "its line is not known without the API"
            )
            lines.append(f"# {row.owner}: {what}. So far: {' '.join([*row.addresses, *row.names]) or 'nothing'}")
            continue
        role = "" if row.owner in nodes or row in plan.load_balancer else ", not a node"
        doubt = " unless its facts or its Node give another" if row.owner in plan.needs_facts else ""
        for address, likely_source in row.addresses.items():
            source = likely_source + doubt
            origin = source if source == row.owner else f"{row.owner}, from {source}{role}"
            lines.append(f"{address} {' '.join(row.names)}  # {origin}")
    lines += [f"{line}  # etchosts_extra_entries, on {count(number, 'node')}" for line, number in plan.extra.items()]
    lines += [f"# {reason}: {', '.join(hosts)}" for reason, hosts in plan.selection.reasons.items() if hosts]
    written = count(len(nodes) - len(plan.selection.known_down), "node")
    return [f"{count(len(plan.hosts), 'host')} listed, {written} to write:", *lines]


def _total(report: Report) -> str:
    return count(sum(len(report["nodes"][state]) for state in NODE_STATES), "node")


def _need_for_names(report: Report) -> Iterator[str]:
    uses = report["needs_names_because"]
    if uses:
        yield f"This cluster needs the names: {'; '.join(uses)}."
    elif uses is not None:
        yield (
            "Kubernetes itself does not need the names here: it reaches kubelets, etcd and the API by address. Only"
            " other programs that use node names do."
        )


def _verdict(report: Report, findings: Sequence[GradedFinding]) -> str:
    numbers = {severity: sum(finding["severity"] == severity for finding in findings) for severity in (ERROR, WARNING)}
    problems = ", ".join(count(number, severity) for severity, number in numbers.items() if number)
    if unseen := report["not_looked_at"]:
        return (
            f"Audit of {_total(report)}: {problems or 'these are in order'}. It could not look at {some(unseen, 40)},"
            " which the inventory lacks."
        )
    return f"Audit of {_total(report)}: {problems or 'no problems'}."


def _headline(report: Report) -> str:
    states = [f"{len(nodes)} {state.replace('_', ' ')}" for state in NODE_STATES if (nodes := report["nodes"][state])]
    return f"{_total(report)}: {', '.join(states) or 'none found'}."


def _bystanders(report: Report) -> Iterator[str]:
    # Their own finding names these.
    windows = {host for finding in report["findings"] if finding["kind"] == "windows_node" for host in finding["nodes"]}
    for key, words in (
        ("listed_only", "These hosts are in the table, but were not written, since they are not nodes"),
        ("written_only", "These nodes were written, but have no line in the table"),
    ):
        if hosts := [host for host in report["nodes"][key] if host not in windows]:
            yield f"{words}: {some(hosts, 40)}"


def _work(report: Report) -> Iterator[str]:
    if report["playbook"] == Playbook.UNINSTALL:
        # One list, though most nodes keep their own name on another line. The report has each node's.
        if gone := sorted({name for group in report["no_longer_resolve"] for name in group["names"]}):
            cleaned = [node for group in report["no_longer_resolve"] for node in group["nodes"]]
            where = _who(cleaned) if report["nodes"]["left_out"] else "some or all nodes"
            yield f"Names that stop resolving on {where}, and in a pod at its next start: {some(gone, 40)}"
    elif report["nodes"]["changed"]:
        for change in report["changes"][:MOST_GROUPS]:
            yield f"{_who(change['nodes'])}: {changes.describe(change)}"
        if rest := [node for change in report["changes"][MOST_GROUPS:] for node in change["nodes"]]:
            yield f"{_who(rest)}: there are other changes. Set etchosts_report to a path to see them all."
    if stored := report["stored_table"]:
        yield f"The cluster's table, for every node that follows it: {changes.describe(stored)}"
    if (dns := report["coredns"]) and dns["changed"]:
        served = f". {count(dns['pods'], 'pod')} gave all {count(dns['names'], 'name')}." if dns["names"] else ""
        yield f"CoreDNS: {changes.describe(dns['change']) or 'mended our stanza'}{served}"
    for what, label in (("apiserver", "kubelet and apiserver"), ("kubelet", "kubelet")):
        if restarts := [_restart(item) for item in report["restarted"] if item["what"] == what]:
            yield f"Restarted {label} on {some(restarts)}"
    if pods := [f"{pod['namespace']}/{pod['name']}" for pod in report["refreshed"]]:
        nodes = count(len({pod["node"] for pod in report["refreshed"]}), "node")
        pods.sort(key=lambda pod: "apiserver" not in pod)
        yield f"Refreshed {count(len(pods), 'pod')} on {nodes} without a restart: {some(pods, 3)}"


def _restart(item: RestartedService) -> str:
    return f"{item['node']} (down {item['downtime']:.1f} s)" if item["downtime"] else str(item["node"])


def _who(nodes: Sequence[str]) -> str:
    return nodes[0] if len(nodes) == 1 else f"{len(nodes)} nodes ({some(nodes, 3)})"


def _findings(findings: Sequence[GradedFinding]) -> Iterator[str]:
    """Yield the findings, the worst first. Those with the same fix stand together, above that fix."""
    by_fix: dict[tuple[str, str], list[GradedFinding]] = defaultdict(list)
    for finding in _first_few_of_each_kind(findings):
        by_fix[finding["fix"], "" if finding["fix"] else finding["kind"]].append(finding)
    for (fix, _kind), alike in by_fix.items():
        yield from _lines_for(alike)
        if fix:
            yield f"  Fix: {fix}"


def _first_few_of_each_kind(findings: Sequence[GradedFinding]) -> Iterator[GradedFinding]:
    for _key, group in groupby(findings, lambda finding: (finding["severity"], finding["kind"])):
        alike = list(group)
        shown = alike[:MOST_GROUPS]
        rest = alike[MOST_GROUPS:]
        yield from shown
        if rest:
            nodes = list(dict.fromkeys(node for finding in rest for node in finding["nodes"]))
            detail = f"there are {len(rest)} more. Set etchosts_report to a path to see them all."
            yield {**shown[-1], "nodes": nodes, "detail": detail}


def _lines_for(findings: Sequence[GradedFinding]) -> Iterator[str]:
    """Yield a line for each of these findings with one fix. Several kinds on the same nodes share a line."""
    lines: list[list[GradedFinding]] = []
    for finding in findings:
        line = next((line for line in lines if _belongs_to(line, finding)), None)
        if line:
            line.append(finding)
        else:
            lines.append([finding])
    for first, *others in lines:
        kinds = ", ".join(finding["kind"] for finding in (first, *others))
        more = "".join(f" Also, {finding['detail']}" for finding in others)
        yield f"{first['severity'].upper()} {kinds}{_on(first['nodes'])}: {first['detail']}{more}"


def _belongs_to(line: Sequence[GradedFinding], finding: GradedFinding) -> bool:
    is_alike = (finding["severity"], finding["nodes"]) == (line[0]["severity"], line[0]["nodes"])
    return is_alike and all(other["kind"] != finding["kind"] for other in line)


def _on(nodes: Sequence[str]) -> str:
    return f" on {some(nodes)}" if nodes else ""
