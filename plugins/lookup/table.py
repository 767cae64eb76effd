# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rows that hold for the whole cluster, for CoreDNS and users' own templates."""

from __future__ import annotations

DOCUMENTATION = r"""
name: table
short_description: The cluster's names and addresses, as hosts-format text
version_added: 1.1.0
author: kubehosts contributors (@kubehosts)
description:
  - Gives the rows that C(etchosts_coredns) publishes, derived from the whole inventory by the role's rules.
  - They have no loopback address, none of C(etchosts_extra_entries), and no name under C(.svc).
  - With C(etchosts_cluster), they are those of the cluster that the task's host is in.
  - It connects to nothing. A row that needs facts which Ansible does not have yet, or a Service's address, is an error.
"""

EXAMPLES = r"""
- name: Give the names to Kubespray, which puts them into CoreDNS and the node-local cache
  ansible.builtin.set_fact:
    dns_etchosts: "{{ lookup('kubehosts.cluster.table') }}"
"""

RETURN = r"""
_raw:
  description: One text, with a line for each address, and no final newline.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._base.errors import some
from ..plugin_utils._ansible import private
from ..plugin_utils._ansible.inventory import AnsibleView
from ..plugin_utils._report.summary import inventory_errors
from ..plugin_utils._table import rows
from ..plugin_utils._table.cluster import Answers
from ..plugin_utils._table.cluster_wide import cluster_wide_rows
from ..plugin_utils._table.planner import Planner


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        if terms or kwargs:
            raise AnsibleLookupError("kubehosts.cluster.table takes no arguments. Choose hosts with etchosts_hosts.")
        # The answer is for this host's cluster, even in a play that spans several.
        own_host = [str(variables["inventory_hostname"])]
        view = AnsibleView(variables, private.current_task(), self._templar, self._loader, own_host)  # type: ignore[arg-type]
        planner = Planner(view.inventory(), view.vocabulary())
        planner.findings += view.findings()
        plan = planner.plan(Answers(can_ask=False))
        if plan.errors:
            raise AnsibleLookupError(" ".join(inventory_errors(plan.errors)))
        table = cluster_wide_rows(plan)
        if unknown := [row.owner for row in table if row.keep]:
            raise AnsibleLookupError(
                f"The table has no row yet for {some(unknown)}. Gather those hosts' facts first, or set their ip and "
                "etchosts_name. A Service's address needs the API, which a lookup does not ask."
            )
        return [rows.text(table).rstrip("\n")]
