# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What this host is to ask others for the plan."""

from __future__ import annotations

DOCUMENTATION = r"""
name: questions
short_description: What the plan still has to ask (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal to the role C(kubehosts.cluster.etchosts), and may change in any release.
options:
  _terms:
    description: The host whose share to give. With none, the hosts that have a share.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Use the role, which loops over this lookup
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
"""

RETURN = r"""
_raw:
  description: The fields of the record C(Question).
  type: list
  elements: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._base.records import to_wire
from ..plugin_utils._ansible.questions import share_of
from ..plugin_utils._ansible.run_folder import RunFolder


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        folder = RunFolder.of(str(variables["inventory_hostname"]))
        if folder is None:
            return []
        return list(to_wire(share_of(folder, terms[0])) if terms else folder.get("questions") or ())
