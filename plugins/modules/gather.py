#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: gather
short_description: Ask a host for what the plan lacks (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Reads the facts of the host that the task is delegated to, or asks its apiserver.
extends_documentation_fragment:
  - kubehosts.cluster._action
options:
  question:
    description: One item of the lookup P(kubehosts.cluster.questions#lookup).
    type: dict
    required: true
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b
"""
