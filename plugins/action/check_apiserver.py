# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have this control plane's apiserver reach every kubelet."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._control.records import ClusterInfo
from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.node_action import NodeAction
from ..plugin_utils._report.run import TaskResult


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return [Stage.CHECK_APISERVER]

    def work(self, result: TaskResult) -> TaskResult:
        self.require_control_plane()
        returned = self.run_module("apiserver_info", {**self.apiserver_options(), "kubelets": True})
        return result._replace(check=ClusterInfo.from_wire(returned))
