#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_restart
short_description: Restart a worker's kubelet if it is older than the hosts file
description:
  - Restarts kubelet's systemd unit if kubelet started before C(/etc/hosts) last changed, and waits until the new
    process is healthy. Pods keep running.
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
    description: Restart even if kubelet is newer than the file.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for kubelet to be healthy again.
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
  description: C(restarted), which in check mode means that it would be; C(current); or C(absent) if no kubelet runs.
  returned: success
  type: str
  choices: [restarted, current, absent]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._control.kubelet import restart_worker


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
    if params["expect"] and not module.check_mode:
        module.fail_json(msg="expect describes a file that was not written. Drop it, or use check mode.")
    if params["timeout"] <= 0:
        module.fail_json(msg="timeout must be above 0. Nothing was restarted.")
    try:
        outcome = restart_worker(
            params["kubelet_unit"], params["expect"], params["force"], params["timeout"], module.check_mode
        )
    except Error as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=outcome == "restarted", outcome=outcome)


if __name__ == "__main__":
    main()
