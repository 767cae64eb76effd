# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On a control plane: see to the token with which its guard watches the Nodes."""

from __future__ import annotations

import os
from typing import Any

from .._guard.access import manage
from .._guard.state import TokenState
from .entry import Call


def main(call: Call) -> dict[str, Any]:
    kubeconfig = call.request["kubeconfig"] and os.path.expanduser(call.request["kubeconfig"])
    return manage(TokenState(call.request["state"]), kubeconfig, call.check_mode)._asdict()
