# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the collection's actions have in common."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._base.errors import Error
from .._table.values import InvalidError
from .bastion import kubespray_hop
from .inventory import AnsibleView
from .run_folder import RunFolder

Result = dict[str, Any]

NO_PLAN = "This task needs the plan, which an earlier one makes. Start the playbook from its beginning."
_OLD_PYTHON = re.compile(r"Python 3\.\d+ or newer|SyntaxError|requires a minimum of Python")
_PYTHON_ADVICE = (
    "The Python that Ansible found on this node is too old. Install Python 3.9 or later there (on RHEL 8: dnf install"
    " python3.11), and set ansible_python_interpreter to its path. Up to ansible-core 2.19, Python 3.8 will do."
)


class _NoPlanError(Exception):
    pass


class Action(ActionBase):
    """A subclass gives its argument spec, and `act`."""

    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {}

    @abstractmethod
    def act(self) -> Result: ...

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        self.task_vars = task_vars or {}
        super().run(tmp, task_vars)
        self.host = str(self.task_vars["inventory_hostname"])
        self.check_mode = bool(self._task.check_mode)
        self.arguments = self.validate_argument_spec(self.ARGUMENTS)[1]  # type: ignore[no-untyped-call]
        try:
            return {"changed": False, **self.act()}
        except _NoPlanError:
            return failed(NO_PLAN)

    @cached_property
    def folder(self) -> RunFolder:
        folder = RunFolder.of(self.host)
        if folder is None:
            raise _NoPlanError
        return folder

    @cached_property
    def view(self) -> AnsibleView:
        return AnsibleView(self.task_vars, self._task, self._templar, self._loader)

    @property
    def linear_strategy(self) -> bool:
        """Whether all hosts of a batch finish a task before any starts the next."""
        return not str(self._task.get_play().strategy).endswith(("free", "host_pinned"))

    @property
    def hosts_served(self) -> list[str]:
        """The hosts for which a run_once task stands. The free strategy ignores that keyword."""
        batch = self.task_vars["ansible_play_batch"] if self.linear_strategy else ()
        return list(dict.fromkeys([self.host, *map(str, batch)]))

    def module(self, name: str, arguments: Mapping[str, object]) -> Result:
        """Run a module on the task's host, or on the one that it is delegated to. Raise Error unless it succeeds."""
        try:
            self._go_through_bastion()
            result = self._execute_module(module_name=name, module_args=dict(arguments), task_vars=self.task_vars)
        except InvalidError as error:
            raise Error(str(error)) from None
        except AnsibleError as error:
            # Ansible takes a node on which it can't make its temporary folder for unreachable.
            silent = isinstance(error, AnsibleConnectionFailure) and "temporary directory" not in error.message
            raise Error(_one_line(error.message), "unreachable" if silent else "failed") from None
        if result.get("failed") or _OLD_PYTHON.search(str(result.get("msg"))):
            output = f"{result.get('module_stdout') or ''} {result.get('module_stderr') or ''}".strip()
            if "kind" not in result and _OLD_PYTHON.search(f"{result.get('msg')} {output}"):
                raise Error(_PYTHON_ADVICE)
            raise Error(_one_line(f"{result.get('msg', '')} {output[-300:]}"), result.get("kind", "failed"))
        return dict(result)

    def _go_through_bastion(self) -> None:
        connection, target = self._connection, str(self._task.delegate_to or self.host)
        is_ssh = "bastion" in self.task_vars["hostvars"] and connection.has_option("ssh_extra_args")
        if is_ssh and (hop := kubespray_hop(self.task_vars, target, connection.get_option)):
            connection.set_option("ssh_common_args", f"{connection.get_option('ssh_common_args') or ''} {hop}")


def nothing_to_do(reason: str) -> Result:
    """Return the result of a task that had no work. Ansible shows it as ok: only a `when` may skip a task."""
    return {"msg": reason}


def failed(reason: str) -> Result:
    return {"failed": True, "msg": reason}


def _one_line(text: str) -> str:
    return " ".join(text.split())
