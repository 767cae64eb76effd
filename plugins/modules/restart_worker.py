#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: restart_worker
short_description: Restart a worker's kubelet (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Runs M(kubehosts.cluster.kubelet_restart) where C(rolling_restart_workers) is set.
extends_documentation_fragment:
  - kubehosts.cluster._action
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b
"""
