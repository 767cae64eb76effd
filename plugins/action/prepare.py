# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give a machine that has not joined a cluster its own extra entries, and a guard that waits for the cluster."""

from __future__ import annotations

from ..module_utils._base.errors import Error
from ..module_utils._hosts.defaults import SYSTEM_PATH
from ..module_utils._hosts.syntax import text_of
from ..module_utils._hosts.table import Wants
from ..plugin_utils._ansible.action import Action, Result, failed
from ..plugin_utils._ansible.node_code import Program, packed_guard
from ..plugin_utils._table.settings import hosts_path, is_system, node_options
from ..plugin_utils._table.values import InvalidError


class ActionModule(Action):
    def act(self) -> Result:
        try:
            returned = self.program(Program.IMAGE, {**self._settings(), "program": packed_guard()})
        except (Error, InvalidError) as error:
            return failed(str(error))
        return {key: returned[key] for key in ("changed", "diff", "warnings", "ansible_facts") if key in returned}

    def _settings(self) -> dict[str, object]:
        variables = self.view.own_variables(run_time_group=False)
        faults: list[InvalidError] = []
        options = node_options(variables, faults)
        if faults:
            raise InvalidError(f"{' '.join(map(str, faults))} Nothing was written.")
        if not is_system(hosts_path(variables)):
            raise InvalidError(f"prepare_image installs a guard, which keeps only {SYSTEM_PATH}. Unset etchosts_path.")
        wants = Wants(options.wants_inventory, options.wants_load_balancer, text_of(options.extra_entries))
        return options.desired._replace(wants=wants)._asdict()
