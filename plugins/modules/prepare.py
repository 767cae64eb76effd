#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The page of the action of this name. Its code is in plugins/action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: prepare
short_description: Prepare a machine that has not joined a cluster (internal)
version_added: 3.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Writes the machine's own extra entries, and installs a guard that waits for kubelet's credentials.
extends_documentation_fragment:
  - kubehosts.cluster._action
"""

EXAMPLES = r"""
# Use the playbook, which runs this action:
#   ansible-playbook -i inventory kubehosts.cluster.prepare_image -b
"""
