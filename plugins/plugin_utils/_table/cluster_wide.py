# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The part of the table that holds in every pod: no loopback address, no extra entries, and no name under .svc."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ...module_utils._hosts.hold import Hold
from ...module_utils._hosts.syntax import Entry, entries_of, is_loopback, text_of
from .plan import Plan
from .rows import Row


def cluster_wide_rows(plan: Plan) -> list[Row]:
    """Return the inventory's rows, for a lookup that asks no cluster."""
    rows = []
    for row in (*plan.hosts, *plan.services, *plan.load_balancer):
        addresses = {address: source for address, source in row.addresses.items() if not is_loopback(address)}
        names = _outside_services(row.names)
        if (row.keep and (names or not row.keep.names)) or (names and addresses):
            rows.append(Row(row.owner, addresses, names, row.keep and row.keep._replace(names=names)))
    return rows


def cluster_wide_lines(plan: Plan) -> str:
    """Return the decided table's lines. Where guards follow it, they add the followed Nodes themselves."""
    table = plan.decision.table
    discovered = "" if plan.decision.is_shared else table.discovered
    return text_of(_for_pods(entries_of(table.hosts + discovered + table.services + table.load_balancer)))


def cluster_wide_hold(plan: Plan) -> Hold:
    """Return which of CoreDNS's entries stay although the table lacks them. Pods are outside any limit."""
    decision = plan.decision
    followed = [entry.names[0] for entry in entries_of(decision.table.followed)]
    removed = "".join(f"{address} {name}\n" for name, address in decision.removed)
    if plan.draft.is_limited:
        return Hold(everything=True)
    return Hold([*decision.hold.words, *followed], decision.hold.everything, decision.hold.released + removed)


def _for_pods(entries: Iterable[Entry]) -> Iterable[Entry]:
    shorter = (Entry(address, tuple(_outside_services(names))) for address, names in entries)
    return (entry for entry in shorter if entry.names and not is_loopback(entry.address))


def _outside_services(names: Sequence[str]) -> list[str]:
    return [name for name in names if not re.search(r"\.svc(\.|$)", name)]
