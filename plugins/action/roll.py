# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart this control plane's kubelet and apiserver, if it needs that and the others are ready."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._ansible.restarts import needs_restart, roll_is_due
from ..plugin_utils._report.run import TaskResult


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return [Stage.RESTART]

    def work(self, result: TaskResult) -> TaskResult:
        self.require_control_plane()
        self.require_restarts_enabled()
        if not (self.restart_is_forced or roll_is_due(self.folder.so_far())):
            raise NothingToDoError("Its apiserver needs no restart.")
        # A dry run has not refreshed the copy, so the module would take one that only loses names for stale.
        if (
            self.check_mode
            and self.log.visit(Stage.REFRESH)
            and not (self.restart_is_forced or needs_restart(self.log))
        ):
            raise NothingToDoError("Its apiserver needs no restart.")
        return result._replace(restart=self.restart_apiserver(reconnect=self.log.apiserver_lacked_names))
