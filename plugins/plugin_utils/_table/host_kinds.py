# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a host's variables say it is, apart from its groups."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from . import installers, member, values
from .values import InvalidError, Variables

_WINDOWS_CONNECTIONS = ("winrm", "psrp")
_WINDOWS_SHELLS = ("powershell", "cmd")
_DEVICE_CONNECTIONS = ("network_cli", "netconf", "httpapi", "grpc")
# With one of these, a node's name need not be its inventory name.
_NAMING_VARIABLES = (*member.NAME_VARIABLES, *installers.NAME_VARIABLES, "override_system_hostname")


def is_controller(variables: Variables) -> bool:
    """Whether the host is Ansible's own machine under another name."""
    return str(_value(variables, "ansible_host")).lower() == "localhost"


def is_windows(variables: Variables) -> bool:
    labels = _value(variables, "kubehosts_labels")
    return (
        plugin_name(variables, "ansible_connection") in _WINDOWS_CONNECTIONS
        or plugin_name(variables, "ansible_shell_type") in _WINDOWS_SHELLS
        or (isinstance(labels, dict) and labels.get("kubernetes.io/os") == "windows")
        or variables.last_known_fact("os_family") == "Windows"
    )


def could_be_node(host: str, variables: Variables) -> bool:
    """Tell a machine from a network device, and from an entry such as `Core Switch 1`, which no Node is called."""
    if _value(variables, "ansible_network_os") or plugin_name(variables, "ansible_connection") in _DEVICE_CONNECTIONS:
        return False
    return values.is_name(host) or values.looks_like_address(host) or not variables.names.isdisjoint(_NAMING_VARIABLES)


def plugin_name(variables: Variables, variable: str) -> str:
    """Return the plugin that a variable names, without its collection. It is empty if the variable is not set."""
    return str(_value(variables, variable) or "").rpartition(".")[2]


def _value(variables: Variables, name: str) -> Any:
    """Return a variable, or None if it can't be templated. Ansible reports that if it ever connects."""
    with suppress(InvalidError):
        return variables.plain(name)
    return None
