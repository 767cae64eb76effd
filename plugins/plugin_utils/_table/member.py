# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The address and name rules for one listed host."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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
# The sources of an address that nobody set on purpose.
GUESSES = (*CONNECTION_VARIABLES, INVENTORY_NAME, DEFAULT_ROUTE, INTERNAL_IP)


class SourcedAddress(NamedTuple):
    address: str
    # A variable's name, or one of the sources above.
    source: str


@dataclass
class Member:
    """What is known of one listed host."""

    host: str
    # Each address, with its source.
    addresses: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    # That of a dotted name. It is published if no other host wants it.
    first_label: str = ""
    # By the rule that has it: "address", "address6", "name" or "aliases".
    faults: dict[str, InvalidError] = field(default_factory=dict)
    # Set if its line may be wrong until the host has been asked for its facts.
    unconfirmed: bool = False

    def all_names(self) -> list[str]:
        """Return the names of its line, in order."""
        return list(dict.fromkeys(filter(None, [*self.names, self.first_label, *self.aliases])))

    def drop_names(self, unwanted: Collection[str]) -> None:
        self.names = [name for name in self.names if name not in unwanted]
        self.aliases = [name for name in self.aliases if name not in unwanted]
        if self.first_label in unwanted:
            self.first_label = ""

    def guessed_address(self) -> str | None:
        """Return the address if nobody set it on purpose, so that the node should check that it has it."""
        return next((address for address, source in self.addresses.items() if source in GUESSES), None)


def derive(host: str, variables: Variables, domain: str, is_shared: Callable[[str], bool]) -> Member:
    """Apply every rule, so that all of a host's faults are found at once.

    `is_shared` tells whether Ansible connects to several hosts at one address.
    """
    member = Member(host)
    if variables.unreadable:
        _add_aliases(member, variables)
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


def given_address(variables: Variables) -> SourcedAddress | None:
    """Return the address that the inventory sets on purpose."""
    return _first_set(variables, ADDRESS_VARIABLES, values.host_address)


def given_name(variables: Variables) -> str | None:
    """Return the name that the inventory sets on purpose."""
    return variables.get("etchosts_name", values.name) or variables.get("kube_override_hostname", _name_unless_address)


def connection_address(host: str, variables: Variables) -> SourcedAddress | None:
    """Return the address that Ansible connects to, if it is one that other nodes could use."""
    if in_variables := _first_set(variables, CONNECTION_VARIABLES, _usable_address):
        return in_variables
    address = values.checked(INVENTORY_NAME, host, _usable_address)
    return SourcedAddress(address, INVENTORY_NAME) if address else None


def route_address(route: Any) -> str | None:
    """Return the address in the fact default_ipv4 or default_ipv6, if other nodes could use it."""
    address = route.get("address") if isinstance(route, dict) else None
    return values.checked(DEFAULT_ROUTE, address, _usable_address)


def kubelet_addresses(variables: Variables) -> list[str]:
    """Return the addresses that kubelet binds. With access_ip, the table has another."""
    with suppress(InvalidError):
        return [address for name in ("ip", "ip6") if (address := variables.get(name, values.any_address))]
    return []


def set_name(member: Member, name: str, domain: str) -> None:
    """Give the member this name, with the domain unless it is dotted."""
    member.first_label = ""
    if "." in name:
        member.names = [name]
        first_label = name.partition(".")[0]
        if values.is_name(first_label):
            member.first_label = first_label
    elif domain:
        member.names = [_checked_name("its name with the domain", f"{name}.{domain}"), name]
    else:
        member.names = [name]


def _add_address6(member: Member, variables: Variables) -> None:
    if given := _first_set(variables, ADDRESS6_VARIABLES, values.host_address6):
        member.addresses[given.address] = given.source


def _add_address(member: Member, variables: Variables, is_shared: Callable[[str], bool]) -> None:
    """Put the main address before the IPv6 one, which the member may have by now."""
    main = given_address(variables)
    if not main:
        main = _guess_address(member, variables, is_shared)
        if main and member.addresses and ":" in main.address:
            return  # An IPv6 address that was set outranks one that was guessed.
    if main:
        member.addresses = {main.address: main.source, **member.addresses}


def _guess_address(member: Member, variables: Variables, is_shared: Callable[[str], bool]) -> SourcedAddress | None:
    """Return the connection's address, or else the default route's. None means that its IPv6 address is all it has."""
    wants_ipv4 = variables.get("ipv4_stack", values.flag) is not False
    if member.addresses and not wants_ipv4:
        return None
    connection = connection_address(member.host, variables)
    if connection and not is_shared(connection.address) and (wants_ipv4 or ":" in connection.address):
        return connection

    route_facts = ("default_ipv4", "default_ipv6") if wants_ipv4 else ("default_ipv6",)
    routes = [variables.fact(fact) for fact in route_facts]
    for route in routes:
        if address := route_address(route):
            return SourcedAddress(address, DEFAULT_ROUTE)
    has_facts = routes[0] is not None
    if member.addresses and has_facts:
        return None

    if not connection:
        why_not = "ansible_host is no usable IP address"
    elif is_shared(connection.address):
        why_not = f"{connection.source} {connection.address} is another host's too"
    else:
        why_not = f"{connection.source} {connection.address} is not IPv6"
    raise UnknownError(f"it has no address: ip is not set, {why_not}, and no default route is known. Set ip.")


def _add_names(member: Member, variables: Variables, domain: str) -> None:
    set_name(member, given_name(variables) or _default_name(member.host, variables), domain)


def _default_name(host: str, variables: Variables) -> str:
    """Return the inventory name, or the machine's own host name where that stands for no name."""
    stands_for_name = host != "localhost" and not values.looks_like_address(host)
    if stands_for_name and variables.get("override_system_hostname", values.flag) is not False:
        return _checked_name(INVENTORY_NAME, host)
    # Kubernetes takes the kernel's host name, which is `nodename`. The fact `hostname` is its first label.
    name = variables.fact("nodename") or variables.fact("hostname")
    if not name:
        raise UnknownError("it has no name: its host name is not known. Set etchosts_name.")
    return _checked_name("its host name", name)


def _add_aliases(member: Member, variables: Variables) -> None:
    if values.is_name(member.host):
        member.aliases.append(values.name(member.host))
    member.aliases += variables.get("etchosts_aliases", values.names) or []


def _first_set(variables: Variables, names: Sequence[str], parse: Callable[[Any], str | None]) -> SourcedAddress | None:
    """Return the address in the first of the variables that gives one."""
    for name in names:
        if address := variables.get(name, parse):
            return SourcedAddress(address, name)
    return None


def _usable_address(value: Any) -> str | None:
    """Parse an address. A DNS name or a loopback address gives None."""
    if not values.looks_like_address(value):
        return None
    address = values.host_address(value)
    return None if is_loopback(address) else address


def _checked_name(what: str, name: str) -> str:
    """Return the name in its standard spelling, or raise InvalidError. `what` says in the error whose it is."""
    try:
        return values.name(name)
    except ValueError as error:
        raise InvalidError(f"{what} is {values.quoted(name)}, which {error}. Set etchosts_name.") from None


def _name_unless_address(value: Any) -> str | None:
    return None if values.looks_like_address(value) else values.name(value)
