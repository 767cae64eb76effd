# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On a machine that has not joined a cluster: write its extra entries, and install a guard that follows the table.

Nothing that is stored depends on the machine's name or address, so it can be cloned.
"""

from __future__ import annotations

import binascii
import os
import zlib
from typing import Any

from .._base.errors import Error
from .._guard import unit
from .._guard.install import GuardVisit, install_program
from .._guard.state import Store
from .._hosts.syntax import entries_of, pairs
from .._nodefile.hosts_file import HostsFile
from .._nodefile.records import Desired
from .._safefile.rewrite import read
from .entry import Call

_WORTH_A_WARNING = ("not_persistent", "foreign_owner", "file_mode", "owner_config_unreadable")


def main(call: Call) -> dict[str, Any]:
    if os.geteuid() != 0:
        raise Error("prepare_image needs root. Run it with -b. Nothing was written.", "needs_root")
    program = zlib.decompress(binascii.a2b_base64(call.request["program"]))
    desired = Desired.from_wire(call.request)._replace(
        system=True, guard=True, follow_cluster=True, has_passed_max_loss=True
    )
    hosts = HostsFile(desired, call.check_mode)
    _refuse_a_node(hosts)

    guard = GuardVisit(hosts, zlib.crc32(program))
    guard.write(needs_running_systemd=False)
    findings = [finding for finding in hosts.result().findings if finding.kind in _WORTH_A_WARNING]
    result = guard.result(writes=True)
    if result and result.needs_program and not call.check_mode:
        findings += install_program(Store(), program, starts=unit.has_systemd(), is_stored=False)
    failures = [finding.detail for finding in findings if finding.kind.startswith("guard_")]
    if failures:
        raise Error(" ".join(failures))
    return {
        "changed": hosts.changed or bool(result and result.changed),
        "diff": hosts.diffs() if call.with_diff and hosts.changed else [],
        "warnings": [f"{finding.detail}. {finding.fix or ''}".strip() for finding in findings],
    }


def _refuse_a_node(hosts: HostsFile) -> None:
    """Raise Error if the machine has a cluster's names, which an image must not have and a node must not lose."""
    follower = Store().states().follower()
    own_extra = follower.following.wants.extra if follower and follower.following else ""
    had = hosts.lines_in(read(os.path.realpath(hosts.desired.path), hosts.desired.lock_timeout)).block
    if follower:
        had += follower.lines
    if not pairs(entries_of(had)) <= pairs(entries_of(own_extra + hosts.desired.wants.extra)):
        raise Error(
            "This machine has a cluster's names already. If it is a node, use the playbook scale. To make an image of"
            " it, first run the playbook uninstall with --limit on it. Nothing was written."
        )
