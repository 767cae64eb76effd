# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The part of the table that holds in every pod: no loopback address, no extra entries, and no name under .svc."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...module_utils._hosts.syntax import is_loopback
from .plan import Plan
from .rows import Row


def cluster_wide_rows(plan: Plan) -> list[Row]:
    found = []
    for row in (*plan.hosts, *plan.unlisted_nodes, *plan.services, *plan.load_balancer):
        addresses = {address: source for address, source in row.addresses.items() if not is_loopback(address)}
        names, keep = _outside_services(row.names), row.keep
        if keep and (names or not keep.names):
            found.append(Row(row.owner, addresses, names, keep._replace(names=_outside_services(keep.names))))
        elif names and addresses:
            found.append(Row(row.owner, addresses, names))
    return found


def _outside_services(names: Sequence[str]) -> list[str]:
    return [name for name in names if not re.search(r"\.svc(\.|$)", name)]
