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

    MARKERS = r"""
options:
  markers:
    description:
      - Markers of further blocks that follow the node's file even when it no longer has them, each with C({mark}) for
        C(BEGIN) and C(END). The role's, Kubespray's and the default of M(kubehosts.cluster.hosts_block) always do.
    type: list
    elements: str
    default: []
    version_added: 1.1.0
"""

    TABLE = r"""
options:
  table:
    description:
      - The lines that the node's block should have, compressed with zlib and encoded in Base64, as the roles pass them.
        With them, the module can tell when the node's file is what is wrong.
    type: str
    version_added: 1.1.0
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
      - By default the first that works of those of kubeadm, RKE2, k3s, k0s, MicroK8s, kops, OpenShift, root and
        kubelet. These are also tried if the given one has neither a certificate nor a token.
    type: path
"""
