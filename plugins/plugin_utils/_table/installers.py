# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Other installers' variables for a Node's name and address. Other software uses them too, so none is trusted far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._hosts.syntax import is_loopback, same_family
from . import member as member_rules
from . import values
from .member import CONNECTION_VARIABLES, GUESSES, Member
from .values import InvalidError, UnknownError, Variables

NAME_VARIABLES = ("k8s_nodename", "node_name", "openshift_hostname")
ADDRESS_VARIABLES = ("node_ip", "openshift_ip")
# Some inventories mean the Node's address by these, and others one that the cluster does not use.
AMBIGUOUS_VARIABLES = ("private_ip", "private_ip_address", "private_ipv4")


class Setting(NamedTuple):
    """What one of the installers' variables asks for a node."""

    node: Member
    variable: str
    # One name, or an address of each family.
    words: list[str]


class Installers:
    """Corrects nodes that the usual rules have derived. `gathered` are the hosts whose facts were read in this run."""

    def __init__(self, variables: Mapping[str, Variables], gathered: Collection[str], domain: str) -> None:
        self._variables = variables
        self._gathered = gathered
        self._domain = domain
        self.findings: list[Finding] = []

    def correct(self, nodes: Sequence[Member], everyone: Sequence[Member], taken: Collection[str]) -> None:
        """Apply each node's settings, unless another host has or wants the same name or address.

        `taken` are the names of Services, the load balancer and extra entries.
        """
        settings = [setting for node in nodes for setting in self._settings(node)]
        users = self._count_users(settings, everyone, taken) if settings else Counter()
        for setting in settings:
            if any(users[word] > 1 for word in self._with_and_without_domain(setting)):
                value = values.quoted(",".join(setting.words))
                self._warn(setting.node, f"{setting.variable} is {value}, which another host has too")
            elif setting.variable in ADDRESS_VARIABLES:
                _readdress(setting)
            else:
                self._rename(setting.node, setting.words[0], users)
        for node in nodes:
            self.findings += _about_ambiguous_variables(node, self._variables[node.host])

    def _count_users(
        self, settings: Sequence[Setting], everyone: Sequence[Member], taken: Collection[str]
    ) -> Counter[str]:
        """Count for each name and address how many hosts have it or want it."""
        words_by_host = {member.host: {*member.all_names(), *member.addresses} for member in everyone}
        for setting in settings:
            words_by_host[setting.node.host].update(self._with_and_without_domain(setting))
        users = Counter(list(taken))
        for words in words_by_host.values():
            users.update(words)
        return users

    def _with_and_without_domain(self, setting: Setting) -> list[str]:
        return [*setting.words, *(f"{word}.{self._domain}" for word in setting.words)]

    def _settings(self, node: Member) -> Iterator[Setting]:
        """Yield the name and the addresses that the node asks for, where no variable of a higher rank is set."""
        variables = self._variables[node.host]
        if variables.names.isdisjoint(NAME_VARIABLES + ADDRESS_VARIABLES):
            return
        # The usual rules have noted a higher variable that is unusable. It outranks these all the same.
        with suppress(InvalidError):
            if not member_rules.given_name(variables) and (name := self._first(node, NAME_VARIABLES, self._name)):
                yield name
        with suppress(InvalidError):
            member_rules.given_address(variables)
            if wanted := self._first(node, ADDRESS_VARIABLES, _addresses):
                given = [address for address, source in node.addresses.items() if source not in GUESSES]
                if remaining := [address for address in wanted.words if not _has_family_of(address, given)]:
                    yield wanted._replace(words=remaining)

    def _first(self, node: Member, names: Sequence[str], parse: Callable[[Any], list[str]]) -> Setting | None:
        """Return the first of the variables that is set. One that is unusable waits for facts, or is a warning."""
        for name in names:
            try:
                words = self._variables[node.host].get(name, parse)
            except InvalidError as error:
                if isinstance(error, UnknownError) and node.host not in self._gathered:
                    node.faults[name] = error
                else:
                    self._warn(node, str(error).removesuffix(". Fix it in the inventory."))
                return None
            if words:
                return Setting(node, name, words)
        return None

    def _name(self, value: Any) -> list[str]:
        """Parse a name that is still one with the domain added."""
        name = values.name(value)
        if self._domain and "." not in name:
            values.name(f"{name}.{self._domain}")
        return [name]

    def _rename(self, node: Member, name: str, users: Counter[str]) -> None:
        """Give the node its new name. What resolved before stays, as an alias."""
        old_names = [old for old in (*node.names, node.first_label) if old and users[old] == 1]
        node.aliases = old_names + node.aliases
        member_rules.set_name(node, name, self._domain)
        # A host name that is not known yet may be in the files, so it is waited for. One that is unusable is not.
        awaits_host_name = isinstance(node.faults.get("name"), UnknownError) and node.host not in self._gathered
        if not awaits_host_name:
            node.faults.pop("name", None)

    def _warn(self, node: Member, problem: str) -> None:
        fix = "correct it, or set etchosts_name or etchosts_address, which outrank it"
        self.findings.append(Finding("suspect_setting", f"{problem}, so it is not used.", fix, node.host))


def _addresses(value: Any) -> list[str]:
    """Parse kubelet's --node-ip."""
    addresses = values.each(values.host_address)(value)
    families = {":" in address for address in addresses}
    if any(map(is_loopback, addresses)) or len(families) < len(addresses):
        raise ValueError("is not one address of each family that other nodes could use")
    return addresses


def _has_family_of(address: str, others: Collection[str]) -> bool:
    return any(same_family(address, other) for other in others)


def _readdress(setting: Setting) -> None:
    """Put the setting's addresses in place of the node's guessed ones of the same family, IPv4 first."""
    node = setting.node
    addresses = {old: source for old, source in node.addresses.items() if not _has_family_of(old, setting.words)}
    addresses |= dict.fromkeys(setting.words, setting.variable)
    node.addresses = {address: addresses[address] for address in sorted(addresses, key=lambda address: ":" in address)}
    if any(":" not in address for address in setting.words):
        node.faults.pop("address", None)


def _about_ambiguous_variables(node: Member, variables: Variables) -> Iterator[Finding]:
    """Warn where such a variable differs from the connection's address, which is used."""
    for name in AMBIGUOUS_VARIABLES:
        try:
            private = variables.get(name, values.host_address)
        except InvalidError:
            continue
        for address, source in node.addresses.items():
            if private and private != address and same_family(private, address) and source in CONNECTION_VARIABLES:
                fix = f'if the nodes reach each other at {name}, set etchosts_address: "{{{{ {name} }}}}" for them'
                yield Finding("suspect_setting", f"{name} differs from {source}, which is used.", fix, node.host)
