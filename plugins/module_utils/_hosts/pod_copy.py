# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The layout of kubelet's copy of the hosts file for a host-network pod."""

from __future__ import annotations

from typing import NamedTuple

HEADER = b"# Kubernetes-managed hosts file (host network).\n"
ORDINARY_HEADER = b"# Kubernetes-managed hosts file.\n"
ALIASES = b"\n# Entries added by HostAliases.\n"


class Copy(NamedTuple):
    # The node's file as it was when a container of the pod last started.
    body: bytes
    aliases: bytes

    def with_body(self, body: bytes) -> bytes:
        return HEADER + body + self.aliases


def split(content: bytes, node_file: bytes) -> Copy | None:
    """Take a copy apart, or return None if kubelet did not write this for a host-network pod."""
    if not content.startswith(HEADER):
        return None
    rest = content[len(HEADER) :]
    # A node that is itself a pod has such a section in its own file.
    own = node_file.count(ALIASES)
    if rest == node_file or rest.count(ALIASES) <= own:
        return Copy(rest, b"")
    start = rest.rindex(ALIASES)
    return Copy(rest[:start], rest[start:])
