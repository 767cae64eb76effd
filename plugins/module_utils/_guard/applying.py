# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How a guarded block changes: by a run's visit, and by the guard's `reconcile`. Nothing here has side effects."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from .._base.errors import Error
from .._base.release import RELEASE
from .._hosts.claims import Claim, Refusal, compile_patterns
from .._hosts.followed import lines_of_nodes
from .._hosts.hold import Hold
from .._hosts.loss import is_too_many, loss_limit, refuse_loss
from .._hosts.syntax import entries_of, pairs, text_of
from .._hosts.table import Applied, Lines, Revision, Table, lines_for
from .._nodefile.records import Desired
from .cluster_table import TITLE, StoredTable
from .state import POLICIES, Following, GuardedBlock, Settings


class NodesView(NamedTuple):
    """What a control plane's watch knows of the Nodes that match."""

    claims: Sequence[Claim]
    # The resourceVersion that this holds for.
    version: int
    # The names of those that the API lists. The others are in doubt, as after a restore of etcd.
    confirmed: frozenset[str]

    def claims_beside(self, present: str) -> list[Claim]:
        """Return those that count beside these lines. A Node in doubt keeps its line, but only the API gives it one."""
        present_words = set(present.split())
        return [claim for claim in self.claims if claim.name in self.confirmed or claim.name in present_words]


class Reconciled(NamedTuple):
    block: GuardedBlock
    # Why the block does not have the stored table.
    problem: str = ""
    # Why Nodes that match get no line.
    refusals: Sequence[Refusal] = ()


def settings_after(desired: Desired, earlier: Settings | None) -> Settings | None:
    """Return the guard's settings for the run's block, or None if that is not to be guarded."""
    if not desired.present or desired.guard is False or not (desired.guard or earlier):
        return None
    earlier = earlier or Settings()
    return Settings(
        desired.marker,
        earlier.follow_nodes if desired.follow_nodes is None else tuple(desired.follow_nodes),
        earlier.metrics_folder if desired.guard_metrics is None else desired.guard_metrics,
        earlier.follow_cluster if desired.follow_cluster is None else desired.follow_cluster,
    )


def visited(
    desired: Desired, settings: Settings | None, earlier: GuardedBlock | None, in_file: Lines
) -> tuple[GuardedBlock | None, Applied]:
    """Return a block's state and lines after a run's visit. The state is None if the block has no guard then."""
    had = in_file
    if earlier:
        # The file may be damaged just now. The state has what the guard would restore.
        had = Lines(earlier.lines, in_file.followed if earlier.followed is None else earlier.followed)
    if settings is None:
        return None, lines_for(desired.table, desired.wants, had, desired.hold)

    policies = {name: getattr(desired, name) for name in POLICIES}
    block = GuardedBlock(settings, had.block, had.followed, release=RELEASE, **policies)
    if not settings.follow_cluster:
        followed = _with_own_view(desired.table, settings.follow_nodes, had) if block.watches_nodes else None
        return _with_lines(block, lines_for(desired.table, desired.wants, had, desired.hold, followed))

    following = (earlier and earlier.following) or Following()
    following = following._replace(wants=desired.wants.with_local_lines_of(desired.table))
    # 100% confirms one run's loss. It must not leave the guard without a limit.
    if loss_limit(desired.max_loss, "etchosts_max_loss") < 100:
        following = following._replace(max_loss=desired.max_loss)
    table = desired.table.shareable()
    if not desired.revision.number:
        return _with_unstored_table(block, following, table, desired.hold)
    if desired.revision.number < following.revision.number:
        # A later run has been here, or etcd was restored. The run finds out which.
        return _with_lines(block._replace(following=following), Applied(had))
    if not desired.is_limited:
        following = following._replace(unstored=(), unstored_at=0)
    return _with_table(block, following, table, desired.revision, desired.hold)


def reconcile(
    block: GuardedBlock, stored: StoredTable | None, nodes: NodesView | None, other_lines: str = ""
) -> Reconciled:
    """Return the block as the cluster's table and the Nodes would have it. Either is None while it is not known.

    `other_lines` are those of the node's other guarded blocks.
    """
    problem = ""
    if stored and block.following:
        block, problem, _refusals = _with_stored_table(block, block.following, stored)
    if not (nodes and block.watches_nodes):
        return Reconciled(block, problem)
    # Another control plane may have stored a list that is ahead of this one's watch.
    if stored and block.following and not problem and nodes.version < stored.nodes_version:
        return Reconciled(block)
    present = block.followed or ""
    claims = nodes.claims_beside(present)
    taken = block.lines + other_lines
    followed, refusals = lines_of_nodes(claims, block.patterns, taken, block.exempt_from_max_loss, present)
    return Reconciled(block._replace(followed=followed), problem, refusals)


def may_publish(block: GuardedBlock, stored: StoredTable) -> bool:
    """Whether this node's guard is to hand on the followed Nodes. A table from before a restore waits for a run."""
    if not (block.watches_nodes and block.following and stored.table.patterns):
        return False
    return stored.revision.number == block.following.revision.number


def with_followed_nodes(stored: StoredTable, nodes: NodesView, at_least: Revision) -> StoredTable:
    """Return the stored table with the Nodes that a control plane's watch knows. `at_least` is what that node has."""
    table = stored.table
    claims = nodes.claims_beside(table.followed)
    followed, _refusals = lines_of_nodes(
        claims, table.patterns, table.block(), stored.exempt_from_max_loss, table.followed
    )
    if followed == table.followed and stored.revision.position >= at_least.position:
        return stored
    count = max(stored.revision.position, at_least.position)[1] + 1
    revision = stored.revision._replace(followed=count)
    return stored.with_followed(followed)._replace(revision=revision, nodes_version=nodes.version)


def _with_stored_table(block: GuardedBlock, following: Following, stored: StoredTable) -> Reconciled:
    """Return the block with as much of the stored table as it may have, and why that is not all of it."""
    revision = stored.revision
    if revision.number < following.revision.number:
        older = f"has the revision {revision.number}, which is older than this node's {following.revision.number}"
        return Reconciled(block, f"{TITLE} {older}")
    following = following._replace(apiservers=stored.apiservers or following.apiservers)
    if following.unstored and not following.unstored_at:
        following = following._replace(unstored_at=revision.number)
    if revision.number > following.revision.number:
        return _with_later_revision(block._replace(following=following), following, stored)
    if revision.followed > following.revision.followed:
        block = block._replace(followed=stored.table.followed if following.wants.hosts else "")
        following = following._replace(revision=revision)
    return Reconciled(block._replace(following=following))


def _with_later_revision(block: GuardedBlock, following: Following, stored: StoredTable) -> Reconciled:
    """Apply a run's table. Of one that loses too many lines, take the new names: no run may ever come to this node."""
    revision = stored.revision
    if revision.settled > following.unstored_at:
        following = following._replace(unstored=(), unstored_at=0)
    only_additions = Hold(everything=True)
    # Runs with a limit only add names for the nodes outside it.
    was_limited = revision.settled <= following.revision.number
    hold = only_additions if was_limited else Hold(stored.held, released=stored.removed)
    exempting = block._replace(exempt_from_max_loss=stored.exempt_from_max_loss)
    whole, _applied = _with_table(exempting, following, stored.table, revision, hold)
    loss = _excess_loss(block, whole, following.max_loss, stored)
    if not loss:
        return Reconciled(whole)
    extended, _applied = _with_table(block, following, stored.table, revision, only_additions)
    problem = f"the revision {revision.number} of {TITLE} is not applied in full. {loss}"
    # It stays at its own revision, so that the next table is held to the limit too.
    return Reconciled(extended._replace(following=block.following), problem)


def _with_table(
    block: GuardedBlock, following: Following, table: Table, revision: Revision, hold: Hold
) -> tuple[GuardedBlock, Applied]:
    had = block.had()
    if revision.position < following.revision.position:
        revision, followed = following.revision, had.followed
    elif block.watches_nodes:
        followed = _with_own_view(table, table.patterns, had)
    else:
        followed = table.followed
    if following.unstored:
        unstored = set(following.unstored)
        released = text_of(entry for entry in entries_of(hold.released) if unstored.isdisjoint(entry.names))
        hold = Hold([*hold.words, *unstored], hold.everything, released)
    following = following._replace(revision=revision, patterns=list(table.patterns))
    return _with_lines(block._replace(following=following), lines_for(table, following.wants, had, hold, followed))


def _with_unstored_table(
    block: GuardedBlock, following: Following, table: Table, hold: Hold
) -> tuple[GuardedBlock, Applied]:
    """Apply the table of a run that could not store it, and note what the guard must not take back."""
    had = block.had()
    applied = lines_for(table, following.wants, had, hold, _without_names_in(had.followed, table.block()))
    # A block that has yet to get a stored table has none of its lines from there.
    from_stored_table = had.block if following.revision.number else ""
    gained = pairs(entries_of(applied.lines.block)) - pairs(entries_of(from_stored_table + following.wants.extra))
    if gained:
        unstored = sorted({*following.unstored, *(name for name, _address in gained)})
        following = following._replace(unstored=unstored, unstored_at=0)
    return _with_lines(block._replace(following=following), applied)


def _with_own_view(table: Table, patterns: Sequence[str], had: Lines) -> str:
    """Return the followed Nodes for a control plane, whose own watch may be ahead of what the run has seen."""
    matcher = compile_patterns(patterns, "etchosts_follow_nodes")
    taken = set(table.block().split())
    own = [entry for entry in entries_of(had.followed) if matcher.fullmatch(entry.names[0])]
    own = [entry for entry in own if taken.isdisjoint([entry.address, *entry.names])]
    lacking = entries_of(_without_names_in(table.followed, text_of(own)))
    return text_of(sorted([*own, *lacking], key=lambda entry: entry.names))


def _without_names_in(followed: str, lines: str) -> str:
    if not followed:
        return ""
    taken = set(lines.split())
    return text_of(entry for entry in entries_of(followed) if entry.names[0] not in taken)


def _with_lines(block: GuardedBlock, applied: Applied) -> tuple[GuardedBlock, Applied]:
    return block._replace(lines=applied.lines.block, followed=applied.lines.followed), applied


def _excess_loss(old: GuardedBlock, new: GuardedBlock, max_loss: str, stored: StoredTable) -> str:
    """Say how a table exceeds the node's limit, if it does. What runs have removed has passed theirs already."""
    new_lines = set(new.lines.splitlines())
    going = [line for line in old.lines.splitlines() if line not in new_lines]
    if len(going) < 2:
        return ""
    percent = loss_limit(max_loss, "etchosts_max_loss")
    # No more hosts go than lines do. The exact count takes megabytes for a large table.
    if not is_too_many(len(going), len({entry.names[0] for entry in entries_of(old.lines)}), percent):
        return ""
    confirmed = pairs(entries_of(stored.removed)) & pairs(entries_of("\n".join(going)))
    exempt = [*stored.exempt_from_max_loss, *(name for name, _address in confirmed)]
    staying = entries_of(new.lines + (new.followed or ""))
    try:
        refuse_loss(
            entries_of(old.lines),
            staying,
            old.path,
            percent,
            "a run on this node",
            exempt,
            "It only adds its new names",
        )
    except Error as error:
        return str(error)
    return ""
