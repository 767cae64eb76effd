#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apiserver_info
short_description: Ask this node's apiserver about Services, and whether it reaches each kubelet
description:
  - Talks to the apiserver that runs on this node, never to a load balancer, and verifies it against the cluster's CA.
  - It changes nothing, and does not fail if there is no apiserver or it does not answer. Run it as root.
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
extends_documentation_fragment:
  - kubehosts.cluster._node
  - kubehosts.cluster._node.kubeconfig
  - kubehosts.cluster._node.markers
  - kubehosts.cluster._node.table
  - ansible.builtin.action_common_attributes
options:
  nodes:
    description:
      - List the Nodes, without calling their kubelets.
      - Beside O(services), credentials that may not list them only give one of the RV(notes).
    type: bool
    default: false
    version_added: 1.1.0
  kubelets:
    description:
      - List the Nodes, and have the apiserver ask each kubelet for its Node's name, by the path of C(kubectl logs).
      - If the apiserver's hosts file changed within the last 5 seconds, failures are tried again after that time.
    type: bool
    default: false
  services:
    description: Services whose cluster IPs to read.
    type: list
    elements: dict
    default: []
    suboptions:
      namespace:
        description: The Service's namespace.
        type: str
        required: true
      name:
        description: The Service's name.
        type: str
        required: true
  timeout:
    description:
      - Seconds for everything together. Kubelets whose turn has not come by then stay C(unchecked).
      - By default, 60 seconds and as long again as it can take to ask every kubelet.
    type: float
"""

EXAMPLES = r"""
- name: Check that kubectl logs would find every node
  kubehosts.cluster.apiserver_info:
    kubelets: true
  become: true
  register: api
  failed_when: api.nodes | selectattr('status', 'in', ['unresolved', 'wrong_node']) | length > 0

- name: Read the registry's cluster IPs
  kubehosts.cluster.apiserver_info:
    services:
      - {namespace: registry, name: docker-registry}
  become: true
"""

RETURN = r"""
available:
  description: Whether the apiserver answered everything that was asked. If not, RV(nodes) and RV(services) are empty.
  returned: success
  type: bool
present:
  description: Whether an apiserver is set up on this node, running or not.
  returned: success
  type: bool
reason:
  description: Why it is not available, or empty.
  returned: success
  type: str
  sample: Its apiserver is not running.
address_types:
  description: The effective C(--kubelet-preferred-address-types). Empty if no apiserver runs.
  returned: success
  type: list
  elements: str
  sample: [InternalDNS, Hostname, InternalIP]
nodes:
  description: The cluster's Nodes, with O(nodes=true) or O(kubelets=true).
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The Node's name.
      type: str
    ready:
      description: Whether the Node is Ready.
      type: bool
    internal_ips:
      description: Its addresses of the type InternalIP.
      type: list
      elements: str
    target:
      description: The name or address that this apiserver dials.
      type: str
    status:
      description:
        - C(ok), or C(unresolved) if the apiserver can't look the name up, or C(down) if the kubelet does not answer.
        - A name with a loopback address is C(ok) for this node itself, and C(unresolved) for any other.
        - C(wrong_node) if another Node's kubelet answers, and C(bad_certificate) if the apiserver rejects the one that
          does.
        - C(unchecked) if it was not asked, the time ran out, or the request was refused.
      type: str
      choices: [ok, unresolved, down, wrong_node, bad_certificate, unchecked]
    error:
      description: What went wrong, or empty.
      type: str
    answered_by:
      description: The Node whose kubelet answered. Empty if none did, or it would not say.
      type: str
      version_added: 1.1.0
    stale_connection:
      description: With C(wrong_node), whether the apiserver's hosts file is right, so that only a restart will help.
      type: bool
      version_added: 1.1.0
    out_of_time:
      description: With C(unchecked), whether the cause is that the time ran out.
      type: bool
services:
  description: The Services in O(services), in that order.
  returned: success
  type: list
  elements: dict
  contains:
    namespace:
      description: The Service's namespace.
      type: str
    name:
      description: The Service's name.
      type: str
    found:
      description: Whether it exists.
      type: bool
    cluster_ips:
      description: Its cluster IPs. Empty if it is headless or of the type ExternalName.
      type: list
      elements: str
notes:
  description: Each kubeconfig that was passed over, and why.
  returned: success
  type: list
  elements: str
  version_added: 1.1.0
uses_of_names:
  description: With O(kubelets=true), what else on this control plane goes by a name, such as etcd's members.
  returned: success
  type: list
  elements: str
  version_added: 2.0.0
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._base.records import from_wire, list_of, to_wire
from ..module_utils._control.cluster_info import Query, gather
from ..module_utils._control.records import Service
from ..module_utils._pods.node_file import FileOptions


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "kubeconfig": {"type": "path"},
            "nodes": {"type": "bool", "default": False},
            "markers": {"type": "list", "elements": "str", "default": []},
            "table": {"type": "str"},
            "kubelets": {"type": "bool", "default": False},
            "services": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {"namespace": {"type": "str", "required": True}, "name": {"type": "str", "required": True}},
            },
            "timeout": {"type": "float"},
        },
        supports_check_mode=True,
    )
    params = module.params
    if params["timeout"] is not None and params["timeout"] <= 0:
        module.fail_json(msg="timeout must be above 0.")
    given = {name: value for name, value in params.items() if value is not None}
    try:
        query = from_wire(
            Query, {**given, "file": FileOptions.of(params, module.check_mode)}, services=list_of(Service)
        )
    except Error as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, **to_wire(gather(query)))


if __name__ == "__main__":
    main()
