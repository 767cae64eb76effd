# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The hosts that a setting such as etchosts_exclude names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .groups import Groups

_WILDCARD = re.compile(r"^~|[*?\[]")


class Term(NamedTuple):
    """One term of a host pattern."""

    # "&" narrows the other terms' hosts, "!" takes hosts away, and "" adds them.
    sign: str
    name: str
    has_wildcard: bool
    hosts: set[str]

    @property
    def is_literal(self) -> bool:
        """Whether it adds a host or a group by its very name."""
        return not self.sign and not self.has_wildcard


class Match(NamedTuple):
    hosts: set[str]
    # Those of the hosts that a literal term gives.
    named_hosts: set[str]
    # The terms that match neither a host nor a group.
    unknown_terms: list[Term]


class HostPatterns:
    """Reads patterns as Ansible does, except that a host's name may be in any case.

    `split` gives a pattern's terms, and `match` the hosts of a term that has a wildcard.
    """

    def __init__(self, groups: Groups, split: Callable[[str], list[str]], match: Callable[[str], list[str]]) -> None:
        self._groups = groups
        self._split = split
        self._match = match
        self._hosts = set(map(str, groups["all"]))
        self._by_lower_case = {host.lower(): str(host) for host in groups["all"]}

    def match(self, patterns: Sequence[str]) -> Match:
        """Return the hosts of the patterns, taken together as one."""
        terms = list(self._terms(patterns))
        adding = [term.hosts for term in terms if not term.sign]
        hosts = set().union(*adding) if adding else set(self._hosts)
        named_hosts: set[str] = set()
        for term in terms:
            if term.sign == "&":
                hosts &= term.hosts
            elif term.sign == "!":
                hosts -= term.hosts
            elif term.is_literal:
                named_hosts |= term.hosts
        unknown_terms = [term for term in terms if not term.hosts and term.name not in self._groups]
        return Match(hosts, hosts & named_hosts, unknown_terms)

    def _terms(self, patterns: Sequence[str]) -> Iterator[Term]:
        for pattern in patterns:
            texts = [pattern] if self._host_called(pattern) else self._split(pattern)
            yield from map(self._term, texts)

    def _term(self, text: str) -> Term:
        sign = text[0] if text.startswith(("&", "!")) else ""
        name = text.removeprefix(sign)
        if name in self._groups and name not in self._hosts:
            return Term(sign, name, has_wildcard=False, hosts=set(map(str, self._groups[name])))
        if host := self._host_called(name):
            return Term(sign, name, has_wildcard=False, hosts={host})
        if _WILDCARD.search(name):
            return Term(sign, name, has_wildcard=True, hosts=set(self._match(name)))
        return Term(sign, name, has_wildcard=False, hosts=set())

    def _host_called(self, name: str) -> str | None:
        return name if name in self._hosts else self._by_lower_case.get(name.lower())
