# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The actions that work on a node. Each adds its result to the node's log in the run's folder."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from ...module_utils._base.errors import Error
from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, pack
from ...module_utils._control.records import RestartResult
from ...module_utils._nodefile.records import Desired
from ...module_utils._visit.records import Stage
from .._report.peers import peer_options
from .._report.run import TaskResult
from .._report.summary import inventory_errors
from .._table import values
from .._table.plan import Membership, Plan
from .._table.settings import hosts_path, is_system, node_options, restart_pause, restarts_are_enabled
from .._table.values import InvalidError, Variables
from .action import Action, Result, failed, nothing_to_do
from .node_code import Program
from .run_folder import Shelf

_DEFAULT_TIMEOUT = 120


class NothingToDoError(Exception):
    """The stage is done for this node, without connecting to it."""


class NodeAction(Action):
    node: Membership

    @abstractmethod
    def stages(self) -> Sequence[Stage]: ...

    @abstractmethod
    def work(self, result: TaskResult) -> TaskResult:
        """Return the result with what was done. After Error or InvalidError, the node takes no further part."""

    def act(self) -> Result:
        self.brief = self.folder.brief()
        self.log = self.folder.log(self.host)
        # What Ansible is to show for the task.
        self.shown: Result = {}
        result = TaskResult(self.stages())
        try:
            self._admit()
            result = self.work(result)
        except NothingToDoError as reason:
            self.shown = nothing_to_do(str(reason))
        except (Error, InvalidError) as error:
            kind = error.kind if isinstance(error, Error) else "failed"
            if kind not in ("invalid_inventory", "refused", "stopped"):
                result = result._replace(lost=Finding(kind, str(error)))
            self.shown = self._failure(kind, str(error))
        self.folder.add(self.host, result._replace(failed="failed" in self.shown))
        return self.shown

    def _failure(self, kind: str, message: str) -> Result:
        if kind == "stopped" and not self.brief.scope.is_role:
            return nothing_to_do(message)
        if kind == "unreachable" and self._task.ignore_unreachable and self.brief.scope.is_role:
            return {"unreachable": True, "msg": message}
        # Ansible would run no later task for an unreachable host, not even the summary.
        return failed(message)

    def _admit(self) -> None:
        if not self.brief.valid:
            if self.folder.once(Shelf.TOLD_OF_ERRORS, lambda: self.host) != self.host:
                raise Error("The inventory has errors, which the summary lists.", "invalid_inventory")
            raise Error("\n".join(inventory_errors(self.plan.errors)), "invalid_inventory")
        if self.brief.scope.is_role:
            self.require_no_delegation()
        node = self.folder.membership(self.host)
        if node is None:
            raise NothingToDoError("It is not a node, or is excluded.")
        self.node = node
        if node.known_down:
            raise NothingToDoError("It is listed in etchosts_known_down.")
        if lost := self.log.lost:
            was_shown = any(result.lost and result.failed for result in self.log.results)
            if was_shown and not self.brief.scope.is_role:
                raise NothingToDoError("An earlier task has failed on it.")
            raise Error(lost.detail, lost.kind)
        self._require_no_failed_restart()

    def _require_no_failed_restart(self) -> None:
        if stop := self.folder.stopped_by():
            raise Error(f"The run stopped at {stop.host}, where a restart failed.", "stopped")

    def require_real_file(self) -> None:
        if not self.is_real:
            raise NothingToDoError("etchosts_path is not /etc/hosts, so no pod or service reads it.")

    def require_restarts_enabled(self) -> None:
        if not restarts_are_enabled(self.variables):
            raise NothingToDoError("rolling_restart_enabled is false.")

    def require_control_plane(self) -> None:
        self.require_real_file()
        if not self.may_be_control_plane:
            raise NothingToDoError("It is not a control plane.")

    @property
    def may_be_control_plane(self) -> bool:
        """Whether a control plane's task has to go to this node.

        Where no visit has looked and no group says, the module finds out.
        """
        if self.brief.control_planes_chosen:
            return self.node.control_plane
        if self.log.has_apiserver is None:
            return self.node.control_plane or not self.brief.control_planes_known
        return self.log.has_apiserver

    @cached_property
    def plan(self) -> Plan:
        """The whole plan, which few nodes' tasks need."""
        return self.folder.plan()

    @cached_property
    def variables(self) -> Variables:
        return self.view.own_variables(self.brief.scope.run_time_group)

    @property
    def is_real(self) -> bool:
        return is_system(hosts_path(self.variables))

    def apiserver_options(self) -> dict[str, object]:
        """Return the options by which a module signs in to the apiserver, and knows what it should see."""
        desired: Desired = node_options(self.variables, []).desired
        return {
            "kubeconfig": self.variables.get("etchosts_kubeconfig", values.path),
            "table": pack(self.plan.decision.table.hosts + self.plan.decision.table.services),
            "markers": [desired.marker, *desired.adopt],
        }

    def run_module(self, name: str, arguments: Mapping[str, object]) -> Result:
        return self._shown(self.module(f"kubehosts.cluster.{name}", arguments))

    def run_program(self, program: Program, request: Mapping[str, object], packed_part: str = "") -> Result:
        return self._shown(self.program(program, request, packed_part))

    def _shown(self, returned: Result) -> Result:
        """Have the task show what a module has changed, and return the module's result."""
        shown: Result = {key: returned[key] for key in ("diff", "ansible_facts", "warnings") if key in returned}
        self.shown = {**self.shown, **shown, "changed": bool(returned.get("changed") or self.shown.get("changed"))}
        return returned

    @property
    def restart_is_forced(self) -> bool:
        return bool(self.variables.get("rolling_restart_force", values.flag))

    def restart_apiserver(self, reconnect: bool) -> RestartResult:
        """Restart this node's apiserver if it needs that.

        With `reconnect`, restart it even though its copy of the file is right by now.
        """
        # One at a time, even in a task without `throttle`, or under a strategy that ignores it.
        with self.folder.locked(Shelf.RESTART):
            self._require_no_failed_restart()
            arguments = {
                **self.apiserver_options(),
                **peer_options(self.folder.so_far(), self.host)._asdict(),
                "reconnect": reconnect,
                # Before the first restart too: another run, or a killed one, may just have ended its own.
                "settle": restart_pause(self.variables),
            }
            return self.restart("control_plane_restart", arguments)

    def restart(self, module: str, arguments: Mapping[str, object]) -> RestartResult:
        written = self.log.visit(Stage.WRITE)
        common = {
            "force": self.restart_is_forced,
            "timeout": self.variables.get("rolling_restart_timeout", values.seconds) or _DEFAULT_TIMEOUT,
            "kubelet_unit": self.variables.get("rolling_restart_kubelet_unit", values.text),
            # What the file would say by now, in a dry run.
            "expect": written.file.digest if written and written.file else None,
        }
        try:
            return from_wire(RestartResult, self.run_module(module, {**common, **arguments}))
        except Error as error:
            lost = Finding("unreachable" if error.kind == "unreachable" else "restart_failed", str(error))
            # At once, since the next control plane must see it as soon as the lock is free.
            self.folder.add(self.host, TaskResult((), lost))
            raise Error(lost.detail, lost.kind) from None
