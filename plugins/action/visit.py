# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Write a node's file, refresh its pods and verify, as far as `stages` asks, in one module run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ..module_utils._base.finding import Finding
from ..module_utils._base.records import to_wire
from ..module_utils._nodefile.records import Desired
from ..module_utils._visit.records import NodeResult
from ..plugin_utils._ansible import guard
from ..plugin_utils._ansible.node_action import NODE_ARGUMENTS, NodeAction, NothingToDoError
from ..plugin_utils._report.results import TaskResult
from ..plugin_utils._table import rows
from ..plugin_utils._table.plan import ROLE
from ..plugin_utils._table.settings import NodeOptions, hosts_path, node_options
from ..plugin_utils._table.values import InvalidError

OWN_STAGES = ("write", "refresh", "refresh_apiserver", "verify")


class ActionModule(NodeAction):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {
        **NODE_ARGUMENTS,
        "stages": {"type": "list", "elements": "str", "required": True},
    }

    def stages(self) -> Sequence[str]:
        stages = [stage for stage in OWN_STAGES if stage in self.arguments["stages"]]
        # A dry run has left nothing on the node, so each visit works out anew what the file would say.
        return ["write", *stages] if self.check_mode and self.log.last("write") and "write" not in stages else stages

    def work(self, result: TaskResult) -> TaskResult:
        stages, scope = list(result.stages), self.brief.scope
        if {"write", "verify"}.isdisjoint(self.arguments["stages"]):
            self.require_real_file()
        if "refresh_apiserver" in stages:
            self.require_control_plane()
            if self.log.apiserver_stale is False:
                raise NothingToDoError("The apiserver needs nothing more.")
        if self.node.control_plane if scope.playbook == ROLE else self._awaits_roll():
            stages.append("restart")

        faults: list[InvalidError] = []
        options = node_options(self.variables, faults)
        table = self.brief.table if options.wants_inventory else self.brief.services
        if scope.playbook == "uninstall":
            faults = [fault for fault in faults if str(fault).startswith("etchosts_marker")]
            desired = options.desired._replace(present=False)
        else:
            desired = self._desired(options, faults)._replace(keeps=table.keeps)
        if faults:
            raise InvalidError(" ".join(map(str, faults)))
        desired = desired._replace(system=self.is_real)
        arguments = {
            "stages": stages,
            "path": hosts_path(self.variables),
            "desired": to_wire(desired),
            "table": table.packed if desired.present else "",
            **guard.program_argument(desired, stages),
        }
        visit = NodeResult.from_wire(self.run_module("etchosts_node", arguments)["node"])
        if not {"write", "verify"}.isdisjoint(self.arguments["stages"]):
            visit = guard.after_visit(self, desired, visit, writes="write" in stages)
        if options.wants_inventory or not desired.present:
            return result._replace(visit=visit)
        detail = "populate_inventory_to_hosts_file is false, so the file gets no node entries."
        return result._replace(
            visit=visit, findings=[Finding("entries_off", detail, "remove that variable if you want them")]
        )

    def _awaits_roll(self) -> bool:
        return "restart" in self.brief.scope.stages and (
            self.node.control_plane or not self.brief.control_planes_chosen
        )

    def _desired(self, options: NodeOptions, faults: list[InvalidError]) -> Desired:
        extra = rows.entry_rows("etchosts_extra_entries", options.extra_entries)
        if extra and "etchosts_extra_entries" in self.view.overrides.names:
            # The plan has checked those that the inventory sets.
            faults += map(InvalidError, rows.contradictions(extra, rows.by_name(self.plan.hosts)))
        return options.desired._replace(
            extra=(self.brief.load_balancer if options.wants_load_balancer else "") + rows.text(extra),
            own_names=self.node.names if options.wants_inventory else [],
            own_address=self.node.guessed_address,
            exempt_from_max_loss=self.brief.exempt_from_max_loss,
        )
