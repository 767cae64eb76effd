# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The names and addresses that earlier inventory sources have given out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from ...module_utils._hosts.claims import Claim, harmless
from ...module_utils._hosts.syntax import is_loopback, normal_address
from .._table import installers, member

NAME_VARIABLES = (*member.NAME_VARIABLES, *installers.NAME_VARIABLES)
# Unlike ansible_host or access_ip, these are never a public address in front of the Node's own.
_OWN_ADDRESS_VARIABLES = ("etchosts_address", "etchosts_address6", "ip", "ip6", *installers.ADDRESS_VARIABLES)
_WORD_VARIABLES = (
    *NAME_VARIABLES,
    *_OWN_ADDRESS_VARIABLES,
    *member.CONNECTION_VARIABLES,
    *installers.AMBIGUOUS_VARIABLES,
    "etchosts_aliases",
    "access_ip",
    "access_ip6",
)
VARIABLES = (*_WORD_VARIABLES, "etchosts_extra_entries", "override_system_hostname")
# In place of a value that needs facts.
UNKNOWN = "?"


class KnownHosts:
    """The hosts of earlier sources. `variables` gives those of VARIABLES that a host has."""

    def __init__(self, hosts: Iterable[str], variables: Callable[[str], Mapping[str, object]]) -> None:
        # Each name, first label and address, with the hosts that have it.
        self._hosts_by_word: dict[str, list[str]] = {}
        self._extra_names: set[str] = set()
        # Hosts that get their names from facts, so that a Node of any name may be one of them.
        self._unnamed: set[str] = set()
        self._with_own_address: set[str] = set()
        for host in hosts:
            self._add(host, variables(host))

    def _add(self, host: str, variables: Mapping[str, object]) -> None:
        for word in dict.fromkeys(_words([host, *(variables.get(name) for name in _WORD_VARIABLES)])):
            self._hosts_by_word.setdefault(word, []).append(host)
        if any(map(_address, _words([variables.get(name) for name in _OWN_ADDRESS_VARIABLES]))):
            self._with_own_address.add(host)
        entries = variables.get("etchosts_extra_entries")
        for entry in entries if isinstance(entries, list) else ():
            self._extra_names.update(_words(entry.get("names") if isinstance(entry, Mapping) else None))
        keeps_host_name = str(variables.get("override_system_hostname")).lower() in ("false", "no")
        name_needs_facts = any(variables.get(name) == UNKNOWN for name in NAME_VARIABLES)
        if _address(host) or keeps_host_name or name_needs_facts:
            self._unnamed.add(host)

    def has(self, claim: Claim) -> bool:
        """Whether the Node is one of the hosts, as against a stranger that claims what is theirs."""
        name = claim.name.lower()
        at_address = self._hosts_with(_words(list(claim.addresses)))
        if not at_address:
            # The inventory may know only a public address. The role compares addresses, once it has facts.
            return not self._with_own_address.issuperset(self._hosts_with([name]))
        named = self._hosts_with([name, name.partition(".")[0]])
        return not at_address.isdisjoint(named or self._unnamed)

    def holders(self) -> dict[str, str]:
        """Return each name and address that is taken, with the words that say whose it is."""
        of_entries = dict.fromkeys(self._extra_names, "an entry of etchosts_extra_entries")
        of_hosts = {word: f"the host {harmless(hosts[0])}" for word, hosts in self._hosts_by_word.items()}
        return of_entries | of_hosts

    def _hosts_with(self, words: Iterable[str]) -> set[str]:
        return {host for word in words for host in self._hosts_by_word.get(word, ())}


def _address(text: str) -> str | None:
    with suppress(ValueError):
        return normal_address(text)
    return None


def _words(value: object) -> Iterator[str]:
    """Yield the addresses in a variable's value, and its names with their first labels."""
    if isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif isinstance(value, str):
        for word in value.lower().replace(",", " ").split():
            address = _address(word)
            if address is None:
                yield from (word, word.partition(".")[0])
            elif not is_loopback(address):
                yield address
