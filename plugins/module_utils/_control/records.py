# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the modules on a control plane return, as the controller reads it too."""

from __future__ import annotations

from typing import NamedTuple, Sequence


class KubeletCheck(NamedTuple):
    """The module apiserver_info documents the fields."""

    name: str
    internal_ips: Sequence[str] = ()
    ready: bool = True
    target: str = ""
    status: str = "unchecked"
    error: str = ""
    answered_by: str = ""
    stale_connection: bool = False


class RestartResult(NamedTuple):
    """The modules control_plane_restart and kubelet_restart document the fields."""

    outcome: str
    reason: str = ""
    downtime: float | None = None
    notes: Sequence[str] = ()
