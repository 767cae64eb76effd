# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the collection's actions have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._base.errors import Error
from .inventory import AnsibleView

Result = dict[str, Any]


class Action(ActionBase):
    """A subclass gives its argument spec, and `act`."""

    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]]

    @abstractmethod
    def act(self) -> Result: ...

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        self.task_vars = task_vars or {}
        super().run(tmp, task_vars)
        self.host = str(self.task_vars["inventory_hostname"])
        self.check_mode = bool(self._task.check_mode)
        self.arguments = self.validate_argument_spec(self.ARGUMENTS)[1]  # type: ignore[no-untyped-call]
        if self.arguments.get("plan") == "":
            message = "This task needs the plan, which an earlier one makes. Start the playbook from its beginning."
            return {"failed": True, "msg": message}
        return {"changed": False, **self.act()}

    @cached_property
    def view(self) -> AnsibleView:
        # Nothing public tells a role's parameter from an inventory variable of the same value.
        role = self._task._role
        parameters = {*self._task.get_vars(), *self._task.get_play().get_vars(), *(role.get_vars() if role else ())}
        return AnsibleView(self.task_vars, parameters, self._templar, self._loader)

    @property
    def linear_strategy(self) -> bool:
        """Whether all hosts of a batch finish a task before any starts the next."""
        return not str(self._task.get_play().strategy).endswith(("free", "host_pinned"))

    def module(self, name: str, arguments: Mapping[str, object]) -> Result:
        """Run a module on the task's host, and raise Error unless it succeeds."""
        try:
            result = self._execute_module(module_name=name, module_args=dict(arguments), task_vars=self.task_vars)
        except AnsibleError as error:
            # Ansible takes a node on which it can't make its temporary folder for unreachable.
            silent = isinstance(error, AnsibleConnectionFailure) and "temporary directory" not in error.message
            raise Error(_one_line(error.message), "unreachable" if silent else "failed") from None
        if result.get("failed"):
            output = str(result.get("module_stderr") or result.get("module_stdout") or "").strip()[-300:]
            raise Error(_one_line(f"{result.get('msg', '')} {output}"), result.get("kind", "failed"))
        return dict(result)


def skipped(reason: str) -> Result:
    return {"skipped": True, "msg": reason}


def _one_line(text: str) -> str:
    return " ".join(text.split())
