# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Write a node's file, refresh its pods and verify, as far as `stages` asks, in one module run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ..module_utils._base.finding import Finding
from ..module_utils._base.records import packed
from ..module_utils._nodefile.records import Desired
from ..module_utils._visit.records import NodeResult
from ..plugin_utils._ansible import guard
from ..plugin_utils._ansible.action import failed
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._ansible.node_code import packed_sources
from ..plugin_utils._report.grading import misleading_conflicts
from ..plugin_utils._report.run import TaskResult
from ..plugin_utils._table import rows
from ..plugin_utils._table.plan import ROLE
from ..plugin_utils._table.settings import NodeOptions, hosts_path, node_options, restarts_are_enabled
from ..plugin_utils._table.values import InvalidError

_OWN_STAGES = ("write", "refresh", "refresh_apiserver", "verify")


class ActionModule(NodeAction):
    # By default, the stages that the playbook's tags select.
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {"stages": {"type": "list", "elements": "str"}}

    @property
    def _asked(self) -> list[str]:
        return [stage for stage in _OWN_STAGES if stage in (self.arguments["stages"] or self.brief.scope.stages)]

    def stages(self) -> Sequence[str]:
        # A dry run has left nothing on the node, so each visit works out anew what the file would say.
        again = self.check_mode and self.log.last("write") and "write" not in self._asked
        return ["write", *self._asked] if again else self._asked

    def work(self, result: TaskResult) -> TaskResult:
        about_file = not {"write", "verify"}.isdisjoint(self._asked)
        if not about_file:
            self.require_real_file()
        if "refresh_apiserver" in self._asked:
            self.require_control_plane()
            if self.brief.scope.playbook != ROLE and "refresh" not in self.brief.scope.stages:
                raise NothingToDoError("The tags leave the pods alone.")
            if self.log.apiserver_stale is False:
                raise NothingToDoError("The apiserver needs nothing more.")
        faults: list[InvalidError] = []
        options = node_options(self.variables, faults)
        desired = self._desired(options, faults)
        stages = [*result.stages, *["restart"] * self._awaits_restart()]
        visit = self._visit(
            desired, stages, self.brief.table if options.wants_inventory else self.brief.table_of_services
        )
        if about_file:
            visit = guard.after_visit(self, desired, visit, writes="write" in stages)
        self._show_names_that_do_not_work(visit)
        if options.wants_inventory or not desired.present:
            return result._replace(visit=visit)
        detail = "populate_inventory_to_hosts_file is false, so the file gets no node entries."
        off = Finding("entries_off", detail, "Remove that variable if you want them.")
        return result._replace(visit=visit, findings=[off])

    def _awaits_restart(self) -> bool:
        """Whether to leave the apiserver's copy stale, for a later task to see that a restart is due."""
        if not restarts_are_enabled(self.variables):
            return False
        if self.brief.scope.playbook == ROLE:
            return self.node.control_plane and self._asked == ["refresh"]
        return "restart" in self.brief.scope.stages and (
            self.node.control_plane or not self.brief.control_planes_chosen
        )

    def _desired(self, options: NodeOptions, faults: list[InvalidError]) -> Desired:
        """Return what is this node's own. The table's part is packed once for all nodes."""
        present = self.brief.scope.playbook != "uninstall"
        extra = rows.entry_rows("etchosts_extra_entries", options.extra_entries)
        if extra and "etchosts_extra_entries" in self.view.overrides.names:
            # The plan has checked those that the inventory sets.
            faults += map(InvalidError, rows.contradictions(extra, rows.by_name(self.plan.hosts)))
        if fatal := [str(fault) for fault in faults if present or str(fault).startswith("etchosts_marker")]:
            raise InvalidError(" ".join(fatal))
        return options.desired._replace(
            path=hosts_path(self.variables),
            present=present,
            system=self.is_real,
            extra=(self.brief.load_balancer if options.wants_load_balancer else "") + rows.text(extra),
            own_names=self.node.names if options.wants_inventory else [],
            own_address=self.node.guessed_address,
            may_be_shared=self.node.may_be_shared and options.wants_inventory,
            takes_over_default_marker=True,
            run=guard.run_started(self.folder),
            wants_nodes=options.wants_inventory,
            load_balancer=self.brief.load_balancer if options.wants_load_balancer else None,
        )

    def _visit(self, desired: Desired, stages: Sequence[str], table: str) -> NodeResult:
        arguments = {"stages": stages, "desired": packed(desired), "table": table, "code": packed_sources()}
        returned = self.run_module("etchosts_node", {**arguments, **guard.program_argument(desired, stages)})
        if returned["needs_label"]:
            label = dict.fromkeys(("seuser", "serole", "setype", "selevel"), "_default")
            self.module("ansible.builtin.file", {"path": desired.path, **label})
        return NodeResult.from_wire(returned["node"])

    def _show_names_that_do_not_work(self, visit: NodeResult) -> None:
        """The node takes part in the later stages all the same. The summary has the fix."""
        if "write" not in self._asked or not visit.file:
            return
        conflicts = visit.file.conflicts and misleading_conflicts(self.plan, self.host, visit.file.conflicts)
        problems = [f"In its hosts file, {conflict}." for conflict in conflicts if not conflict.removed]
        if "refresh" in self._asked:
            stale = (pod for pod in visit.pods if not (pod.in_sync or (pod.apiserver and self._awaits_restart())))
            problems += [f"The pod {pod.name} lacks the node's names. {pod.action}" for pod in stale]
        if problems:
            self.shown |= failed(" ".join(problems))
