# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where the guard is on a node. With this alone, a visit can tell that it needs none of the guard's code."""

from __future__ import annotations

import os

FOLDER = "/var/lib/kubehosts"
UNIT_NAME = "kubehosts-guard.service"
UNIT_FILE = f"/etc/systemd/system/{UNIT_NAME}"
# In each folder that etchosts_guard_metrics names.
METRICS = "kubehosts_guard.prom"


def is_present(folder: str = FOLDER) -> bool:
    """Whether the node has a guard, or what is left of one."""
    return os.path.lexists(UNIT_FILE) or os.path.isdir(folder)
