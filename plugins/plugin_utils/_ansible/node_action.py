# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The actions that work on a node. Each adds its result to the log that the node's earlier tasks registered."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from ...module_utils._base.errors import Error
from ...module_utils._base.finding import Finding
from ...module_utils._nodefile.records import Desired
from .._report.results import Log, TaskResult, appended
from .._report.summary import inventory_errors
from .._table import values
from .._table.plan import ROLE, Brief, Membership, Plan
from .._table.settings import hosts_path, is_system, node_options
from .._table.values import InvalidError, Variables
from .action import Action, Result, skipped
from .registered import PLAN
from .sharing import SharedValue

NODE_ARGUMENTS: Mapping[str, Mapping[str, object]] = {
    "plan": {"type": "str", "required": True},
    "log": {"type": "str", "default": ""},
}


class NothingToDoError(Exception):
    """The stage is done for this node, without connecting to it."""


class NodeAction(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = NODE_ARGUMENTS
    node: Membership

    @abstractmethod
    def stages(self) -> Sequence[str]: ...

    @abstractmethod
    def work(self, result: TaskResult) -> TaskResult:
        """Return the result with what was done. Error and InvalidError lose the node."""

    def act(self) -> Result:
        self.brief = Brief.unpack(self.arguments["plan"], self.host)
        self.log = Log.read(self.arguments["log"], self.brief.scope.run)
        # The nodes lost in the roll, each with how. Under `throttle`, a host can't see the last one's result.
        self.roll = SharedValue(self.brief.scope.run, "roll")
        self._shown: Result = {}
        result = TaskResult(self.brief.scope.run, self.stages())
        try:
            self._admit()
            result = self.work(result)
        except NothingToDoError as reason:
            self._shown = skipped(str(reason))
        except (Error, InvalidError) as error:
            kind = error.kind if isinstance(error, Error) else "failed"
            if kind not in ("invalid_inventory", "stopped"):
                result = result._replace(lost=Finding(kind, str(error)))
            # Our playbooks go on with the other nodes, and fail this one in their last play.
            failure = {"unreachable" if kind == "unreachable" else "failed": True, "msg": str(error)}
            self._shown = failure if self.brief.scope.playbook == ROLE else skipped(str(error))
        return {**self._shown, "log": appended(self.arguments["log"], result)}

    def _admit(self) -> None:
        if not self.brief.valid:
            if SharedValue(self.brief.scope.run, "errors").once(lambda: self.host) != self.host:
                raise Error("The inventory has errors, which the summary lists.", "invalid_inventory")
            raise Error("\n".join(inventory_errors(self.plan.errors)), "invalid_inventory")
        if self.brief.node is None:
            raise NothingToDoError("It is not a node, or is excluded.")
        self.node = self.brief.node
        if self.node.known_down:
            raise NothingToDoError("It is listed in etchosts_known_down.")
        if lost := self.node.lost or self.log.lost:
            raise Error(lost.detail, lost.kind)
        self.require_roll_going()

    def require_roll_going(self) -> None:
        for host, kind in (self.roll.get() or {}).items():
            if kind == "restart_failed":
                raise Error(f"The run stopped at {host}, where a restart failed.", "stopped")

    def require_real_file(self) -> None:
        if not self.is_real:
            raise NothingToDoError("etchosts_path is not /etc/hosts, so no pod or service reads it.")

    def require_control_plane(self) -> None:
        self.require_real_file()
        if not self.may_be_control_plane:
            raise NothingToDoError("It is not a control plane.")

    @property
    def may_be_control_plane(self) -> bool:
        """Where no visit has looked and no group says, the module finds out."""
        if self.brief.control_planes_chosen:
            return self.node.control_plane
        if self.log.has_apiserver is None:
            return self.node.control_plane or not self.brief.control_planes_known
        return self.log.has_apiserver

    @cached_property
    def plan(self) -> Plan:
        """The whole plan, which few nodes' tasks need."""
        return Plan.unpack(self.task_vars[PLAN]["whole"])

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
            "table": self.brief.table.packed,
            "markers": [desired.marker, *desired.adopt],
        }

    def run_module(self, name: str, arguments: Mapping[str, object]) -> Result:
        returned = self.module(f"kubehosts.cluster.{name}", arguments)
        shown: Result = {key: returned[key] for key in ("diff", "ansible_facts", "warnings") if key in returned}
        self._shown = {**self._shown, **shown, "changed": bool(returned.get("changed") or self._shown.get("changed"))}
        return returned
