# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Refuse a write that takes away too many hosts, as a partial inventory or another cluster's would."""

from __future__ import annotations

from typing import AbstractSet, Iterable, Sequence

from .._base.errors import Error, listing
from .splice import Splice
from .syntax import Entry, pairs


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


def by_host(found: Iterable[Entry]) -> dict[str, list[Entry]]:
    """The lines of a dual-stack or over-long entry share their first name."""
    hosts: dict[str, list[Entry]] = {}
    for entry in found:
        hosts.setdefault(entry.names[0], []).append(entry)
    return hosts


def _fate(host: str, lines: Sequence[Entry], splice: Splice) -> str:
    old = " ".join(dict.fromkeys(line.address for line in lines))
    new = sorted({address for line in lines for name in line.names for address in splice.wanted.get(name, ())})
    return f"{host} ({old} -> {' '.join(new) or 'removed'})"


def refuse_loss(
    splice: Splice,
    path: str,
    percent: float,
    confirm: str,
    exempt: AbstractSet[str] = frozenset(),
) -> None:
    """A host with a name or address in `exempt` does not count."""
    hosts = by_host(splice.old_entries())
    staying = pairs(splice.entries + splice.kept)
    lost = [
        host
        for host, lines in hosts.items()
        if staying.isdisjoint(pairs(lines)) and exempt.isdisjoint(word for pair in pairs(lines) for word in pair)
    ]
    if len(lost) > 1 and len(lost) * 100 > percent * len(hosts):
        fates = [_fate(host, hosts[host], splice) for host in lost]
        raise Error(
            f"This would drop or re-address {len(lost)} of the {len(hosts)} hosts in the block of {path}, which is"
            f" more than {percent:g}%: {listing(fates)}. If that is intended, confirm with {confirm}."
            " Nothing was written.",
            "loss_guard",
        )
