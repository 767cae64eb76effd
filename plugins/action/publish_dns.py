# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring CoreDNS to the table, or audit it, from the first control plane whose apiserver answers."""

from __future__ import annotations

from collections.abc import Sequence

from ..module_utils._base.records import packed
from ..module_utils._dns.records import DnsRequest, DnsResult
from ..plugin_utils._ansible.node_action import NodeAction, NothingToDoError
from ..plugin_utils._ansible.sharing import SharedValue
from ..plugin_utils._report.results import TaskResult
from ..plugin_utils._table import rows, values
from ..plugin_utils._table.cluster_wide import cluster_wide_rows
from ..plugin_utils._table.settings import node_options


class ActionModule(NodeAction):
    def stages(self) -> Sequence[str]:
        return ["dns"]

    def work(self, result: TaskResult) -> TaskResult:
        self.require_control_plane()
        done = SharedValue(self.brief.scope.run, "dns")
        with done.locked():
            if done.get():
                raise NothingToDoError(f"{done.get()} has seen to it.")
            kubeconfig = self.variables.get("etchosts_kubeconfig", values.path)
            returned = self.run_module("coredns_hosts", {"kubeconfig": kubeconfig, "request": packed(self._request())})
            dns = DnsResult.from_wire(returned["dns"])
            done.set(None if dns.unavailable else self.host)
        return result._replace(dns=dns)

    def _request(self) -> DnsRequest:
        playbook = self.brief.scope.playbook
        request = DnsRequest(present=bool(self.plan.coredns) and playbook != "uninstall", audit=playbook == "audit")
        table = cluster_wide_rows(self.plan) if request.present else []
        return request._replace(
            table=rows.text(table),
            keeps=rows.keeps(table),
            max_loss=node_options(self.variables, []).desired.max_loss,
            exempt_from_max_loss=self.brief.exempt_from_max_loss,
            timeout=self.variables.get("etchosts_coredns_timeout", values.seconds) or request.timeout,
        )
