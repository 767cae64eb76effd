# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs one step of the collection's roles on the controller."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ..plugin_utils import _node_steps, _plan_steps, _report_steps
from ..plugin_utils._inventory import AnsibleView
from ..plugin_utils._run import Run
from ..plugin_utils._step import Result, Step

STEPS: dict[str, Callable[[Step], Result]] = {
    "plan": _plan_steps.plan,
    "gather": _plan_steps.gather,
    "write": _node_steps.write,
    "refresh": _node_steps.refresh,
    "restart": _node_steps.restart,
    "restart_worker": _node_steps.restart_worker,
    "refresh_apiserver": _node_steps.refresh_apiserver,
    "verify": _node_steps.verify,
    "report": _report_steps.report,
    "summary": _report_steps.summary,
}


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        arguments = self._task.args
        if arguments.get("do") not in STEPS:
            return {"failed": True, "msg": f"do must be one of {', '.join(STEPS)}."}
        play, role = self._task.get_play(), self._task._role
        parameters = {*self._task.get_vars(), *play.get_vars(), *(role.get_vars() if role else ())}
        step = Step(
            run=self._find_run(task_vars),
            arguments=arguments,
            task_vars=task_vars,
            view=AnsibleView(task_vars, parameters, self._templar, self._loader),
            check_mode=bool(self._task.check_mode),
            lockstep=not str(play.strategy).endswith(("free", "host_pinned")),
            execute=partial(self._execute, task_vars),
        )
        return STEPS[arguments["do"]](step)

    def _execute(self, task_vars: dict[str, Any], name: str, arguments: dict[str, Any], check_mode: bool) -> Result:
        usual, self._task.check_mode = self._task.check_mode, check_mode
        try:
            return dict(self._execute_module(module_name=name, module_args=arguments, task_vars=task_vars))
        finally:
            self._task.check_mode = usual

    def _find_run(self, task_vars: dict[str, Any]) -> Run:
        """Find the records that this task belongs to. One process may run our roles and playbooks many times."""
        root = Path(constants.DEFAULT_LOCAL_TMP) / "kubehosts"  # type: ignore[attr-defined]
        index, do = Run(root), self._task.args["do"]
        # A playbook's last play may be on a host that the first one was not on.
        registered = None if "playbook" in self._task.args else task_vars.get("__kubehosts_plan", {}).get("run")
        if do != "plan":
            if registered:
                return Run(root / registered)
            latest = index.get("run", "latest")
            if latest and not Run(root / latest).get("run", "closed"):
                return Run(root / latest)
        # A task keeps its id in every `serial` batch.
        index.put("run", "latest", self._task._uuid)
        return Run(root / self._task._uuid)
