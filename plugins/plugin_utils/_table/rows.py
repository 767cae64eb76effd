# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The table of names: its rows, the checks across them, and its text."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._base.errors import some
from ...module_utils._base.finding import Finding
from ...module_utils._hosts.syntax import Entry, render_line, same_family
from .member import Member
from .settings import invalid


class Keep(NamedTuple):
    """What is known of a row whose line can't be derived this time."""

    # What its line is sure to have. With none, `clues` are addresses and aliases that it may have.
    names: Sequence[str] = ()
    clues: Sequence[str] = ()
    # The addresses to give its names if no node has a line for it.
    fallback: Sequence[str] = ()
    # Set if it is no fault that no node has a line for it.
    is_optional: bool = False


class Row(NamedTuple):
    """One host's, Service's or load balancer's part of the table."""

    owner: str
    # Each with where it came from.
    addresses: Mapping[str, str]
    names: Sequence[str]
    # Set if the row is not known this time. It then keeps the lines that the nodes have for it.
    keep: Keep | None = None
    # Where its kubelet may be, if that is not among `addresses`.
    other_addresses: Sequence[str] = ()

    def entries(self) -> list[Entry]:
        return [] if self.keep else [Entry(address, tuple(self.names)) for address in self.addresses]

    def lines(self) -> list[str]:
        return [line for address, names in self.entries() for line in render_line(address, names)]

    def is_at(self, addresses: Iterable[str]) -> bool:
        return not {*self.addresses, *self.other_addresses}.isdisjoint(addresses)


def text(rows: Iterable[Row]) -> str:
    return "".join(f"{line}\n" for row in rows for line in row.lines())


def entry_rows(owner: str, entries: Iterable[Entry]) -> list[Row]:
    return [Row(owner, {address: owner}, names) for address, names in entries]


def drop_shared_labels(members: Sequence[Member], taken: Collection[str]) -> None:
    """Leave a dotted name's first label only to a host that alone wants it."""
    wanted = Counter(name for member in members for name in member.all_names())
    for member in members:
        if wanted[member.first_label] > 1 or member.first_label in taken:
            member.first_label = ""


def shared_addresses(rows: Iterable[Row]) -> list[Finding]:
    users = defaultdict(list)
    for row in rows:
        for address, source in row.addresses.items():
            users[address].append(f"{row.owner} (from {source})")
    return [
        invalid(
            f'{some(hosts)} have the same address, "{address}". Give each its own, or exclude the one that is gone.'
        )
        for address, hosts in users.items()
        if len(hosts) > 1
    ]


def shared_names(rows: Iterable[Row]) -> list[Finding]:
    users = defaultdict(list)
    for row in rows:
        for name in row.names:
            users[name].append(row.owner)
    clashes = defaultdict(list)
    for name, owners in users.items():
        if len(owners) > 1:
            clashes[tuple(owners)].append(f'"{name}"')
    fix = "Change etchosts_name or etchosts_aliases; a name with several addresses goes in etchosts_extra_entries."
    return [invalid(f"{some(owners)} have the same name, {some(names)}. {fix}") for owners, names in clashes.items()]


def by_name(rows: Iterable[Row]) -> dict[str, Row]:
    return {name: row for row in rows for name in row.names}


def contradictions(extra: Iterable[Row], table: Mapping[str, Row]) -> list[str]:
    """Say which of the extra rows give a name in the table a second address of one family."""
    return [
        f'{row.owner} gives "{name}" the address "{address}", but that name is {table[name].owner}\'s, at {other}. '
        "Remove one of them."
        for row in extra
        for name in row.names
        if name in table
        for address in row.addresses
        if address not in table[name].addresses
        for other in table[name].addresses
        if same_family(other, address)
    ]
