# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the run has to do next, for the tasks that are only there for that."""

from __future__ import annotations

DOCUMENTATION = r"""
name: due
short_description: What a run has to do next (internal)
version_added: 3.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal to the role C(kubehosts.cluster.etchosts), and may change in any release.
options:
  _terms:
    description:
      - V(own_errands) gives this host's share of the open errands.
      - V(errands), V(review) and V(finish) each give their own name if that step is due, and otherwise nothing.
    type: list
    elements: str
    choices: [own_errands, errands, review, finish]
    required: true
"""

EXAMPLES = r"""
- name: Use the role, which loops over this lookup
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
"""

RETURN = r"""
_raw:
  description: The fields of the record C(Errand), or the name of a step.
  type: list
  elements: raw
"""

import json
from collections.abc import Callable
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._base.records import to_wire
from ..plugin_utils._ansible.errands import Errands
from ..plugin_utils._ansible.run_folder import RunFolder, Shelf


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        host = str(variables["inventory_hostname"])
        folder = RunFolder.of(host)
        if folder is None:
            return []
        if terms == ["own_errands"]:
            # Ansible takes no enum.
            return list(json.loads(json.dumps(to_wire(Errands(folder).share_of(host)))))
        is_due: dict[str, Callable[[], object]] = {
            "errands": lambda: Errands(folder).runners(),
            "review": lambda: folder.get(Shelf.NEWS),
            "finish": folder.may_finish,
        }
        return [step for step in terms if is_due[step]()]
