#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_restart
short_description: Restart a worker's kubelet if it is older than the hosts file
description:
  - Restarts kubelet's systemd unit if kubelet started before C(/etc/hosts) last changed, and waits until the new
    process is healthy.
  - Pods keep running, but those with probes are unready until the new kubelet has run them. The module waits until the
    pods that were Ready are Ready again, and otherwise fails and names them. It asks with kubelet's credentials.
  - A new kubelet ends each pod that no longer fits its Node, such as one whose C(nodeSelector) wants a label that the
    Node has lost. If there is one, the restart is skipped even with O(force), and RV(reason) names the pod. So it is if
    the pods request more than the Node has room for, or if kubelet's program or settings have changed since it started.
  - A unit that also holds an apiserver or etcd is never restarted.
  - kubelet reads the node's own file, so new names need no restart. This is for sites whose procedure asks for one.
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
extends_documentation_fragment:
  - kubehosts.cluster._node
  - kubehosts.cluster._node.expect
  - kubehosts.cluster._node.kubelet_unit
  - ansible.builtin.action_common_attributes
options:
  force:
    description: Restart even if kubelet is newer than the file, or its pods can't be listed.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for kubelet to be healthy again, and then for its pods.
    type: float
    default: 120
seealso:
  - module: kubehosts.cluster.control_plane_restart
"""

EXAMPLES = r"""
- name: Restart kubelets, five at a time
  kubehosts.cluster.kubelet_restart:
  become: true
  throttle: 5
"""

RETURN = r"""
outcome:
  description:
    - C(restarted), which in check mode means that it would be; C(current); or C(absent) if no kubelet runs.
    - C(skipped) if a restart would be unsafe.
  returned: success
  type: str
  choices: [restarted, current, absent, skipped]
reason:
  description: Why the outcome is C(skipped). Otherwise empty.
  returned: success
  type: str
  version_added: 1.1.0
notes:
  description: Why the module did not wait for the pods, if it did not.
  returned: success
  type: list
  elements: str
  version_added: 1.1.0
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._base.records import to_wire
from ..module_utils._control.kubelet import RestartError, restart_worker
from ..module_utils._control.outcome import Outcome
from ..module_utils._pods.node_file import FileOptions


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "force": {"type": "bool", "default": False},
            "timeout": {"type": "float", "default": 120},
            "kubelet_unit": {"type": "str"},
            "expect": {"type": "str"},
        },
        supports_check_mode=True,
    )
    params = module.params
    if params["timeout"] <= 0:
        module.fail_json(msg="timeout must be above 0. Nothing was restarted.")
    try:
        file = FileOptions.of(params, module.check_mode)
        result = restart_worker(params["kubelet_unit"], file, params["force"], params["timeout"], module.check_mode)
    except Error as error:
        module.fail_json(msg=str(error), changed=isinstance(error, RestartError))
    module.exit_json(changed=result.outcome is Outcome.RESTARTED, **to_wire(result))


if __name__ == "__main__":
    main()
