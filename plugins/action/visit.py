# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Write a node's file, refresh its pods and verify, as far as `stages` asks, in one module run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from ..module_utils._base.errors import Error
from ..module_utils._base.finding import Finding
from ..module_utils._nodefile.records import Desired
from ..module_utils._visit.records import NodeResult, Stage
from ..plugin_utils._ansible import guard
from ..plugin_utils._ansible.action import failed
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._ansible.node_code import Program, guard_checksum
from ..plugin_utils._report.grading import misleading_conflicts
from ..plugin_utils._report.run import TaskResult
from ..plugin_utils._report.visits import decision_for, desired_for, is_due_again, with_visit
from ..plugin_utils._table import rows
from ..plugin_utils._table.settings import NodeOptions, hosts_path, node_options
from ..plugin_utils._table.values import InvalidError

_OWN_STAGES = (Stage.WRITE, Stage.REFRESH, Stage.REFRESH_APISERVER, Stage.VERIFY)


class ActionModule(NodeAction):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {
        # By default, the stages that the playbook's tags select.
        "stages": {"type": "list", "elements": "str"},
        # Repeat the last visit, if the table was decided anew since.
        "again": {"type": "bool", "default": False},
    }

    @cached_property
    def _asked(self) -> list[Stage]:
        if self.arguments["again"]:
            return list(self.log.last_visit.stages) if is_due_again(self.log, self.brief) else []
        return [stage for stage in _OWN_STAGES if stage in (self.arguments["stages"] or self.brief.scope.stages)]

    @property
    def _replaces(self) -> TaskResult | None:
        """The earlier visit that this one repeats, if it does."""
        return self.log.last_visit if self.arguments["again"] else None

    def stages(self) -> Sequence[Stage]:
        # A dry run has left nothing on the node, so each visit works out anew what the file would say.
        if self._asked and self.check_mode and self.log.last(Stage.WRITE) and Stage.WRITE not in self._asked:
            return [Stage.WRITE, *self._asked]
        return self._asked

    def work(self, result: TaskResult) -> TaskResult:
        self._require_work()
        faults: list[InvalidError] = []
        options = node_options(self.variables, faults)
        desired = self._desired(options, faults)
        visit = self._visit(desired, result.stages)
        if visit.file:
            visit = guard.after_visit(self, desired, visit, writes=Stage.WRITE in result.stages)
        self._show_names_that_do_not_work(visit)
        if not options.wants_inventory and desired.present:
            detail = "populate_inventory_to_hosts_file is false, so the file gets no node entries."
            result = result._replace(
                findings=[Finding("entries_off", detail, "Remove that variable if you want them.")]
            )
        return with_visit(result, visit, self.brief, self._replaces)

    def _require_work(self) -> None:
        if not self._asked:
            raise NothingToDoError("It has the table as it was decided in the end.")
        if Stage.WRITE in self._asked and self.brief.is_refused and not self.arguments["again"]:
            raise Error("The table was refused, and nothing was written. The summary says why.", "refused")
        if {Stage.WRITE, Stage.VERIFY}.isdisjoint(self._asked):
            self.require_real_file()
        if Stage.REFRESH_APISERVER in self._asked:
            self.require_control_plane()
            if self.log.apiserver_stale is False:
                raise NothingToDoError("The apiserver needs nothing more.")

    def _desired(self, options: NodeOptions, faults: list[InvalidError]) -> Desired:
        desired = desired_for(self.brief, self.node, options, hosts_path(self.variables))
        extra = rows.entry_rows("etchosts_extra_entries", options.extra_entries)
        if extra and "etchosts_extra_entries" in self.view.overrides.names:
            # The plan has checked those that the inventory sets.
            faults += map(InvalidError, rows.contradictions(extra, rows.by_name(self.plan.hosts)))
        if fatal := [str(fault) for fault in faults if desired.present or str(fault).startswith("etchosts_marker")]:
            raise InvalidError(" ".join(fatal))
        return desired

    def _visit(self, desired: Desired, stages: Sequence[Stage]) -> NodeResult:
        request = {**desired._asdict(), "stages": stages, "guard_checksum": guard_checksum() if desired.system else 0}
        returned = self.run_program(Program.VISIT, request, decision_for(self.brief, desired, self._replaces))
        if returned["needs_label"]:
            label = dict.fromkeys(("seuser", "serole", "setype", "selevel"), "_default")
            self.module("ansible.builtin.file", {"path": desired.path, **label})
        return NodeResult.from_wire(returned["node"])

    def _show_names_that_do_not_work(self, visit: NodeResult) -> None:
        """Fail the task for them. The node takes part in the later stages all the same, and the summary has the fix."""
        if Stage.WRITE not in self._asked or not visit.file:
            return
        conflicts = visit.file.conflicts and misleading_conflicts(self.plan, self.host, visit.file.conflicts)
        problems = [f"In its hosts file, {conflict}." for conflict in conflicts if not conflict.removed]
        if Stage.REFRESH in self._asked:
            problems += [
                f"The pod {pod.name} lacks the node's names. {pod.action}" for pod in visit.pods if not pod.in_sync
            ]
        if problems:
            self.shown |= failed(" ".join(problems))
