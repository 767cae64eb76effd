# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which host a local connection reaches. It is always the controller, whichever host the task is for.

ansible-pull gives every host such a connection, and relies on its limit to leave the others alone. We ask hosts
outside the limit too, and would take this machine's answers for theirs.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from ...module_utils._hosts.syntax import is_loopback
from ...module_utils._system.identity import has_address
from .._table import host_kinds, member
from .._table.settings import hosts_path, is_system
from .._table.values import InvalidError, Variables


def hosts_elsewhere(
    hosts: Iterable[str], in_limit: Iterable[str], variables: Callable[[str], Variables], default_connection: str
) -> list[str]:
    """Return the hosts that share a local connection and the real file, and are not this machine."""
    sharing = [host for host in hosts if _uses_this_machines_file(variables(host), default_connection)]
    if len(sharing) < 2:
        return []
    # A limit that leaves one of them says which it is, as ansible-pull's does.
    here = set(sharing).intersection(in_limit)
    if len(here) != 1:
        here = {host for host in sharing if _has_this_machines_address(host, variables(host))}
    if len(here) != 1:
        here = {host for host in sharing if _has_this_machines_name(host, variables(host))}
    return [host for host in sharing if here != {host}]


def _uses_this_machines_file(variables: Variables, default_connection: str) -> bool:
    connection = host_kinds.plugin_name(variables, "ansible_connection") or default_connection.rpartition(".")[2]
    with suppress(InvalidError):  # The node's own task reports it.
        return connection == "local" and is_system(hosts_path(variables))
    return False


def _has_this_machines_address(host: str, variables: Variables) -> bool:
    with suppress(InvalidError):
        if given := member.given_address(variables) or member.connection_address(host, variables):
            return not is_loopback(given.address) and has_address("/", given.address)
    return False


def _has_this_machines_name(host: str, variables: Variables) -> bool:
    """Compare first labels, since either side may have a domain."""
    names = [host]
    with suppress(InvalidError):
        names += filter(None, [member.given_name(variables)])
    own_label = _first_label(os.uname().nodename)
    return host == "localhost" or own_label in map(_first_label, names)


def _first_label(name: str) -> str:
    return name.lower().partition(".")[0]
