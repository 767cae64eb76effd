# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What can't be checked waits: removals and moves while the cluster can't be asked, or for nodes outside a limit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._base.errors import some
from ...module_utils._base.finding import BRING_API_BACK, RERUN, Finding
from ...module_utils._hosts.hold import Hold, held_entries, usable_entries, with_held
from ...module_utils._hosts.syntax import Entry, entries_of, pairs, same_family, text_of
from ...module_utils._hosts.table import Table, without_local_lines
from .._table.draft import Draft
from .moves import Evidence, confirmation
from .observed import Observed
from .recall import names_in, without_names

_PARTS = ("hosts", "services", "load_balancer", "extra")
Pair = tuple[str, str]


class Move(NamedTuple):
    name: str
    old: str
    new: str


def within_limit(current: Table, wanted: Table) -> tuple[Table, list[Finding]]:
    """Return the current table with only the additions of `wanted`, and findings about the rest."""
    had = without_local_lines(current.block())
    # A followed Node that the table would take over, or push out, stays a followed one.
    followed_words = set(current.followed.split())
    wanted = _less(
        wanted, [entry for entry in entries_of(wanted.block()) if followed_words & {entry.address, *entry.names}]
    )
    held = held_entries(had, wanted.block(), Hold(everything=True))
    table = _with_earlier_lines(wanted, held, current)._replace(followed=current.followed, discovered="")
    moves, removals = _sorted_out(pairs(held), pairs(entries_of(wanted.block() + wanted.followed)))
    cause = "a run with a limit only adds names to the table that all nodes follow"
    findings = []
    if moves:
        findings.append(Finding("move_waits", f"{cause}, so {_described(moves)}.", f"run it on all nodes: {RERUN}"))
    if removals:
        findings.append(Finding("removal_waits", f"{cause}, so {_kept(removals)}.", f"run it on all nodes: {RERUN}"))
    return table, findings


def while_blind(
    draft: Draft, observed: Observed, evidence: Evidence, wanted: Table
) -> tuple[Table, str, list[Finding]]:
    """Return the table for a cluster that can't be asked, the lines that nodes may let go, and findings on the rest."""
    earlier = [entry for witness in observed.witnesses for entry in usable_entries(witness.lines)]
    followed = [entry for witness in observed.witnesses for entry in entries_of(witness.followed)]
    wanted_pairs = pairs(entries_of(wanted.block() + wanted.discovered + draft.extra))
    moves, removals = _sorted_out(pairs([*earlier, *followed]) - wanted_pairs, wanted_pairs)

    owners = {name: row.owner for row in draft.hosts for name in row.names}
    companions = {name: entry.names for entry in entries_of(wanted.block() + draft.extra) for name in entry.names}

    def is_allowed(move: Move) -> bool:
        if evidence.is_confirmed(companions.get(move.name, [move.name]), move.new):
            return True
        return move.name in owners and move.new in evidence.machine(owners[move.name], [move.new]).addresses

    waiting_moves = [move for move in moves if not is_allowed(move)]
    excluded = set(draft.exempt_from_max_loss) - {row.names[0] for row in draft.services}
    excluded_pairs = pairs(entry for entry in (*earlier, *followed) if excluded & {entry.address, *entry.names})
    released = {(move.name, move.old) for move in moves if move not in waiting_moves} | (set(removals) & excluded_pairs)
    removals = sorted(set(removals) - excluded_pairs - pairs(followed))

    # The nodes that have these lines hold them. The table has them for a node that has none.
    stand_ins = _stand_ins(earlier, waiting_moves, names_in(draft.extra) - names_in(wanted.extra))
    carried = _on_every_node(observed, set(removals), names_in(draft.extra))
    pushing = _at_followed_addresses(wanted, [entry for entry in followed if not pairs([entry]) & released], evidence)
    # One node may have the new address already. That is no reason to give it to the others.
    undisputed = pairs(earlier) - {(move.name, move.new) for move in waiting_moves}
    current = Table(text_of(_only(earlier, undisputed)))
    table = _with_earlier_lines(_less(wanted, pushing), [*stand_ins, *carried], current)
    findings = list(_about_blindness(observed, evidence, waiting_moves, removals, pushing))
    return table, "".join(f"{address} {name}\n" for name, address in sorted(released)), findings


def _stand_ins(earlier: Sequence[Entry], moves: Sequence[Move], own_extra_names: set[str]) -> list[Entry]:
    """Return the earlier lines of the names that wait to be moved, each from the first record that has it."""
    first: dict[tuple[str, bool], str] = {}
    waiting = {(move.name, move.old) for move in moves if move.name not in own_extra_names}
    for address, names in earlier:
        for name in names:
            if (name, address) in waiting:
                first.setdefault((name, ":" in address), address)
    return _only(earlier, {(name, address) for (name, _family), address in first.items()})


def _on_every_node(observed: Observed, removals: set[Pair], extra_names: set[str]) -> list[Entry]:
    """Return the lines that wait to be removed and that all visited nodes hold. Any other may be one node's own."""
    holders = [witness for witness in observed.visits.values() if witness.has_block]
    if not holders:
        return []
    common = removals.intersection(*(pairs(entries_of(witness.lines)) for witness in holders))
    entries = _only(list(entries_of(without_local_lines(holders[0].lines))), common)
    return without_names(entries, extra_names)


def _at_followed_addresses(wanted: Table, followed: Sequence[Entry], evidence: Evidence) -> list[Entry]:
    """Return the entries that would give a followed Node's line to another host."""
    holders = {address: names[0] for address, names in followed}
    return [
        entry
        for entry in entries_of(wanted.hosts)
        if entry.address in holders
        and holders[entry.address] not in entry.names
        and not evidence.is_confirmed(entry.names, entry.address)
    ]


def _about_blindness(
    observed: Observed, evidence: Evidence, moves: Sequence[Move], removals: Sequence[Pair], pushing: Sequence[Entry]
) -> Iterator[Finding]:
    cause = "the cluster could not be asked"
    remedy = BRING_API_BACK
    if observed.lacks_control_plane:
        cause += ", since no host of the inventory has an apiserver"
        remedy = f"add a control plane to the inventory, or a host that is gone to etchosts_exclude, and run {RERUN}"
    retry = f"{remedy}. If the new address is right, run"
    if moves:
        items = [confirmation(move.name, move.new) for move in _one_for_each_line(moves)]
        detail = f"{cause}, and no host shows the new address, so {_described(moves)}."
        yield Finding("move_waits", detail, f"{retry} {evidence.confirming(dict.fromkeys(items))}")
    for address, names in pushing:
        name = min(names, key=len)
        detail = f"{cause}, and a followed Node has {address}, so {name} does not get that address."
        yield Finding("move_waits", detail, f"{retry} {evidence.confirming([confirmation(name, address)])}")
    if removals:
        yield Finding("removal_waits", f"{cause}, so {_kept(removals)}.", remedy)


def _sorted_out(going: Iterable[Pair], wanted: set[Pair]) -> tuple[list[Move], list[Pair]]:
    """Tell the pairs whose name gets another address from those whose name goes."""
    new_addresses: dict[str, list[str]] = {}
    for name, address in wanted:
        new_addresses.setdefault(name, []).append(address)
    moves: list[Move] = []
    removals: list[Pair] = []
    for name, old in sorted(set(going) - wanted):
        successors = sorted(new for new in new_addresses.get(name, ()) if same_family(new, old))
        moves += [Move(name, old, new) for new in successors]
        if not successors:
            removals.append((name, old))
    return moves, removals


def _with_earlier_lines(wanted: Table, earlier: Sequence[Entry], current: Table) -> Table:
    """Return `wanted` with these entries in place of any new addresses for their names."""
    if not earlier:
        return wanted
    had = text_of(earlier) + current.block()
    parts = {}
    homeless = list(earlier)
    # Each entry goes to the part that has its name, since a node may want only some parts.
    for part in reversed(_PARTS):
        names = names_in(getattr(wanted, part) + getattr(current, part))
        own = [entry for entry in homeless if part == "hosts" or names.issuperset(entry.names)]
        homeless = [entry for entry in homeless if entry not in own]
        parts[part] = with_held(getattr(wanted, part), own, had, earlier)
        if pairs(entries_of(parts[part])) == pairs(entries_of(getattr(current, part))):
            parts[part] = text_of(entries_of(getattr(current, part)))
    return wanted._replace(**parts)


def _less(table: Table, entries: Sequence[Entry]) -> Table:
    return table._replace(hosts=text_of(entry for entry in entries_of(table.hosts) if entry not in entries))


def _only(entries: Sequence[Entry], wanted: set[Pair]) -> list[Entry]:
    """Return the entries cut down to these pairs, with each pair once."""
    left = set(wanted)
    shorter = []
    for address, names in entries:
        kept_names = tuple(name for name in names if (name, address) in left)
        left -= {(name, address) for name in kept_names}
        if kept_names:
            shorter.append(Entry(address, kept_names))
    return shorter


def _one_for_each_line(moves: Sequence[Move]) -> list[Move]:
    """Return one move for the names that move together, under the shortest of them."""
    by_line = {(move.old, move.new): move for move in sorted(moves, key=lambda move: -len(move.name))}
    return sorted(by_line.values())


def _described(moves: Sequence[Move]) -> str:
    return some(
        [f"{move.name} stays at {move.old} and does not move to {move.new}" for move in _one_for_each_line(moves)]
    )


def _kept(removals: Sequence[Pair]) -> str:
    by_line = {address: name for name, address in sorted(removals, key=lambda pair: -len(pair[0]))}
    return f"these are not removed: {some(sorted(f'{name} ({address})' for address, name in by_line.items()))}"
