# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reach the nodes of a Kubespray inventory as Kubespray does: through the host that is called bastion.

Kubespray sets that hop among the defaults of one of its roles, so that no other playbook gets it.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from typing import Any

from .._table.groups import Groups, is_kubespray
from .._table.values import Variables

_OWN_ROUTE = re.compile(r"(?i:ProxyCommand|ProxyJump)|(?:^|\s)-[JF]")


def kubespray_hop(
    groups: Groups, variables: Callable[[str], Variables], target: str, ssh_option: Callable[[str], Any]
) -> str:
    """Return the options for ssh, or nothing if the user has set a way of their own. Raise InvalidError.

    `variables` gives a host's, and `ssh_option` an option of Ansible's connection to the target.
    """
    if target == "bastion" or not is_kubespray(groups):
        return ""
    users_options = " ".join(ssh_option(name) or "" for name in ("ssh_common_args", "ssh_extra_args", "ssh_args"))
    # That variable outranks Kubespray's default too, even when it is empty.
    if _OWN_ROUTE.search(users_options) or "ansible_ssh_common_args" in variables(target).names:
        return ""
    command = _proxy_command(variables("bastion"), ssh_option)
    return shlex.join(["-o", f"ProxyCommand={shlex.join(command)}"])


def _proxy_command(bastion: Variables, ssh_option: Callable[[str], Any]) -> list[str]:
    """Return the ssh command that has the bastion's own port and user, and the target's key."""
    command = ["ssh"]
    if port := _connection_setting(bastion, "port"):
        command += ["-p", port]
    if user := _connection_setting(bastion, "user"):
        command += ["-l", user]
    if key := ssh_option("private_key_file"):
        # ssh would take a % in the key's path for one of its tokens.
        command += ["-i", key.replace("%", "%%")]
    # As for the nodes themselves, Ansible's own setting says whether host keys are checked.
    if not ssh_option("host_key_checking"):
        command += ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"]
    return [*command, "-W", "[%h]:%p", "--", _connection_setting(bastion, "host") or "bastion"]


def _connection_setting(variables: Variables, name: str) -> str | None:
    return variables.get(f"ansible_{name}", _ssh_word) or variables.get(f"ansible_ssh_{name}", _ssh_word)


def _ssh_word(value: Any) -> str:
    """Parse a value that neither ssh nor a shell could take for an option or a command."""
    if not re.fullmatch(r"\w[\w.:@\\-]*|:[\w:.]+", str(value)):
        raise ValueError("is not a host, port or user that ssh could be given for the bastion")
    return str(value)
