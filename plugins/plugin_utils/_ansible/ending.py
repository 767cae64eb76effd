# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The end of a run: its report, made once, and the hosts that are to fail for it."""

from __future__ import annotations

import json
import os
from pathlib import Path

from .._report import summary
from .._report.format import Report
from .._report.report import make_report
from .run_folder import RunFolder, Shelf


def final_report(folder: RunFolder) -> Report:
    """Make the report from every node's log, and write it where etchosts_report says."""
    return folder.once(Shelf.REPORT, lambda: _make_and_write(folder))


def hosts_to_fail(folder: RunFolder) -> dict[str, str]:
    """Return each with its message. What is no live host's fault falls on the controller, if the limit lets it."""

    def choose() -> dict[str, str]:
        scope = folder.plan().scope
        failures = summary.failures(final_report(folder))
        gone = set(scope.failed_before)
        alive = [host for host in scope.hosts if host not in gone]
        at_fault = {host: failures[host] for host in alive if host in failures}
        if at_fault or not failures:
            return at_fault
        causes = summary.causes(final_report(folder))
        if "localhost" in alive:
            return {"localhost": f"The run fails because of {causes}."}
        return {alive[0]: f"{alive[0]} itself is in order. The run as a whole fails because of {causes}."}

    return folder.once(Shelf.FAILURES, choose)


def unanswered_errors(folder: RunFolder) -> str:
    """Return a role's errors if no host of its play has failed for them. The play itself chose whom to leave out."""
    if any(folder.log(host).has_failed for host in folder.plan().scope.hosts):
        return ""
    report = final_report(folder)
    findings = [finding for finding in report["findings"] if finding["kind"] != "left_out"]
    return summary.causes({**report, "findings": findings})


def _make_and_write(folder: RunFolder) -> Report:
    run = folder.so_far()
    report = make_report(run)
    try:
        if run.plan.report_path:
            _write(report, Path(run.plan.report_path).expanduser().resolve())
    except OSError as error:
        detail = f"etchosts_report could not be written: {error}. Choose a path in a folder that you can write."
        report["findings"].insert(0, {"kind": "failed", "severity": "error", "nodes": [], "detail": detail, "fix": ""})
        report["ok"] = False
    return report


def _write(report: Report, target: Path) -> None:
    text = json.dumps(report, indent=1) + "\n"
    if target.exists() and not target.is_file():
        target.write_text(text)  # Such as /dev/stdout.
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        partial.write_text(text)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
