# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make the report from every node's log, and write it where etchosts_report says."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from ansible import context

from ..plugin_utils._ansible import registered
from ..plugin_utils._ansible.action import Action, Result, skipped
from ..plugin_utils._ansible.sharing import SharedValue
from ..plugin_utils._report import summary
from ..plugin_utils._report.commands import Commands, kept_options, scale_playbook
from ..plugin_utils._report.format import Report
from ..plugin_utils._report.report import make_report
from ..plugin_utils._table.plan import ROLE, Plan, Scope


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {"plan": {"type": "str", "required": True}}

    def act(self) -> Result:
        plan = Plan.unpack(self.arguments["plan"])
        scope = plan.scope
        if scope.playbook == ROLE and not self._is_last(scope):
            return {**skipped("Other hosts have yet to finish."), "run": scope.run}
        report = make_report(
            registered.run_so_far(self.task_vars["hostvars"], plan, self.check_mode), self._commands(scope)
        )
        try:
            _write(report, plan.report_path)
        except OSError as error:
            detail = f"etchosts_report could not be written: {error}. Choose a path in a folder that you can write."
            report["findings"].insert(
                0, {"kind": "failed", "severity": "error", "nodes": [], "detail": detail, "fix": ""}
            )
            report["ok"] = False
        lines = (summary.preview(plan) if scope.playbook == "preview" and report["ok"] else []) + summary.summary(
            report
        )
        # As text, which Ansible does not walk each time that a host reads this result.
        return {
            "run": scope.run,
            "json": json.dumps(report),
            "summary": "\n".join(" ".join(line.splitlines()) for line in lines),
            "failures": self._failures(report),
        }

    def _is_last(self, scope: Scope) -> bool:
        """Tell that no later `serial` batch, and no slower host under the free strategy, has still to run the role."""
        waiting = self.task_vars["ansible_play_hosts"]
        if self.linear_strategy:
            return (
                not waiting or waiting[-1] in self.task_vars["ansible_play_batch"] or not self._task.get_play().serial
            )
        finished = SharedValue(scope.run, "finished")
        with finished.locked():
            finished.set([*(finished.get() or []), self.host])
            everyone = set(waiting) <= set(finished.get())
        return everyone and SharedValue(scope.run, "summed up").once(lambda: self.host) == self.host

    def _failures(self, report: Report) -> dict[str, str]:
        """Return the play's hosts that are to fail. What is no such host's fault falls on the controller, if it can."""
        failures, hosts = summary.failures(report), list(map(str, self.task_vars["ansible_play_hosts"]))
        own = {host: failures[host] for host in hosts if host in failures}
        if own or not failures:
            return own
        errors = (finding["kind"] for finding in report["findings"] if finding["severity"] == "error")
        return {"localhost" if "localhost" in hosts else self.host: "; ".join(dict.fromkeys(errors))}

    def _commands(self, scope: Scope) -> Commands:
        given = context.CLIARGS.get("args", ())
        playbooks = os.path.dirname(self.task_vars["playbook_dir"])  # Our playbooks' last play is in a folder below.
        target = given[-1] if scope.playbook == ROLE and given else scale_playbook(given, playbooks)
        return Commands(kept_options(context.CLIARGS, self.view.vocabulary().variables), target)


def _write(report: Report, path: str | None) -> None:
    if not path:
        return
    target = Path(path).expanduser().resolve()
    text = json.dumps(report, indent=1) + "\n"
    if target.exists() and not target.is_file():
        target.write_text(text)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        partial.write_text(text)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
