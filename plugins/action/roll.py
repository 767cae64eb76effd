# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart this control plane's kubelet and apiserver, if it needs that and the others are ready."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from ..plugin_utils._ansible import registered
from ..plugin_utils._ansible.node_action import NODE_ARGUMENTS, NothingToDoError
from ..plugin_utils._ansible.restart_action import RestartAction
from ..plugin_utils._ansible.sharing import SharedValue
from ..plugin_utils._report.peers import peer_options
from ..plugin_utils._report.results import TaskResult
from ..plugin_utils._table import values

DEFAULT_PAUSE = 5


class ActionModule(RestartAction):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {
        **NODE_ARGUMENTS,
        # The cause is a connection to the wrong kubelet, which the log's last check has found, and not a stale copy.
        "reconnect": {"type": "bool", "default": False},
    }

    def stages(self) -> Sequence[str]:
        return ["reconnect" if self.arguments["reconnect"] else "restart"]

    def work(self, result: TaskResult) -> TaskResult:
        self.require_control_plane()
        if not (self._is_misconnected() if self.arguments["reconnect"] else self.forced or self._is_roll_due()):
            raise NothingToDoError("Its apiserver needs no restart.")
        pause = self.variables.get("rolling_restart_pause", values.seconds)
        arguments = {
            **self.apiserver_options(),
            "reconnect": self.arguments["reconnect"],
            # Before the first restart too: another run, or a killed one, may just have ended its own.
            "settle": DEFAULT_PAUSE if pause is None else pause,
        }
        run = registered.run_so_far(self.task_vars["hostvars"], self.plan)
        # One at a time even under a strategy that ignores `throttle`.
        with SharedValue(self.brief.scope.run, "turn").locked():
            self.require_roll_going()
            peers = peer_options(run, self.host, self.roll.get() or ())
            return result._replace(restart=self.restart("control_plane_restart", arguments | peers._asdict()))

    def _is_misconnected(self) -> bool:
        nodes = self.log.check.nodes if self.log.check else ()
        return any(node.stale_connection for node in nodes) and not self.log.apiserver_restarted

    def _is_roll_due(self) -> bool:
        """All take part if one has to, since a killed run may still be at work on one that looks current."""
        logs = registered.logs(self.task_vars["hostvars"], self.task_vars["ansible_play_hosts"], self.brief.scope.run)
        visits = [
            log.visit("refresh") or log.visit("verify") for log in logs.values() if log.has_apiserver is not False
        ]
        return any(not (one and one.kind) or one.apiserver_stale or one.kind.apiserver != "running" for one in visits)
