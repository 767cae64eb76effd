#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_restart
short_description: Restart a control plane's kubelet and apiserver if it has stale names and that is safe
description:
  - Does nothing unless the names and addresses that this node's apiserver sees differ from those in C(/etc/hosts).
  - Checks that every peer is ready, restarts kubelet, waits until the pods that were Ready are Ready again, checks the
    peers again, and ends the apiserver. Once its port has closed, after any shutdown delay, it gets two seconds before
    it is killed, since open watches would keep it for a minute. The module then waits for a new process that is ready
    and sees the names.
  - kubelet is left alone if its unit also holds an apiserver or etcd, as on RKE2.
  - Nothing is restarted where a new kubelet would end a pod that no longer fits its Node, such as one whose
    C(nodeSelector) wants a label that the Node has lost. RV(reason) names the pod. The same holds if the pods request
    more than the Node has room for, or if kubelet's program or settings have changed since it started.
  - With peers, it holds the Lease C(kube-system/kubehosts-restart) meanwhile, and skips the restart if another run has
    it, or if the credentials may not create it.
  - An apiserver that serves the cluster's endpoint on an address of its own node, as with kube-vip, is not restarted.
    Nor is one of RKE2, where there is no telling which server holds the endpoint.
  - Where a restart would be an outage, or would cost the apiserver a right answer that its copy of the file has, it
    reports why and restarts nothing. etcd is never restarted, nor is an apiserver of OpenShift, k0s or RKE1.
  - The apiserver may be a static pod or a systemd unit. Run the module as root, on one control plane at a time.
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
extends_documentation_fragment:
  - kubehosts.cluster._node
  - kubehosts.cluster._node.expect
  - kubehosts.cluster._node.markers
  - kubehosts.cluster._node.table
  - kubehosts.cluster._node.kubelet_unit
  - kubehosts.cluster._node.kubeconfig
  - ansible.builtin.action_common_attributes
options:
  peers:
    description:
      - The other control planes. Their apiservers must listen on the same port as this one.
      - An address of this node itself does not count as a peer.
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: What to call it in messages.
        type: str
        required: true
      address:
        description: Where this node reaches it.
        type: str
        required: true
  discover_peers:
    description:
      - Whether to add the Nodes that are labelled as control planes, and the endpoints of the Service C(kubernetes).
      - With credentials that may not read those, V(try) goes on with O(peers) alone, and V(require) skips the restart.
    type: str
    choices: [never, try, require]
    default: never
    version_added: 1.1.0
  not_peers:
    description: Names and addresses of hosts that are known to have no apiserver, whatever their labels.
    type: list
    elements: str
    default: []
    version_added: 1.1.0
  reconnect:
    description: Restart even if the apiserver is current, to end its connections to kubelets. Every check still counts.
    type: bool
    default: false
    version_added: 1.1.0
  hold:
    description: A reason not to restart now. If it is set, a restart is skipped with this reason.
    type: str
  force:
    description:
      - Restart even if the apiserver is current, has no peers, serves the cluster's endpoint, is RKE2's, or has names
        of its own in its copy, and even without the right to create the Lease.
      - O(hold), unwell peers, a fault in the node's file and a pod that a new kubelet would end
        still count.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each of kubelet, its pods, the new apiserver, and an earlier run still at work.
    type: float
    default: 120
  settle:
    description: The least seconds until the apiserver stops, so that load balancers readmit the one restarted before.
    type: float
    default: 0
seealso:
  - module: kubehosts.cluster.pod_hosts
"""

EXAMPLES = r"""
- name: Restart the first control plane if it is stale and the other two are ready
  kubehosts.cluster.control_plane_restart:
    peers:
      - {name: cp2, address: 192.0.2.12}
      - {name: cp3, address: 192.0.2.13}
  become: true
"""

RETURN = r"""
outcome:
  description:
    - C(restarted), which in check mode means that it would be.
    - C(current) if it needs no restart, and C(skipped) if a restart would be unsafe.
    - C(absent) if no apiserver is set up here, and C(down) if one is, but is not running or not ready.
  returned: success
  type: str
  choices: [restarted, current, absent, down, skipped]
reason:
  description: Why the outcome is C(skipped) or C(down). Otherwise empty.
  returned: success
  type: str
  sample: It is the only control plane, so a restart would be an outage.
downtime:
  description: Seconds from the closing of the old process's port until the new one was ready. 0 without a restart.
  returned: success
  type: float
  sample: 5.2
notes:
  description: Each kubeconfig that was passed over, and each check that the credentials did not allow.
  returned: success
  type: list
  elements: str
  version_added: 1.1.0
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._base.records import from_wire, list_of, to_wire
from ..module_utils._control.peers import Peer
from ..module_utils._control.restart import PeerDiscovery, Request, Restart
from ..module_utils._pods.node_file import FileOptions


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "peers": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {"name": {"type": "str", "required": True}, "address": {"type": "str", "required": True}},
            },
            "discover_peers": {"type": "str", "default": "never", "choices": ["never", "try", "require"]},
            "not_peers": {"type": "list", "elements": "str", "default": []},
            "reconnect": {"type": "bool", "default": False},
            "hold": {"type": "str"},
            "force": {"type": "bool", "default": False},
            "timeout": {"type": "float", "default": 120},
            "settle": {"type": "float", "default": 0},
            "expect": {"type": "str"},
            "markers": {"type": "list", "elements": "str", "default": []},
            "table": {"type": "str"},
            "kubelet_unit": {"type": "str"},
            "kubeconfig": {"type": "path"},
        },
        supports_check_mode=True,
    )
    params = module.params
    if params["timeout"] <= 0 or params["settle"] < 0:
        module.fail_json(msg="timeout must be above 0, and settle at least 0. Nothing was restarted.")
    given = {name: value for name, value in params.items() if value is not None}
    restart = None
    try:
        given["file"] = FileOptions.of(params, module.check_mode)
        request = from_wire(Request, given, peers=list_of(Peer), discover_peers=PeerDiscovery)
        restart = Restart(request, module.check_mode)
        result = restart.run()
    except Error as error:
        module.fail_json(msg=str(error), changed=bool(restart and restart.changed))
    module.exit_json(changed=restart.changed, **to_wire(result))


if __name__ == "__main__":
    main()
