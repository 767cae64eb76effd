# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: table_jobs
short_description: What is left to do about the cluster's copy of the table (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal, and may change in any release.
options:
  _terms:
    description:
      - V(cluster) gives the control planes to try in turn, and V(own) what this host is to do next.
      - V(any) gives the hosts that have something to do next.
    type: list
    elements: str
    choices: [cluster, own, any]
    required: true
"""

EXAMPLES = r"""
- name: Store the table in the cluster
  kubehosts.cluster.share_table: {job: "{{ item }}"}
  loop: "{{ query('kubehosts.cluster.table_jobs', 'cluster') }}"
"""

RETURN = r"""
_raw:
  description: The fields of the record C(Job), or the names of hosts.
  type: list
  elements: raw
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._base.records import to_wire
from ..plugin_utils._ansible.cluster_table import first_job, later_jobs
from ..plugin_utils._ansible.run_folder import RunFolder


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        (which,), host = terms, str(variables["inventory_hostname"])
        folder = RunFolder.of(host)
        if folder is None:
            return []
        if which == "cluster":
            return list(to_wire(first_job(folder)))
        return list(to_wire(later_jobs(folder).get(host, ())) if which == "own" else later_jobs(folder))
