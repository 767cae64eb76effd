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
from ...module_utils._base.records import packed
from .._table import groups as group_rules
from .._table.settings import hosts_path, is_system
from .._table.values import InvalidError
from . import private
from .bastion import kubespray_hop
from .inventory import AnsibleView
from .node_code import Program, packed_sources
from .play_patterns import PlayPatterns
from .run_folder import RunFolder, Shelf
from .templating import Templated
from .this_machine import hosts_elsewhere

Result = dict[str, Any]

NO_PLAN = "This task needs the plan, which an earlier one makes. Start the playbook from its beginning."
_OLD_PYTHON = re.compile(r"Python 3\.\d+ or newer|SyntaxError|requires a minimum of Python")
_PYTHON_ADVICE = (
    "The Python that Ansible found on this node is too old. Install Python 3.9 or later there (on RHEL 8: dnf install"
    " python3.11), and set ansible_python_interpreter to its path. Up to ansible-core 2.19, Python 3.8 will do."
)
_NOT_THIS_MACHINE = (
    "Its connection is local, as under ansible-pull, but it is not the machine that Ansible runs on. To list it without"
    " asking it, set its ip in the inventory, and etchosts_name if its name comes from its facts. To write it, give it"
    " a connection of its own, or run Ansible there with --limit."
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
        _validation, self.arguments = self.validate_argument_spec(self.ARGUMENTS)  # type: ignore[no-untyped-call]
        try:
            return {"changed": False, **self.act()}
        except _NoPlanError:
            return failed(NO_PLAN)

    @cached_property
    def folder(self) -> RunFolder:
        """The store of the run that this task's host is in."""
        folder = RunFolder.of(self.host)
        if folder is None:
            raise _NoPlanError
        return folder

    @cached_property
    def view(self) -> AnsibleView:
        return AnsibleView(self.task_vars, self._task, self._templar, self._loader)

    @property
    def target(self) -> str:
        """The host that the task connects to."""
        return str(self._task.delegate_to or self.host)

    @property
    def linear_strategy(self) -> bool:
        """Whether all hosts of a batch finish a task before any starts the next."""
        return not str(self._task.get_play().strategy).endswith(("free", "host_pinned"))

    @property
    def hosts_served(self) -> list[str]:
        """The hosts for which a run_once task stands. The free strategy ignores that keyword."""
        batch = self.task_vars["ansible_play_batch"] if self.linear_strategy else ()
        return list(dict.fromkeys([self.host, *map(str, batch)]))

    def require_no_delegation(self) -> None:
        """Raise Error if the task would do to one host what is then reported of another."""
        if self.target != self.host:
            raise Error(
                f"The role is delegated to {self.target}, which would get {self.host}'s settings and be reported as"
                f" {self.host}. Remove delegate_to, and run the role in a play on {self.target}."
            )

    def module(self, name: str, arguments: Mapping[str, object]) -> Result:
        """Run a module on the task's target. Raise Error unless it succeeds."""
        try:
            self._require_real_connection()
            self._go_through_bastion()
            result = self._execute_module(module_name=name, module_args=dict(arguments), task_vars=self.task_vars)
        except InvalidError as error:
            raise Error(str(error)) from None
        except AnsibleError as error:
            # Ansible takes a node on which it can't make its temporary folder for unreachable.
            is_silent = isinstance(error, AnsibleConnectionFailure) and "temporary directory" not in error.message
            raise Error(_one_line(error.message), "unreachable" if is_silent else "failed") from None
        _require_success(result)
        return dict(result)

    def _require_real_connection(self) -> None:
        """Raise Error if a local connection would have this machine answer for another."""
        if self._connection.transport.rpartition(".")[2] != "local":
            return
        if not is_system(hosts_path(self.view.own_variables(run_time_group=False))):
            return  # Scratch files are meant to be on this machine.
        if self.target in self.folder.once(Shelf.HOSTS_ELSEWHERE, self._hosts_elsewhere):
            raise Error(_NOT_THIS_MACHINE, "unreachable")

    def _hosts_elsewhere(self) -> list[str]:
        groups = self.view.inventory().groups
        outsiders = set(group_rules.outsiders(groups)) - set(group_rules.node_hosts(groups))
        hosts = [str(host) for host in groups["all"] if host not in outsiders]
        in_limit = private.hosts_in_limit(self.task_vars)
        return hosts_elsewhere(hosts, in_limit, self.view.host_variables, str(self._task.connection))

    def program(self, program: Program, request: Mapping[str, object], packed_part: str = "") -> Result:
        """Run one of our programs, as `module` does. `packed_part` has more fields, which outrank the request's."""
        parts = [packed(dict(request)), packed_part] if packed_part else [packed(dict(request))]
        arguments = {"program": program.value, "request": parts, "code": packed_sources(program)}
        return self.module("kubehosts.cluster.etchosts_node", arguments)

    def _go_through_bastion(self) -> None:
        """Add Kubespray's hop to an SSH connection, if the inventory calls for it."""
        connection = self._connection
        if "bastion" not in self.task_vars["hostvars"] or not connection.has_option("ssh_extra_args"):
            return
        # The bastion itself may be outside etchosts_cluster, and serve several clusters.
        groups = PlayPatterns(self.task_vars["groups"], Templated(self.task_vars, self._templar.template)).groups
        if hop := kubespray_hop(groups, self.view.host_variables, self.target, connection.get_option):
            connection.set_option("ssh_common_args", f"{connection.get_option('ssh_common_args') or ''} {hop}")


def nothing_to_do(reason: str) -> Result:
    """Return the result of a task that had no work. Ansible shows it as ok: only a `when` may skip a task."""
    return {"msg": reason}


def failed(reason: str) -> Result:
    return {"failed": True, "msg": reason}


def _require_success(result: Mapping[str, Any]) -> None:
    """Raise Error if a module has failed, with advice if the node's Python is the cause."""
    message = str(result.get("msg", ""))
    if not result.get("failed") and not _OLD_PYTHON.search(message):
        return
    output = f"{result.get('module_stdout') or ''} {result.get('module_stderr') or ''}".strip()
    is_our_own_error = "kind" in result
    if not is_our_own_error and _OLD_PYTHON.search(f"{message} {output}"):
        raise Error(_PYTHON_ADVICE)
    raise Error(_one_line(f"{message} {output[-300:]}"), result.get("kind", "failed"))


def _one_line(text: str) -> str:
    return " ".join(text.split())
