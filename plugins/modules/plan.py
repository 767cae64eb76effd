#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Decide the table (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Holds the inventory against the cluster, and stores the plan that the run's later tasks read.
extends_documentation_fragment:
  - kubehosts.cluster._action
options:
  playbook:
    description: The playbook of this collection that is running, or V(role) in a play of the user's.
    type: str
    choices: [role, scale, audit, preview, uninstall]
    default: role
  step:
    description:
      - V(begin) starts a run, and V(resume) does so only if the host is in none.
      - V(advance) goes on with the errands' answers, and V(review) with what the visits have found.
    type: str
    choices: [begin, resume, advance, review]
    default: begin
  intent:
    description: What the next tasks are going to do. By default, the playbook's stages say.
    type: str
    choices: ["", plan, write, verify, finish]
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b
"""
