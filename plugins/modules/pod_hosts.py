#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: pod_hosts
short_description: Bring the hosts files of running host-network pods up to date, with no restart
description:
  - A host-network pod gets a copy of the node's C(/etc/hosts) when one of its containers starts. This module rewrites
    a copy that lacks the node's names or addresses, in place, and so that a writer in the pod loses nothing.
  - A marked block follows the node if the node's file has it too, or if it is ours (see O(markers)). On unmarked lines,
    a name that the node's file has follows the node, and any other stays. Other marked blocks and HostAliases are never
    edited. Where they disagree with the node, the module warns.
  - A pod that mounts the node's file loses touch with it once some tool replaces that file by a rename. If the mount is
    writable, the module gives it the node's content. If not, it reports the pod.
  - Other pods are never touched. In check mode the module only reports. It needs root, and no container runtime client.
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
extends_documentation_fragment:
  - kubehosts.cluster._node
  - kubehosts.cluster._node.expect
  - kubehosts.cluster._node.markers
  - ansible.builtin.action_common_attributes
attributes:
  diff_mode:
    support: full
options:
  apiserver:
    description: Whether to handle the apiserver's pod with the rest, to leave it out, or to handle no other.
    type: str
    choices: [include, skip, only]
    default: include
notes:
  - Programs written in Go, such as etcd and the apiserver, take up to 5 seconds to notice the change.
seealso:
  - module: kubehosts.cluster.control_plane_restart
"""

EXAMPLES = r"""
- name: Give every host-network pod the node's names
  kubehosts.cluster.pod_hosts:
  become: true

- name: Fail if a pod does not see them
  kubehosts.cluster.pod_hosts:
  become: true
  check_mode: true
  register: found
  failed_when: found is changed or found.pods | rejectattr('in_sync') | length > 0
"""

RETURN = r"""
pods:
  description:
    - The host-network pods that have a copy or a mount of the node's file.
    - Also a stale apiserver in a container that is no pod, which can only be restarted.
  returned: success
  type: list
  elements: dict
  contains:
    namespace:
      description: The pod's namespace. Empty if the pod has no folder in C(/var/log/pods).
      type: str
      sample: kube-system
    name:
      description: The pod's name, or its UID if it has no folder in C(/var/log/pods).
      type: str
      sample: etcd-cp1
    state:
      description: How it was found. C(orphaned) is a mount of a file that has been replaced, whatever its content.
      type: str
      choices: [current, stale, orphaned]
    apiserver:
      description: Whether it runs the node's apiserver.
      type: bool
    repaired:
      description: Whether its file was rewritten, or in check mode would be.
      type: bool
    in_sync:
      description: Whether it has the node's names now, or in check mode would have.
      type: bool
    action:
      description: Why it is not in sync and what to do about it, or empty.
      type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._base.records import to_wire
from ..module_utils._pods.node_file import FileOptions
from ..module_utils._pods.refresh import refresh


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "apiserver": {"type": "str", "default": "include", "choices": ["include", "skip", "only"]},
            "expect": {"type": "str"},
            "markers": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    try:
        options = FileOptions.of(module.params, module.check_mode)
    except Error as error:
        module.fail_json(msg=str(error))
    try:
        found = refresh(options.read(), module.params["apiserver"], module.check_mode, module._diff)
    except (Error, OSError) as error:
        module.fail_json(msg=f"Could not look at the node's pods. {error}")
    for finding in found.findings:
        module.warn(f"{finding.detail}.")
    module.exit_json(changed=any(pod.repaired for pod in found.pods), pods=to_wire(found.pods), diff=found.diffs)


if __name__ == "__main__":
    main()
