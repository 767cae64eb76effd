# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Refuse a write that takes away too many hosts, as a partial inventory would."""

from __future__ import annotations

from typing import AbstractSet

from .._base.errors import Error, listing
from .splice import Splice
from .syntax import Entry, pairs


def refuse_loss(
    splice: Splice, path: str, percent: float, confirm: str, released: AbstractSet[str] = frozenset()
) -> None:
    # The lines of a dual-stack or over-long entry share their first name.
    hosts: dict[str, list[Entry]] = {}
    for entry in splice.old_entries():
        hosts.setdefault(entry.names[0], []).append(entry)
    staying = pairs(splice.entries + splice.kept)
    lost = [
        host
        for host, lines in hosts.items()
        if staying.isdisjoint(pairs(lines)) and released.isdisjoint(word for pair in pairs(lines) for word in pair)
    ]
    if len(lost) > 1 and len(lost) * 100 > percent * len(hosts):
        raise Error(
            f"This would drop or re-address {len(lost)} of the {len(hosts)} hosts in the block of {path}, which is"
            f" more than {percent:g}%: {listing(lost)}. If that is intended, confirm with {confirm}."
            " Nothing was written.",
            "loss_guard",
        )
