#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_restart
short_description: Restart a control plane's kubelet and apiserver if it has stale names and that is safe
description:
  - Does nothing unless the names and addresses that this node's apiserver sees differ from those in C(/etc/hosts).
  - Checks that every peer is ready, restarts kubelet, checks the peers again, and ends the apiserver. Once its port has
    closed, after any shutdown delay, it gets two seconds before it is killed, since open watches would keep it for a
    minute. The module then waits for a new process that is ready and sees the names.
  - With peers, it holds the Lease C(kube-system/kubehosts-restart) meanwhile, and skips the restart if another run has
    it. With credentials that may not create a Lease, only the checks of the peers keep two runs apart.
  - Where a restart would be an outage, it reports why and restarts nothing. etcd is never restarted.
  - The apiserver may be a static pod or a systemd unit. Run the module as root, on one control plane at a time.
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
extends_documentation_fragment:
  - kubehosts.cluster._node
  - kubehosts.cluster._node.expect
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
  hold:
    description: A reason not to restart now. If it is set, a restart is skipped with this reason.
    type: str
  force:
    description: Restart even if the apiserver is current, and even with no peers. O(hold) and unwell peers still count.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each of kubelet, the new apiserver, and an earlier run that is still at work.
    type: float
    default: 120
  settle:
    description: Seconds to wait before a restart, so that load balancers readmit the control plane restarted before.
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
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._control.restart import Peer, Request, Restart


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "peers": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {"name": {"type": "str", "required": True}, "address": {"type": "str", "required": True}},
            },
            "hold": {"type": "str"},
            "force": {"type": "bool", "default": False},
            "timeout": {"type": "float", "default": 120},
            "settle": {"type": "float", "default": 0},
            "expect": {"type": "str"},
            "kubelet_unit": {"type": "str"},
            "kubeconfig": {"type": "path"},
        },
        supports_check_mode=True,
    )
    params = module.params
    if params["expect"] and not module.check_mode:
        module.fail_json(msg="expect describes a file that was not written. Drop it, or use check mode.")
    if params["timeout"] <= 0 or params["settle"] < 0:
        module.fail_json(msg="timeout must be above 0, and settle at least 0. Nothing was restarted.")
    peers = [Peer(peer["name"], peer["address"]) for peer in params["peers"] or ()]
    restart = Restart(Request(**{**params, "peers": peers}), module.check_mode)
    try:
        module.exit_json(**restart.run())
    except Error as error:
        module.fail_json(msg=str(error), changed=restart.changed)


if __name__ == "__main__":
    main()
