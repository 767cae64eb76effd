# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that the collection's internal actions share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - This action is internal to the collection's playbooks and roles, and may change in any release.
attributes:
  action:
    description: Has an action plugin, so some of it runs on the controller.
    support: full
  check_mode:
    description: Can run in check mode, and then changes nothing on a node or in the cluster.
    support: full
"""
