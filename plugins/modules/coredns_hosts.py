#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: coredns_hosts
short_description: Publish the table in CoreDNS (internal)
version_added: 1.1.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal to the stage C(dns) of this collection's playbooks, and may change in any release.
  - It talks to this node's own apiserver, and asks each CoreDNS pod by DNS. Run it as root on a control plane.
  - On a node without kubelet, the queries go through the API, as those of C(kubectl port-forward) would.
extends_documentation_fragment:
  - kubehosts.cluster._node.kubeconfig
  - ansible.builtin.action_common_attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
  platform:
    platforms: posix
options:
  request:
    description: The fields of the record C(DnsRequest) as JSON, compressed with zlib and in base64.
    type: str
    required: true
"""

EXAMPLES = r"""
# Use the playbook, which derives the table and runs this module:
#   ansible-playbook -i inventory kubehosts.cluster.scale -b -e etchosts_coredns=true
"""

RETURN = r"""
dns:
  description: The fields of the record C(DnsResult). A refusal or a failure is among its findings.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._base.records import to_wire, unpacked
from ..module_utils._control.apiserver import running as running_apiserver
from ..module_utils._dns.kube_system import KubeSystem
from ..module_utils._dns.publish import publish
from ..module_utils._dns.records import DnsRequest, DnsResult


def main() -> None:
    module = AnsibleModule(
        argument_spec={"kubeconfig": {"type": "path"}, "request": {"type": "str", "required": True}},
        supports_check_mode=True,
    )
    request = DnsRequest.from_wire(unpacked(module.params.pop("request")))
    try:
        apiserver = running_apiserver()
        if apiserver is None:
            raise Error("No apiserver runs on it")
        api = apiserver.sign_in(module.params["kubeconfig"]).api
        # The pod network ends at the nodes that run pods. A controller of k0s runs none.
        kube_system = KubeSystem(api, on_pod_network=apiserver.node.kubelet() is not None)
        result, diffs = publish(kube_system, apiserver.node.distribution, request, module.check_mode)
    except Error as error:
        module.exit_json(changed=False, dns=to_wire(DnsResult(unavailable=str(error))))
    module.exit_json(changed=result.changed, diff=diffs if module._diff else [], dns=to_wire(result))


if __name__ == "__main__":
    main()
