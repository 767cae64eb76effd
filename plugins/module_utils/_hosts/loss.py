# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Refuse a write that takes away too many hosts, as a partial inventory or another cluster's would."""

from __future__ import annotations

from typing import AbstractSet, Iterable, Sequence

from .._base.errors import Error, listing
from .syntax import Entry, pairs

CONFIRM_LOSS = "-e etchosts_max_loss=100%"
_MOST_NAMED = 20


def loss_limit(value: str, option: str) -> float:
    """Return a share such as "34%" as a number of percent."""
    text = value.strip()
    try:
        # 0.5 without a sign could mean a half, or half a percent.
        percent = float(text[:-1]) if text.endswith("%") else int(text)
    except ValueError:
        percent = -1
    if not 0 <= percent <= 100:
        raise Error(f"{option} is {value[:40]!a}. Give a percentage from 0% to 100%, such as 34%.")
    return percent


def by_host(lines: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Group entries by their first name. The lines of a dual-stack or over-long entry share their first name."""
    hosts: dict[str, list[Entry]] = {}
    for entry in lines:
        hosts.setdefault(entry.names[0], []).append(entry)
    return hosts


def _fate(host: str, lines: Sequence[Entry], staying: AbstractSet[tuple[str, str]]) -> str:
    names = {name for line in lines for name in line.names}
    old = " ".join(dict.fromkeys(line.address for line in lines))
    new = " ".join(sorted({address for name, address in staying if name in names}))
    return f"{host} ({old} -> {new or 'removed'})"


def refuse_loss(
    old: Iterable[Entry],
    new: Iterable[Entry],
    place: str,
    percent: float,
    confirm: str = CONFIRM_LOSS,
    exempt: Iterable[str] = (),
    outcome: str = "Nothing was written.",
) -> None:
    """Raise Error if `new` drops or moves too many of the hosts in `old`.

    A host with a name or address in `exempt` does not count. `place` says where the entries are.
    """
    hosts = by_host(old)
    staying = pairs(new)
    exempt_words = set(exempt)
    lost = [
        host
        for host, lines in hosts.items()
        if staying.isdisjoint(pairs(lines)) and exempt_words.isdisjoint(word for pair in pairs(lines) for word in pair)
    ]
    if is_too_many(len(lost), len(hosts), percent):
        # The message names only the first few.
        fates = [_fate(host, hosts[host], staying) for host in lost[:_MOST_NAMED]] + lost[_MOST_NAMED:]
        raise Error(
            f"This would drop or re-address {len(lost)} of the {len(hosts)} hosts in {place}, which is more than"
            f" {percent:g}%: {listing(fates, limit=_MOST_NAMED)}. If that is intended, confirm with {confirm}."
            f" {outcome}",
            "loss_guard",
        )


def is_too_many(lost: int, hosts: int, percent: float) -> bool:
    return lost > 1 and lost * 100 > percent * hosts
