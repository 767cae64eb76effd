# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The actions that restart something on a node. One that fails stops all that come after it."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._base.errors import Error
from ...module_utils._base.records import from_wire
from ...module_utils._control.records import RestartResult
from .._table import values
from .node_action import NodeAction

DEFAULT_TIMEOUT = 120


class RestartAction(NodeAction):
    @property
    def forced(self) -> bool:
        return bool(self.variables.get("rolling_restart_force", values.flag))

    def restart(self, module: str, arguments: Mapping[str, object]) -> RestartResult:
        written = self.log.visit("write")
        common = {
            "force": self.forced,
            "timeout": self.variables.get("rolling_restart_timeout", values.seconds) or DEFAULT_TIMEOUT,
            "kubelet_unit": self.variables.get("rolling_restart_kubelet_unit", values.text),
            # What the file would say by now, in a dry run.
            "expect": written.file.digest if written and written.file else None,
        }
        try:
            return from_wire(RestartResult, self.run_module(module, {**common, **arguments}))
        except Error as error:
            kind = "unreachable" if error.kind == "unreachable" else "restart_failed"
            with self.roll.locked():
                self.roll.set({**(self.roll.get() or {}), self.host: kind})
            raise Error(str(error), kind) from None
