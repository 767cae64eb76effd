# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Check the node's own line against the node."""

from __future__ import annotations

import os
import re
import socket
from typing import Iterator, Sequence

from .._base.finding import Finding
from .proc import read_system_file


def host_name() -> str:
    return os.uname().nodename.lower()


def has_address(root: str, address: str, in_doubt: bool = True) -> bool:
    """Whether an interface has the address. Where there is no telling, return `in_doubt`."""
    # bind() is no test: nodes that share a virtual address set ip_nonlocal_bind.
    if ":" not in address:
        routes = read_system_file(root, "/proc/net/fib_trie")
        pattern = rb"-- " + re.escape(address.encode()) + rb"\n(?:\s+/.*\n)*?\s+/32 host LOCAL"
        return re.search(pattern, routes) is not None if routes else in_doubt
    known = read_system_file(root, "/proc/net/if_inet6")
    return socket.inet_pton(socket.AF_INET6, address).hex().encode() in known.split() if known else in_doubt


def check(root: str, names: Sequence[str], address: str | None) -> Iterator[Finding]:
    if names and host_name() not in names:
        yield Finding(
            "hostname_mismatch",
            "the node's host name, by which Kubernetes knows it, is not among its names",
            "Set etchosts_name from ansible_facts.nodename, or add the host name to etchosts_aliases.",
        )
    if address and not has_address(root, address):
        yield Finding(
            "address_not_local",
            "the address that Ansible connects to is on none of the node's interfaces, as with a floating IP",
            "Set ip to the address at which the other nodes reach it.",
        )
