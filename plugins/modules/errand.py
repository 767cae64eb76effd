#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: errand
short_description: Have one host do something for the whole cluster (internal)
version_added: 3.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Asks a host a question, or has a control plane store the table. It also reaches hosts outside the limit.
extends_documentation_fragment:
  - kubehosts.cluster._action
options:
  errand:
    description: One of those that the plan has left open.
    type: dict
    required: true
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b
"""
