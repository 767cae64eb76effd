# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that end a run. They are two because Ansible drops the statistics of a task that fails."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from ansible import context

from . import _summary as wording
from . import _values as values
from ._commands import Commands, kept_options, scale_playbook
from ._plan_steps import settled
from ._report import Circumstances, Report, make_report
from ._step import ROLE, Result, Step, skipped
from ._values import InvalidError, Variables

STAGE_TAGS = {"etchosts", "refresh", "verify"}
MORE_TO_COME = "Other hosts have yet to finish."


def report(step: Step) -> Result:
    """Make the report, write it where the user asked, and hand it to AWX as `set_stats` would."""
    playbook = settled(step)["playbook"]
    if playbook == ROLE and (_others_to_come(step) or not step.run.claim("report")):
        return skipped(MORE_TO_COME)
    made = make_report(step.run, _circumstances(step, playbook))
    try:
        _write(made, step.run.plan().report_path)
    except OSError as error:
        detail = f"etchosts_report could not be written: {error}. Choose a path in a folder that you can write."
        made["findings"].insert(0, {"kind": "failed", "severity": "error", "nodes": [], "detail": detail, "fix": ""})
        made["ok"] = False
    lines = wording.summary(made)
    if playbook == "preview" and made["ok"]:
        lines = wording.preview(step.run.plan()) + lines
    step.run.put("run", "ending", {"lines": lines, "failure": wording.failure(made), "by": step.host})
    return {"changed": False, "ansible_stats": {"data": {"kubehosts": made}, "per_host": False, "aggregate": False}}


def summary(step: Step) -> Result:
    """Print the summary. In our playbooks, whose plays carry on past failures to get here, also give the verdict."""
    ending = step.run.get("run", "ending")
    if not ending or ending["by"] != step.host:
        return skipped(MORE_TO_COME)
    step.run.put("run", "closed", True)
    result: Result = {"changed": False, "summary": ending["lines"], "_ansible_verbose_always": True}
    if ending["failure"] and settled(step)["playbook"] != ROLE:
        result |= {"failed": True, "msg": ending["failure"]}
    return result


def _others_to_come(step: Step) -> bool:
    """Tell whether a later `serial` batch, or a slower host under the `free` strategy, has still to run the role."""
    if not step.lockstep:
        step.run.put("finished", step.host, True)
    done = step.task_vars["ansible_play_batch"] if step.lockstep else {*step.run.all("finished"), *step.run.all("lost")}
    waiting = list(step.task_vars["ansible_play_hosts"])
    return waiting[-1] not in done if step.lockstep else not set(waiting) <= set(done)


def _circumstances(step: Step, playbook: str) -> Circumstances:
    given = context.CLIARGS.get("args", ())
    playbooks = os.path.dirname(step.task_vars["playbook_dir"])  # This play is in a folder below them.
    target = given[-1] if playbook == ROLE and given else scale_playbook(given, playbooks)
    tags = set(step.task_vars["ansible_run_tags"])
    selected = (STAGE_TAGS if "all" in tags else STAGE_TAGS & tags) - set(step.task_vars["ansible_skip_tags"])

    def bind_addresses(host: str) -> list[str]:
        # With access_ip, the table's address is not the one that kubelet binds.
        variables = Variables(step.task_vars["hostvars"][host])
        with suppress(InvalidError):
            return [address for name in ("ip", "ip6") if (address := variables.get(name, values.any_address))]
        return []

    return Circumstances(
        step.check_mode, bool(selected), Commands(kept_options(context.CLIARGS), target), bind_addresses
    )


def _write(made: Report, path: str | None) -> None:
    if not path:
        return
    target = Path(path).expanduser().resolve()
    text = json.dumps(made, indent=1) + "\n"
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
