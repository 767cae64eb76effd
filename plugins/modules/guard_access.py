#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: guard_access
short_description: Let a control plane's guard list and watch Nodes (internal)
version_added: 1.1.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal to the role C(kubehosts.cluster.etchosts), and may change in any release.
  - Talks to the apiserver on this node. The token is stored there, and is never returned.
extends_documentation_fragment:
  - kubehosts.cluster._node
  - kubehosts.cluster._node.kubeconfig
  - ansible.builtin.action_common_attributes
options:
  state:
    description:
      - V(present) creates the ServiceAccount, its role and its token, and waits for the guard to list the Nodes.
      - V(checked) only tries the stored token.
      - V(released) removes these objects unless another control plane uses them, and V(absent) in any case.
      - V(replaced) replaces a guard of an earlier release, which can't read what the run has stored for it.
    type: str
    choices: [present, checked, released, absent, replaced]
    required: true
  program:
    description: The guard's zipapp, compressed with zlib and in base64.
    type: str
"""

EXAMPLES = r"""
- name: Use the role, which runs this module on each control plane
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
  vars:
    etchosts_guard: true
    etchosts_follow_nodes: [worker-*]
"""

RETURN = r"""
findings:
  description: What keeps the guard from following Nodes, or the objects from being removed.
  returned: success
  type: list
  elements: dict
followed:
  description: The names of the followed Nodes in the hosts file.
  returned: success
  type: list
  elements: str
"""

import binascii
import zlib

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._base.records import to_wire
from ..module_utils._guard.access import STATES, AccessResult, manage
from ..module_utils._guard.install import replace_program
from ..module_utils._guard.state import Store


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": [*STATES, "replaced"], "required": True},
            "kubeconfig": {"type": "path"},
            "program": {"type": "str"},
        },
        supports_check_mode=True,
        # This keeps the arguments out of syslog.
        no_log=True,
    )
    # Before 2.21, the result echoes whatever is left in the parameters.
    program = module.params.pop("program")
    try:
        if module.params["state"] == "replaced":
            findings = replace_program(Store(), zlib.decompress(binascii.a2b_base64(program)), module.check_mode)
            result = AccessResult(True, findings, ())
        else:
            result = manage(module.params["state"], module.params["kubeconfig"], module.check_mode)
    except Error as error:
        module.fail_json(msg=str(error), kind=error.kind)
    module.exit_json(**to_wire(result))


if __name__ == "__main__":
    main()
