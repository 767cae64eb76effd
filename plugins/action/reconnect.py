# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart this control plane's apiserver, if the check has found it still connected to a wrong kubelet."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._ansible.restarts import is_misconnected
from ..plugin_utils._report.run import TaskResult


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return [Stage.RECONNECT]

    def work(self, result: TaskResult) -> TaskResult:
        check = self.log.check
        if not (check and is_misconnected(check)):
            raise NothingToDoError("Its apiserver is connected to no wrong kubelet.")
        return result._replace(restart=self.restart_apiserver(reconnect=True))
