# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node or the controller has to tell the operator."""

from __future__ import annotations

from typing import NamedTuple

# A fix may hold these placeholders, each for a command with the user's own options: what the user ran, less its limit;
# a run that writes; and `ansible` on the finding's hosts.
RERUN = "<rerun>"
SCALE = "<scale>"
AD_HOC = "<ansible>"
# Findings with one cause have the very same fix, so that the summary prints them as one.
BRING_API_BACK = f"bring the API back, and run {RERUN}"
UPDATE_CHECKOUT = (
    f"bring your checkout up to date, or add the Node to the inventory, and run {SCALE}. Only if its machine is gone"
    " for good, remove it with kubectl delete node"
)


class Finding(NamedTuple):
    """Equal findings on many nodes are reported as one, so `detail` avoids what differs from node to node."""

    # A key of KINDS in _report/kinds.py, which gives its severity.
    kind: str
    detail: str
    # Replaces the kind's own.
    fix: str | None = None
    # The controller fills this in. It stays empty for the cluster as a whole.
    host: str = ""
