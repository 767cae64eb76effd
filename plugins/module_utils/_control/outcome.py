# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How a restart that did not fail can end."""

from __future__ import annotations

from enum import Enum


class Outcome(str, Enum):
    """The modules control_plane_restart and kubelet_restart document the values."""

    RESTARTED = "restarted"
    CURRENT = "current"
    ABSENT = "absent"
    DOWN = "down"
    SKIPPED = "skipped"


class NoRestartError(Exception):
    """The restart is needless or unsafe, and is not made."""

    def __init__(self, reason: str = "", outcome: Outcome = Outcome.SKIPPED) -> None:
        super().__init__(reason)
        self.reason = f"{reason.rstrip('.')}." if reason else ""
        self.outcome = outcome
