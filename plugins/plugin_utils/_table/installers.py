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
    variable: str
    # One name, or an address of each family.
    words: list[str]


class Installers:
    """Corrects nodes that the usual rules have derived."""

    def __init__(self, variables: Mapping[str, Variables], gathered: Collection[str], domain: str) -> None:
        self._variables, self._gathered, self._domain = variables, gathered, domain
        self.findings: list[Finding] = []

    def correct(self, nodes: Sequence[Member], everyone: Sequence[Member], taken: Collection[str]) -> None:
        """`taken` are the names of Services, the load balancer and extra entries."""
        wanted = [(node, setting) for node in nodes for setting in self._settings(node)]
        users = Counter(list(taken))
        own = {member.host: {*member.all_names(), *member.addresses} for member in everyone if wanted}
        for node, setting in wanted:
            own[node.host].update(setting.words, (f"{word}.{self._domain}" for word in setting.words))
        for words in own.values():
            users.update(words)
        for node, setting in wanted:
            if any(users[word] > 1 or users[f"{word}.{self._domain}"] > 1 for word in setting.words):
                self._warn(
                    node, f"{setting.variable} is {values.quoted(','.join(setting.words))}, which another host has too"
                )
            elif setting.variable in ADDRESS_VARIABLES:
                _readdress(node, setting)
            else:
                self._rename(node, setting.words[0], users)
        for node in nodes:
            self.findings += _ambiguous(node, self._variables[node.host])

    def _settings(self, node: Member) -> Iterator[Setting]:
        variables = self._variables[node.host]
        if variables.names.isdisjoint(NAME_VARIABLES + ADDRESS_VARIABLES):
            return
        with suppress(InvalidError):  # The usual rules have noted it.
            if not member_rules.given_name(variables):
                yield from self._first(node, NAME_VARIABLES, self._name)
        chosen = [address for address, source in node.addresses.items() if source not in GUESSES]
        with suppress(InvalidError):
            member_rules.given_address(variables)
            for variable, addresses in self._first(node, ADDRESS_VARIABLES, _addresses):
                if rest := [one for one in addresses if not any(same_family(one, other) for other in chosen)]:
                    yield Setting(variable, rest)

    def _first(self, node: Member, names: Sequence[str], parse: Callable[[Any], list[str]]) -> list[Setting]:
        for name in names:
            try:
                if words := self._variables[node.host].get(name, parse):
                    return [Setting(name, words)]
            except InvalidError as error:
                if isinstance(error, UnknownError) and node.host not in self._gathered:
                    node.faults[name] = error
                else:
                    self._warn(node, str(error).removesuffix(". Fix it in the inventory."))
                break
        return []

    def _name(self, value: Any) -> list[str]:
        name = values.name(value)
        values.name(name if "." in name else f"{name}.{self._domain}".rstrip("."))
        return [name]

    def _rename(self, node: Member, name: str, users: Counter[str]) -> None:
        # What resolved before stays, as an alias.
        node.aliases = [old for old in (*node.names, node.first_label) if old and users[old] == 1] + node.aliases
        member_rules.set_name(node, name, self._domain)
        # A host name that is not known yet may be in the files, so it is waited for. One that is unusable is not.
        if not isinstance(node.faults.get("name"), UnknownError) or node.host in self._gathered:
            node.faults.pop("name", None)

    def _warn(self, node: Member, problem: str) -> None:
        fix = "correct it, or set etchosts_name or etchosts_address, which outrank it"
        self.findings.append(Finding("suspect_setting", f"{problem}, so it is not used.", fix, node.host))


def _addresses(value: Any) -> list[str]:
    addresses = values.each(values.host_address)(value)
    if any(map(is_loopback, addresses)) or len({":" in address for address in addresses}) < len(addresses):
        raise ValueError("is not one address of each family that other nodes could use")
    return addresses


def _readdress(node: Member, setting: Setting) -> None:
    others = {
        one: source for one, source in node.addresses.items() if not any(same_family(one, new) for new in setting.words)
    }
    addresses = {**others, **dict.fromkeys(setting.words, setting.variable)}
    node.addresses = dict(sorted(addresses.items(), key=lambda item: ":" in item[0]))
    if any(":" not in address for address in setting.words):
        node.faults.pop("address", None)


def _ambiguous(node: Member, variables: Variables) -> Iterator[Finding]:
    for name in filter(variables.names.__contains__, AMBIGUOUS_VARIABLES):
        with suppress(InvalidError):
            other = variables.get(name, values.host_address)
            for address, source in node.addresses.items():
                if other and other != address and same_family(other, address) and source in CONNECTION_VARIABLES:
                    fix = f'if the nodes reach each other at {name}, set etchosts_address: "{{{{ {name} }}}}" for them'
                    yield Finding("suspect_setting", f"{name} differs from {source}, which is used.", fix, node.host)
