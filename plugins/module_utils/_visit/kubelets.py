# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On a control plane: say which kubelet answers at each of some addresses."""

from __future__ import annotations

from typing import Any

from .._control.kubelet_probe import certificates_at
from .entry import Call


def main(call: Call) -> dict[str, Any]:
    endpoints = [(str(address), int(port)) for address, port in call.request["endpoints"]]
    return {"answer": {address: digest for (address, _port), digest in certificates_at(endpoints).items()}}
