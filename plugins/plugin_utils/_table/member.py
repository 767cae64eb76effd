# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The address and name rules for one listed host."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._hosts.syntax import is_loopback
from . import values
from .values import InvalidError, UnknownError, Variables

ADDRESS_VARIABLES = ("etchosts_address", "access_ip", "ip")
ADDRESS6_VARIABLES = ("etchosts_address6", "access_ip6", "ip6")
NAME_VARIABLES = ("etchosts_name", "kube_override_hostname")
CONNECTION_VARIABLES = ("ansible_host", "ansible_ssh_host")
INVENTORY_NAME = "the inventory name"
DEFAULT_ROUTE = "the default route"
INTERNAL_IP = "its Node's InternalIP"
GUESSES = (*CONNECTION_VARIABLES, INVENTORY_NAME, DEFAULT_ROUTE, INTERNAL_IP)


@dataclass
class Member:
    """What is known of one listed host."""

    host: str
    addresses: dict[str, str] = field(default_factory=dict)  # address -> where it came from
    names: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    first_label: str = ""  # Of a dotted name. It is published if no other host wants it.
    # By the rule that has it: "address", "address6", "name" or "aliases".
    faults: dict[str, InvalidError] = field(default_factory=dict)
    # Set if its line may be wrong until the host has been asked for its facts.
    unconfirmed: bool = False

    def all_names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*self.names, self.first_label, *self.aliases])))

    def guessed_address(self) -> str | None:
        """Return the address if nobody set it on purpose, so that the node should check that it has it."""
        return next((address for address, source in self.addresses.items() if source in GUESSES), None)


def derive(host: str, variables: Variables, domain: str, is_shared: Callable[[str], bool]) -> Member:
    """Apply every rule, so that all of a host's faults are found at once."""
    member = Member(host)
    if variables.unreadable:
        member.aliases = [values.name(host)] if _is_name(host) else []
        member.faults["name"] = InvalidError(f"its variables can't be read: {variables.unreadable}")
        return member
    rules: dict[str, Callable[[], None]] = {
        "address6": lambda: _add_address6(member, variables),
        "address": lambda: _add_address(member, variables, is_shared),
        "name": lambda: _add_names(member, variables, domain),
        "aliases": lambda: _add_aliases(member, variables),
    }
    for part, rule in rules.items():
        try:
            rule()
        except InvalidError as error:
            member.faults[part] = error
    return member


def connection_address(host: str, variables: Variables) -> tuple[str, str] | None:
    """Return the address that Ansible connects to, and its source, if it is one that other nodes could use."""
    for variable in CONNECTION_VARIABLES:
        address = variables.get(variable, _address_if_any)
        if address:
            return address, variable
    address = Variables({INVENTORY_NAME: host}).get(INVENTORY_NAME, _address_if_any)
    return (address, INVENTORY_NAME) if address else None


def kubelet_addresses(variables: Variables) -> list[str]:
    """With access_ip, the table's address is not the one that kubelet binds."""
    with suppress(InvalidError):
        return [address for name in ("ip", "ip6") if (address := variables.get(name, values.any_address))]
    return []


def _address_if_any(value: Any) -> str | None:
    address = values.host_address(value) if values.looks_like_address(value) else None
    return None if address is None or is_loopback(address) else address


def _first_set(variables: Variables, names: tuple[str, ...], parse: Callable[[Any], str]) -> tuple[str, str] | None:
    return next(((value, name) for name in names if (value := variables.get(name, parse))), None)


def given_address(variables: Variables) -> tuple[str, str] | None:
    return _first_set(variables, ADDRESS_VARIABLES, values.host_address)


def _add_address6(member: Member, variables: Variables) -> None:
    found = _first_set(variables, ADDRESS6_VARIABLES, values.host_address6)
    member.addresses.update([found] if found else [])


def _add_address(member: Member, variables: Variables, is_shared: Callable[[str], bool]) -> None:
    found = given_address(variables)
    if not found:
        found = _fallback_address(member, variables, is_shared)
        if found and member.addresses and ":" in found[0]:
            return  # An IPv6 address that was set outranks one that was guessed.
    if found:
        member.addresses = {found[0]: found[1], **member.addresses}


def _fallback_address(member: Member, variables: Variables, is_shared: Callable[[str], bool]) -> tuple[str, str] | None:
    ipv4 = variables.get("ipv4_stack", values.flag) is not False
    if member.addresses and not ipv4:
        return None
    found = connection_address(member.host, variables)
    if found and not is_shared(found[0]) and (ipv4 or ":" in found[0]):
        return found
    routes = [variables.fact(fact) for fact in (("default_ipv4",) if ipv4 else ()) + ("default_ipv6",)]
    for route in routes:
        if address := route_address(route):
            return address, DEFAULT_ROUTE
    if member.addresses and routes[0] is not None:
        return None  # The facts show a host with IPv6 only.
    why = "ansible_host is no usable IP address"
    if found:
        why = f"{found[1]} {found[0]} is " + ("another host's too" if is_shared(found[0]) else "not IPv6")
    raise UnknownError(f"it has no address: ip is not set, {why}, and no default route is known. Set ip.")


def route_address(route: Any) -> str | None:
    """Return the address in the fact default_ipv4 or default_ipv6, if other nodes could use it."""
    address = route.get("address") if isinstance(route, dict) else None
    return Variables({DEFAULT_ROUTE: address}).get(DEFAULT_ROUTE, _address_if_any)


def given_name(variables: Variables) -> str | None:
    return variables.get("etchosts_name", values.name) or variables.get("kube_override_hostname", _name_unless_address)


def _add_names(member: Member, variables: Variables, domain: str) -> None:
    set_name(member, given_name(variables) or _own_name(member.host, variables), domain)


def set_name(member: Member, name: str, domain: str) -> None:
    member.first_label = ""
    if "." in name:
        member.names, label = [name], name.partition(".")[0]
        member.first_label = label if _is_name(label) else ""
    elif domain:
        member.names = [_checked("its name with the domain", f"{name}.{domain}"), name]
    else:
        member.names = [name]


def _own_name(host: str, variables: Variables) -> str:
    is_name = host != "localhost" and not values.looks_like_address(host)
    if is_name and variables.get("override_system_hostname", values.flag) is not False:
        return _checked(INVENTORY_NAME, host)
    # Kubernetes takes the kernel's host name, which is `nodename`. The fact `hostname` is its first label.
    name = variables.fact("nodename") or variables.fact("hostname")
    if not name:
        raise UnknownError("it has no name: its host name is not known. Set etchosts_name.")
    return _checked("its host name", name)


def _add_aliases(member: Member, variables: Variables) -> None:
    member.aliases = [values.name(member.host)] if _is_name(member.host) else []
    member.aliases += variables.get("etchosts_aliases", values.names) or []


def _checked(what: str, name: str) -> str:
    try:
        return values.name(name)
    except ValueError as error:
        raise InvalidError(f"{what} is {values.quoted(name)}, which {error}. Set etchosts_name.") from None


def _name_unless_address(value: Any) -> str | None:
    return None if values.looks_like_address(value) else values.name(value)


def _is_name(text: str) -> bool:
    try:
        return bool(_name_unless_address(text))
    except ValueError:
        return False
