# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have this control plane's apiserver reach every kubelet. Restart one that is still connected to the wrong one."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._control.records import ClusterInfo
from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.node_action import NodeAction
from ..plugin_utils._report.run import TaskResult
from ..plugin_utils._table.settings import restarts_are_enabled


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return [Stage.CHECK_APISERVER]

    def work(self, result: TaskResult) -> TaskResult:
        self.require_control_plane()
        check = self._check()
        may_restart = Stage.RESTART in self.brief.scope.stages and not self.log.apiserver_restarted
        if may_restart and restarts_are_enabled(self.variables) and any(node.stale_connection for node in check.nodes):
            restart = self.restart_apiserver(reconnect=True)
            self.folder.add(self.host, TaskResult([Stage.RECONNECT], restart=restart))
            if restart.downtime:
                check = self._check()
        return result._replace(check=check)

    def _check(self) -> ClusterInfo:
        return ClusterInfo.from_wire(self.run_module("apiserver_info", {**self.apiserver_options(), "kubelets": True}))
