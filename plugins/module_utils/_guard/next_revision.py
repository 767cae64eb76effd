# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run makes of the cluster's stored table. Nothing here has side effects."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.records import from_wire, record_of
from .._base.release import RELEASE
from .._hosts.syntax import entries_of, pairs, text_of
from .._hosts.table import Revision, Table
from .cluster_table import TITLE, StoredTable, with_removed

OTHER_PODS = "CoreDNS has other pods than at the last run, so followed Nodes take up to 90 s longer to reach them"


class StoreRequest(NamedTuple):
    table: Table
    # What the decision saw of the stored table: its number, or 0, and its followed Nodes.
    seen_number: int = 0
    seen_followed: str = ""
    # The highest number that a node is known to have, which is above the stored one after a restore of etcd.
    nodes_have: int = 0
    # Set if a node has lines that were never stored, which only a new revision takes back.
    overrules_nodes: bool = False
    is_limited: bool = False
    # The entries that the decision takes from nodes, beyond those of the stored table.
    removed: str = ""
    held: Sequence[str] = ()
    exempt_from_max_loss: Sequence[str] = ()
    # The resourceVersion of the Nodes that the decision saw.
    nodes_version: int = 0
    apiservers: Sequence[Sequence[Any]] = ()
    token_holders: Sequence[str] = ()
    coredns: bool | None = None
    kubespray_inventory: bool = False

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> StoreRequest:
        return from_wire(cls, data, table=record_of(Table))


class StoreResult(NamedTuple):
    changed: bool = False
    # Of the cluster's copy, as the run leaves it, or as a dry run would. An audit gives what it found.
    revision: Revision = Revision()
    followed: str = ""
    # What was wrong with the cluster's copy, or with its roles, before this run.
    drift: str = ""
    # Whether that is only that CoreDNS has other pods by now.
    only_pods_differ: bool = False
    # Why the followed Nodes won't reach CoreDNS.
    coredns_problem: str = ""

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> StoreResult:
        return from_wire(cls, data, revision=record_of(Revision))


def next_revision(
    old: StoredTable | None, request: StoreRequest, clock: int, coredns: str = "", coredns_pods: Sequence[str] = ()
) -> StoredTable:
    """Return the table to store, or `old` itself if that says all that this run would.

    The API's compare-and-swap orders runs. `clock`, in milliseconds, only lifts the number above those that nodes
    may have from before a restore of etcd. Raise Error if the table has changed since the run decided.
    """
    earlier = old or StoredTable()
    if earlier.revision.number != request.seen_number:
        raise _overtaken("another run has stored its table")
    table = request.table.shareable()
    followed = _with_guards_changes(request, earlier.table.followed)
    new = earlier.with_followed(followed)._replace(
        table=table._replace(followed=followed, patterns=list(table.patterns)),
        release=RELEASE,
        exempt_from_max_loss=list(request.exempt_from_max_loss),
        coredns=coredns,
        coredns_pods=list(coredns_pods),
        apiservers=[list(server) for server in request.apiservers],
        token_holders=list(request.token_holders),
    )
    is_settled = earlier.revision.settled == earlier.revision.number and not request.overrules_nodes
    if new == old and request.nodes_have <= earlier.revision.number and (is_settled or request.is_limited):
        return earlier

    number = max(clock, earlier.revision.number + 1, request.nodes_have + 1)
    hands_over = not set(followed.splitlines()) <= set(earlier.table.followed.splitlines())
    return new._replace(
        revision=Revision(number, earlier.revision.settled if request.is_limited else number),
        removed=with_removed(earlier.removed, earlier.table.block() + request.removed, table.block()),
        held=list(request.held),
        # So that a guard whose watch is behind does not take such a Node out again.
        nodes_version=max(earlier.nodes_version, request.nodes_version) if hands_over else earlier.nodes_version,
    )


def _with_guards_changes(request: StoreRequest, followed_now: str) -> str:
    """Return the decision's followed Nodes, with what the guards have changed since it was made."""
    seen = set(entries_of(request.seen_followed))
    now = set(entries_of(followed_now))
    changed_names = {entry.names for entry in seen ^ now}
    joined = [entry for entry in entries_of(followed_now) if entry.names in changed_names]
    taken = set(request.table.block().split())
    if joined and (not request.table.patterns or any(entry.address in taken for entry in joined)):
        raise _overtaken(f"the Node {joined[0].names[0]} has joined or moved")
    decided = [entry for entry in entries_of(request.table.followed) if entry.names not in changed_names]
    joined = [entry for entry in joined if entry.names[0] not in taken]
    return text_of(sorted([*decided, *joined], key=lambda entry: entry.names))


def _overtaken(event: str) -> Error:
    return Error(f"{event} since this run read {TITLE}", "overtaken")


def difference(old: StoredTable, new: StoredTable, request: StoreRequest) -> str:
    """Say what is wrong with the stored table, if anything is."""
    had, has = (pairs(entries_of(stored.table.block() + stored.table.followed)) for stored in (old, new))
    names = sorted({name for name, _address in had ^ has})
    if names:
        return f"{TITLE} differs from the inventory in {listing(names, limit=8)}"
    if request.nodes_have > old.revision.number:
        return f"{TITLE} is older than one that the guards have seen"
    if old.release != new.release:
        return f"{TITLE} is of an earlier release"
    if (old.table, old.coredns, old.exempt_from_max_loss) != (new.table, new.coredns, new.exempt_from_max_loss):
        return f"{TITLE} has other settings than a run would store"
    return OTHER_PODS if old.coredns_pods != new.coredns_pods else ""
