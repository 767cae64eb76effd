# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart this worker's kubelet, with rolling_restart_workers."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._report.run import TaskResult
from ..plugin_utils._table import values


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return [Stage.RESTART_WORKER]

    def work(self, result: TaskResult) -> TaskResult:
        control_plane = self.node.control_plane if self.log.has_apiserver is None else self.log.has_apiserver
        if control_plane or not self.variables.get("rolling_restart_workers", values.flag):
            raise NothingToDoError("rolling_restart_workers does not apply to it.")
        self.require_restarts_enabled()
        # Only checked here: the task's `throttle` applies it.
        self.variables.get("rolling_restart_batch", values.at_least_one)
        self.require_real_file()
        return result._replace(restart=self.restart("kubelet_restart", {}))
