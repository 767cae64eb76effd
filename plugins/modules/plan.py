#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Derive the table from the whole inventory (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Asks the cluster for its Nodes, and stores the plan that the run's later tasks read.
extends_documentation_fragment:
  - kubehosts.cluster._action
options:
  playbook:
    description: The playbook of this collection that is running, or V(role) in a play of the user's.
    type: str
    choices: [role, scale, audit, preview, uninstall]
    default: role
  step:
    description: V(begin) starts a run, V(resume) does so only if the host is in none, and V(complete) takes in answers.
    type: str
    choices: [begin, resume, complete]
    default: begin
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b
"""
