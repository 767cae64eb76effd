#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etchosts_node
short_description: Do one node's part of the role etchosts (internal)
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal to the role C(kubehosts.cluster.etchosts), and may change in any release. In your own tasks, use
    M(kubehosts.cluster.hosts_block), which writes in the same way.
  - Writes the block, refreshes host-network pods and verifies, in one run. A refusal comes before any write.
extends_documentation_fragment:
  - ansible.builtin.action_common_attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
  platform:
    platforms: posix
options:
  stages:
    description: What to do.
    type: list
    elements: str
    choices: [write, refresh, restart, refresh_apiserver, verify]
    required: true
  path:
    description: The hosts file.
    type: path
    required: true
  desired:
    description: The fields of the record C(Desired), but for its path and its table.
    type: dict
    required: true
  table:
    description: Checked hosts-format text, compressed with zlib and in base64.
    type: str
    required: true
  program:
    description: The guard's zipapp, in the same form, if it is to be installed.
    type: str
"""

EXAMPLES = r"""
- name: Use the role, which derives the table and runs this module
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
"""

RETURN = r"""
node:
  description: The fields of the record C(NodeResult).
  returned: success
  type: dict
kind:
  description: V(loss_guard), V(conflict), V(machine_config_owned) or V(failed).
  returned: failure
  type: str
"""

import binascii
import re
import zlib

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._base.errors import Error
from ..module_utils._base.packing import unpack
from ..module_utils._base.records import to_wire
from ..module_utils._nodefile.records import Desired
from ..module_utils._visit.visit import STAGES, visit


class QuietModule(AnsibleModule):
    """The table is too large for syslog. With no_log, ansible-core 2.22 would send it back as a secret to mask."""

    def log(self, msg: str, log_args: dict[str, str] | None = None) -> None:
        super().log(re.sub(r"\b(table|program)=\S+", r"\1=...", msg))  # type: ignore[no-untyped-call]


def main() -> None:
    module = QuietModule(  # type: ignore[no-untyped-call]
        argument_spec={
            "stages": {"type": "list", "elements": "str", "choices": list(STAGES), "required": True},
            "path": {"type": "path", "required": True},
            "desired": {"type": "dict", "required": True},
            "table": {"type": "str", "required": True},
            "program": {"type": "str"},
        },
        supports_check_mode=True,
    )
    # Before 2.21, the result echoes whatever is left in the parameters.
    table, program = module.params.pop("table"), module.params.pop("program")
    program = zlib.decompress(binascii.a2b_base64(program)) if program else b""
    desired = Desired.from_wire({**module.params.pop("desired"), "table": table and unpack(table)})
    desired = desired._replace(path=module.params["path"])
    try:
        visited = visit(desired, module.params["stages"], module.check_mode, module._diff, program)
    except Error as error:
        module.fail_json(msg=str(error), kind=error.kind)
    if visited.created:
        module.set_default_selinux_context(desired.path, False)  # type: ignore[no-untyped-call]
    module.exit_json(changed=visited.changed, diff=visited.diffs, node=to_wire(visited.result))


if __name__ == "__main__":
    main()
