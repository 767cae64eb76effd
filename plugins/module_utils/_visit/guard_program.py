# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On any node: install this release's guard, after a visit has stored its state."""

from __future__ import annotations

import binascii
import zlib
from typing import Any

from .._guard.install import install_program
from .._guard.state import Store
from .entry import Call


def main(call: Call) -> dict[str, Any]:
    program = zlib.decompress(binascii.a2b_base64(call.request["program"]))
    findings = install_program(Store(), program, call.request["starts"], call.request["is_stored"])
    return {"changed": True, "findings": findings}
