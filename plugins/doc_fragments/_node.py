# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that the modules for pods, kubelet and the apiserver share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
  platform:
    platforms: posix
"""

    EXPECT = r"""
options:
  expect:
    description:
      - For check mode only. The digest of the names and addresses that C(/etc/hosts) would hold, had the dry run
        written it. The module judges against this instead of the file.
    type: str
"""

    KUBELET_UNIT = r"""
options:
  kubelet_unit:
    description: The systemd unit that runs kubelet. By default it is found from the process.
    type: str
"""

    KUBECONFIG = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig on the node, for its certificate authority and its client certificate or token. Its server address
        is not used, and credential plugins are not run. Nothing from it is returned, logged or written to disk.
      - By default the first that works of those of kubeadm, RKE2, k3s, k0s, kops, OpenShift, root and kubelet.
    type: path
"""
