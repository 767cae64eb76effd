#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: share_table
short_description: Keep the cluster's copy of the table (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Does one step of that work, on the host that the task is delegated to.
extends_documentation_fragment:
  - kubehosts.cluster._action
options:
  job:
    description: The step and its host, as the playbook's loop gives them.
    type: dict
    required: true
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b
"""
