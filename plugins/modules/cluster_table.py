#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_table
short_description: Store the table in the cluster, and let a node's guard follow it (internal)
version_added: 2.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal to the role C(kubehosts.cluster.etchosts), and may change in any release.
  - The token that reads the table is returned only in encrypted form, since Ansible can print a module's output.
extends_documentation_fragment:
  - kubehosts.cluster._node
  - kubehosts.cluster._node.kubeconfig
  - ansible.builtin.action_common_attributes
options:
  step:
    description:
      - On a control plane, V(store) stores the table with its accounts and roles, and V(remove) removes them.
      - On any node, V(follow) waits for the guard to have the table, after giving it the token if there is one.
    type: str
    choices: [store, remove, follow]
    required: true
  request:
    description: What the step needs, as JSON, compressed with zlib and in base64.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the role, which runs this module
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
  vars:
    etchosts_guard: true
    etchosts_follow_cluster: true
"""

RETURN = r"""
table:
  description: The fields of the record C(TableResult).
  returned: for V(store)
  type: dict
port:
  description: The apiserver's port.
  returned: for V(store)
  type: int
sealed:
  description: The cluster's CA and the token, encrypted with a key that the request had.
  returned: for V(store)
  type: str
problem:
  description: Why the guard does not have the table. Empty if it does.
  returned: for V(follow)
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._base.records import to_wire, unpacked
from ..module_utils._distros.detect import installation
from ..module_utils._guard.access import give_table_token, sign_in, wait_for_table
from ..module_utils._guard.account import Objects
from ..module_utils._guard.state import Store
from ..module_utils._guard.table_store import TableRequest, remove_table, sealed, store_table


def run(step: str, request: dict[str, Any], kubeconfig: str | None, check_mode: bool) -> dict[str, Any]:
    store = Store()
    if step == "follow":
        changed = bool(request["token"]) and give_table_token(store, *request["token"])
        return {"changed": changed, "problem": wait_for_table(store, request["patience"], request["revision"])}
    objects = Objects(sign_in(kubeconfig), check_mode or request["audit"])
    if step == "remove":
        remove_table(objects)
        return {"changed": objects.changed}
    result, ca, token = store_table(
        objects, TableRequest.from_wire(request), store.states(), installation().distribution
    )
    return {"table": to_wire(result), "port": objects.api.port, "sealed": sealed([ca, token], request["key"])}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["store", "remove", "follow"], "required": True},
            "kubeconfig": {"type": "path"},
            "request": {"type": "str", "required": True},
        },
        supports_check_mode=True,
        # This keeps the arguments out of syslog.
        no_log=True,
    )
    # Before 2.21, the result echoes whatever is left in the parameters.
    request = unpacked(module.params.pop("request"))
    try:
        result = run(module.params["step"], request, module.params["kubeconfig"], module.check_mode)
    except (Error, OSError) as error:
        module.fail_json(msg=str(error), kind=getattr(error, "kind", "failed"))
    module.exit_json(**result)


if __name__ == "__main__":
    main()
