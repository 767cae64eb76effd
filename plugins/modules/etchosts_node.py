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
  - Writes the block, adopts Kubespray's, restores a lost C(localhost), keeps cloud-init's template in step, and
    reports on the file and its owners. A refusal comes before any write.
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
  path:
    description: The hosts file.
    type: path
    default: /etc/hosts
  marker:
    description: The comment above and below the block.
    type: str
    default: "# {mark} kubehosts cluster nodes"
  state:
    description: With V(absent), the block leaves the file and every cloud-init hosts template.
    type: str
    choices: [absent, present]
    default: present
  table:
    description:
      - Checked hosts-format text, compressed with zlib and in base64.
      - A line C(#keep WORD...) stands for the block's present lines that have one of the words as their address or
        name, less the names and addresses that the table has itself.
    type: str
  extra:
    description: Checked hosts-format text that follows the table.
    type: str
    default: ""
  on_conflict:
    description: As for M(kubehosts.cluster.hosts_block).
    type: str
    choices: [warn, fail, remove]
    default: warn
  max_loss:
    description: As for M(kubehosts.cluster.hosts_block).
    type: str
    default: 34%
  released:
    description: Names and addresses of hosts whose loss O(max_loss) does not count.
    type: list
    elements: str
    default: []
  backup:
    description: Save the old content beside each file that changes.
    type: bool
    default: false
  lock_timeout:
    description: Seconds to wait for the lock, and for another writer to finish.
    type: float
    default: 30
  system:
    description: Whether O(path) is the node's real hosts file. Only then do its owners, the node's identity and the
      resolver matter.
    type: bool
    default: false
  cloud_init:
    description: Where cloud-init writes the file at each boot, whether to edit its template or only to report.
    type: str
    choices: [template, warn]
    default: template
  override_machine_config:
    description: Write even if OpenShift's machine-config daemon owns the file.
    type: bool
    default: false
  audit:
    description: Write nothing, report instead of refusing, and always ask the system resolver.
    type: bool
    default: false
  own_names:
    description: This node's names in the table.
    type: list
    elements: str
    default: []
  own_address:
    description: This node's address in the table, if it should be on one of its interfaces.
    type: str
"""

EXAMPLES = r"""
- name: Use the role, which derives the table and runs this module
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
"""

RETURN = r"""
changes:
  description: JSON with the sorted lists C(added) and C(removed) of C([name, address]), packed like O(table).
  returned: when the block's mappings change
  type: str
unresolved:
  description: A sorted JSON list of the names that the file no longer maps, packed like O(table).
  returned: when O(state=absent)
  type: str
digest:
  description: A digest of the mappings that the file would have.
  returned: in check mode
  type: str
findings:
  description: What the operator should know. Each has a stable C(kind) and a C(detail), and some a C(fix).
  returned: success
  type: list
  elements: dict
  sample: [{kind: stray_marker, detail: line 7 is a marker without a partner}]
kind:
  description: V(loss_guard), V(conflict), V(machine_config_owned) or V(failed).
  returned: failure
  type: str
"""

import re

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._visit.hosts_file import Node

ARGUMENTS = {
    "path": {"type": "path", "default": "/etc/hosts"},
    "marker": {"type": "str", "default": "# {mark} kubehosts cluster nodes"},
    "state": {"type": "str", "default": "present", "choices": ["absent", "present"]},
    "table": {"type": "str"},
    "extra": {"type": "str", "default": ""},
    "on_conflict": {"type": "str", "default": "warn", "choices": ["warn", "fail", "remove"]},
    "max_loss": {"type": "str", "default": "34%"},
    "released": {"type": "list", "elements": "str", "default": []},
    "backup": {"type": "bool", "default": False},
    "lock_timeout": {"type": "float", "default": 30},
    "system": {"type": "bool", "default": False},
    "cloud_init": {"type": "str", "default": "template", "choices": ["template", "warn"]},
    "override_machine_config": {"type": "bool", "default": False},
    "audit": {"type": "bool", "default": False},
    "own_names": {"type": "list", "elements": "str", "default": []},
    "own_address": {"type": "str"},
}


class QuietModule(AnsibleModule):
    """The table is too large for syslog. With no_log, ansible-core 2.22 would send it back as a secret to mask."""

    def log(self, msg: str, log_args: dict[str, str] | None = None) -> None:
        super().log(re.sub(r"\btable=\S+", "table=...", msg))  # type: ignore[no-untyped-call]


def main() -> None:
    module = QuietModule(  # type: ignore[no-untyped-call]
        ARGUMENTS, required_if=[("state", "present", ["table"])], supports_check_mode=True
    )
    params = module.params.copy()
    del module.params["table"]  # Before 2.21, the result echoes whatever is here.
    try:
        node = Node(params, module.check_mode)
        result = node.run(module._diff)
    except Error as error:
        module.fail_json(msg=str(error), kind=error.kind)
    if node.outcomes[node.path].method == "create":
        module.set_default_selinux_context(node.path, False)  # type: ignore[no-untyped-call]
    module.exit_json(**result)


if __name__ == "__main__":
    main()
