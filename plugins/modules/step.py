#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: step
short_description: One step of this collection's roles (internal)
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
description:
  - The roles and playbooks of this collection are built from this action. Use them instead; its options may change.
options:
  do:
    description: The step.
    type: str
    required: true
    choices: [plan, gather, write, refresh, restart, restart_worker, refresh_apiserver, verify, report, summary]
  playbook:
    description: Which of the collection's playbooks is running, if any.
    type: str
  job:
    description: For O(do=gather), one of the jobs that O(do=plan) returned.
    type: dict
"""

EXAMPLES = r"""
- name: Write the block
  kubehosts.cluster.step:
    do: write
"""

RETURN = r"""
summary:
  description: The lines that end a run.
  returned: when O(do=summary)
  type: list
  elements: str
"""
