#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: visit
short_description: Update and check one node (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Writes the hosts file, refreshes the pods' copies and verifies the names, in one module run.
extends_documentation_fragment:
  - kubehosts.cluster._action
options:
  stages:
    description: What to do. By default, the playbook's tags choose.
    type: list
    elements: str
  again:
    description: Whether this visit brings a second decision, and so takes the place of the first.
    type: bool
    default: false
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b
"""
