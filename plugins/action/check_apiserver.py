# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have this control plane's apiserver reach every kubelet."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._control.records import ClusterInfo
from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.action import failed
from ..plugin_utils._ansible.node_action import NodeAction
from ..plugin_utils._ansible.restarts import is_misconnected
from ..plugin_utils._report.run import TaskResult
from ..plugin_utils._table.settings import restarts_are_enabled


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return [Stage.CHECK_APISERVER]

    def work(self, result: TaskResult) -> TaskResult:
        self.require_control_plane()
        returned = self.run_module("apiserver_info", {**self.apiserver_options(), "kubelets": True})
        check = ClusterInfo.from_wire(returned)
        if self._may_be_restarted and is_misconnected(check):
            # That leads scale to its restart. Every other fault of the check is for the summary alone.
            self.shown |= failed("The apiserver has the right names, but keeps its connection to a wrong kubelet.")
        return result._replace(check=check)

    @property
    def _may_be_restarted(self) -> bool:
        if self.log.apiserver_restarted or self.log.last(Stage.RECONNECT):
            return False
        return Stage.RESTART in self.brief.scope.stages and restarts_are_enabled(self.variables)
