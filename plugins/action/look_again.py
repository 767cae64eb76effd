# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""See whether this node's block is still as the run has written it."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._ansible.node_code import Program
from ..plugin_utils._report.overlap import OVERWRITTEN
from ..plugin_utils._report.run import TaskResult
from ..plugin_utils._table.settings import node_options


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return []

    def work(self, result: TaskResult) -> TaskResult:
        self.require_real_file()
        written = self.log.visit(Stage.WRITE)
        if self.check_mode or not (written and written.file):
            raise NothingToDoError("The run has not written it.")
        request = {"marker": node_options(self.variables, []).desired.marker, "checksum": written.file.block_checksum}
        is_as_written = self.run_program(Program.SECOND_LOOK, request)["answer"]
        return result if is_as_written else result._replace(findings=[OVERWRITTEN])
