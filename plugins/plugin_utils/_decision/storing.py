# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a decision asks of the cluster's stored table, and when a visit sends the run back to the decision."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._guard.next_revision import StoreRequest
from ...module_utils._nodefile.records import Witness
from .._table.decision import Decision
from .._table.draft import Draft
from .observed import Observed


def store_request(draft: Draft, observed: Observed, decision: Decision, control_planes: Iterable[str]) -> StoreRequest:
    stored = observed.stored
    return StoreRequest(
        decision.table,
        seen_number=observed.stored_by_run or (stored.revision.number if stored else 0),
        seen_followed=stored.table.followed if stored else "",
        nodes_have=max((witness.revision for witness in observed.witnesses), default=0),
        overrules_nodes=not observed.stored_by_run and any(one.has_unstored_lines for one in observed.control_planes),
        is_limited=draft.is_limited,
        removed="".join(f"{address} {name}\n" for name, address in decision.removed) + decision.hold.released,
        held=decision.hold.words,
        exempt_from_max_loss=draft.exempt_from_max_loss,
        nodes_version=observed.view.nodes_version,
        apiservers=_apiservers(draft, set(control_planes), observed.view.port),
        token_holders=token_holders(draft, observed),
    )


def token_holders(draft: Draft, observed: Observed) -> list[str]:
    """Return the Nodes outside the inventory that may still have a guard of release 2.0, and so need its token."""
    stored = observed.stored
    if stored is None:
        return []
    # Only a host that an inventory once had can have been given such a guard, and that release kept its line.
    earlier = set(stored.token_holders if stored.release else stored.table.hosts.split())
    listed = {name for row in draft.hosts for name in row.names}
    return sorted((earlier & observed.nodes.keys()) - listed)


def _apiservers(draft: Draft, control_planes: set[str], port: int) -> list[tuple[str, int]]:
    """Return them by the inventory, so that they are the same in each run, whichever apiservers are up."""
    addresses = (next(iter(row.addresses), "") for row in draft.hosts if row.owner in control_planes)
    return [(address, port) for address in sorted(addresses) if address]


def is_news(witness: Witness, is_shared: bool, revision: int) -> bool:
    """Whether a visit has found what the decision did not know. `revision` is the number that the visit brought."""
    return bool(witness.lines) or (witness.follows_cluster and not is_shared) or 0 < revision < witness.revision
