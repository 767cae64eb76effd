# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring CoreDNS to the table, or audit it, from the control plane that the task is delegated to."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._base.errors import Error
from ..module_utils._base.records import packed
from ..module_utils._dns.records import DnsRequest, DnsResult
from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._report import dns
from ..plugin_utils._report.run import TaskResult
from ..plugin_utils._table import rows, values
from ..plugin_utils._table.cluster_wide import cluster_wide_hold, cluster_wide_lines, cluster_wide_rows
from ..plugin_utils._table.plan import Playbook
from ..plugin_utils._table.settings import node_options


class ActionModule(NodeAction):
    def stages(self) -> Sequence[Stage]:
        return [Stage.DNS]

    def work(self, result: TaskResult) -> TaskResult:
        control_plane = str(self._task.delegate_to or self.host)
        if control_plane == self.host:
            self.require_control_plane()
        if not dns.is_due(self.plan):
            raise NothingToDoError("The nodes outside the limit keep their names, and so does CoreDNS.")
        arguments = {"kubeconfig": self._kubeconfig(control_plane), "request": packed(self._request())}
        try:
            returned = self.run_module("coredns_hosts", arguments)
        except Error as error:
            if control_plane == self.host:
                raise
            # This is no fault of the node that has delegated the task.
            return result._replace(dns=DnsResult(unavailable=str(error), control_plane=control_plane))
        return result._replace(dns=DnsResult.from_wire(returned["dns"])._replace(control_plane=control_plane))

    def _kubeconfig(self, control_plane: str) -> str | None:
        """Return etchosts_kubeconfig as that host would have it in this play."""
        name = "etchosts_kubeconfig"
        if control_plane == self.host or name in self.view.overrides.names:
            return self.variables.get(name, values.path)
        return values.Variables(self.task_vars["hostvars"][control_plane]).get(name, values.path)

    def _request(self) -> DnsRequest:
        playbook = self.brief.scope.playbook
        request = DnsRequest(playbook is not Playbook.UNINSTALL and self.plan.coredns, audit=playbook is Playbook.AUDIT)
        if request.present is not False:
            request = request._replace(table=cluster_wide_lines(self.plan), hold=cluster_wide_hold(self.plan))
        table = [] if request.present is False else cluster_wide_rows(self.plan)
        is_lookup = bool(table) and self.view.is_lookup("dns_etchosts")
        return request._replace(
            max_loss=node_options(self.variables, []).desired.max_loss,
            exempt_from_max_loss=self.plan.draft.exempt_from_max_loss,
            timeout=self.variables.get("etchosts_coredns_timeout", values.seconds) or request.timeout,
            kubespray_inventory=self.plan.kubespray,
            kubespray_rows=rows.text(row._replace(keep=None) for row in table).rstrip("\n") if is_lookup else None,
        )
