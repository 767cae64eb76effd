# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reach the nodes of a Kubespray inventory as Kubespray does: through the host that is called bastion.

Kubespray sets that hop among the defaults of one of its roles, so that no other playbook gets it.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from .._table.groups import is_kubespray
from .._table.values import Variables

_OWN_ROUTE = re.compile(r"(?i:ProxyCommand|ProxyJump)|(?:^|\s)-[JF]")


def kubespray_hop(task_vars: Mapping[str, Any], target: str, ssh_option: Callable[[str], Any]) -> str:
    """Return the options for ssh, or nothing if the user has set a way of their own. Raise InvalidError.

    `ssh_option` gives an option of Ansible's connection to the target.
    """
    hostvars, key = task_vars["hostvars"], ssh_option("private_key_file")
    own = " ".join(ssh_option(name) or "" for name in ("ssh_common_args", "ssh_extra_args", "ssh_args"))
    if target == "bastion" or not is_kubespray(task_vars["groups"]) or _OWN_ROUTE.search(own):
        return ""
    if "ansible_ssh_common_args" in hostvars[target]:
        return ""  # It outranks Kubespray's default too, even when it is empty.
    bastion = Variables(hostvars["bastion"])

    def setting(name: str) -> str | None:
        return bastion.get(f"ansible_{name}", _word) or bastion.get(f"ansible_ssh_{name}", _word)

    # ssh would take a % in the key's path for one of its tokens.
    given = {"-p": setting("port"), "-l": setting("user"), "-i": key and key.replace("%", "%%")}
    options = [word for flag, value in given.items() if value for word in (flag, value)]
    # As for the nodes themselves, Ansible's own setting says whether host keys are checked.
    if not ssh_option("host_key_checking"):
        options += ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"]
    command = shlex.join(["ssh", *options, "-W", "[%h]:%p", "--", setting("host") or "bastion"])
    return shlex.join(["-o", f"ProxyCommand={command}"])


def _word(value: Any) -> str:
    if not re.fullmatch(r"\w[\w.:@\\-]*|:[\w:.]+", str(value)):
        raise ValueError("is not a host, port or user that ssh could be given for the bastion")
    return str(value)
