# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On a node that the run has written: say whether its block is still as the run has left it."""

from __future__ import annotations

from typing import Any

from .._base.errors import Error
from .._hosts.block import checksum_of_blocks, make_marker
from .._hosts.defaults import SYSTEM_PATH
from .._safefile.lease import read_finished
from .._system.processes import wait_until
from .entry import Call

# For another writer to finish, and for a guard to mend what that one has left.
_PATIENCE = 6


def main(call: Call) -> dict[str, Any]:
    marker = make_marker(call.request["marker"])

    def is_as_left() -> bool:
        try:
            data = read_finished(SYSTEM_PATH, _PATIENCE)
        except (Error, OSError):
            return False
        return bool(checksum_of_blocks(data, marker) == call.request["checksum"])

    return {"answer": wait_until(is_as_left, _PATIENCE)}
