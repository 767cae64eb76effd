# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have this control plane's apiserver reach every kubelet, and list the Nodes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._report.results import ApiserverCheck, TaskResult


class ActionModule(NodeAction):
    def stages(self) -> Sequence[str]:
        return ["check_apiserver"]

    def work(self, result: TaskResult) -> TaskResult:
        self.require_control_plane()
        since = takewhile(lambda earlier: not earlier.check, reversed(self.log.results))
        if self.log.check and not any(one.visit or (one.restart and one.restart.downtime) for one in since):
            raise NothingToDoError("Nothing has changed since it was checked.")
        returned = self.run_module("apiserver_info", {**self.apiserver_options(), "kubelets": True})
        return result._replace(check=ApiserverCheck.from_wire(returned))
