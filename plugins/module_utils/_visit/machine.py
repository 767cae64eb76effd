# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On any host: say which of some addresses it has, and which machine it is."""

from __future__ import annotations

from typing import Any

from .._system.identity import has_address
from .._system.proc import read_system_file
from .answers import Machine
from .entry import Call


def main(call: Call) -> dict[str, Any]:
    machine = Machine(
        [address for address in call.request["addresses"] if has_address("/", address, in_doubt=False)],
        machine_id=read_system_file("/", "/etc/machine-id").decode("latin-1").strip(),
        boot_id=read_system_file("/", "/proc/sys/kernel/random/boot_id").decode("latin-1").strip(),
    )
    return {"answer": machine}
