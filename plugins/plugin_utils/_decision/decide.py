# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The one place where the table is decided.

The inventory says what the names are, and the cluster judges. What no record that the run has seen can settle goes
into the decision's hold, so that a node which knows better keeps its line and says so.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...module_utils._base.errors import Error, some
from ...module_utils._base.finding import Finding
from ...module_utils._hosts.claims import Claim, compile_patterns
from ...module_utils._hosts.followed import lines_of_nodes
from ...module_utils._hosts.hold import Hold
from ...module_utils._hosts.loss import loss_limit, refuse_loss
from ...module_utils._hosts.syntax import Entry, entries_of, pairs, text_of
from ...module_utils._hosts.table import Table
from .._table.decision import Decision
from .._table.draft import Draft
from .._table.rows import Row
from .moves import Evidence, MoveJudge
from .observed import Node, Observed
from .recall import names_in, recall, without_names
from .waiting import while_blind, within_limit


def for_uninstall(draft: Draft) -> Decision:
    """Return what tells this cluster's block from another's. Nothing that is wrong with an address matters."""
    words = [word for row in draft.hosts if row.keep for word in (*row.keep.names, *row.keep.clues)]
    return Decision(Table(text_of(entry for row in draft.hosts for entry in row.entries())), Hold(words))


def decide(draft: Draft, observed: Observed) -> Decision:
    """Return the table that the nodes are to have, with what it changes, refuses and leaves for later."""
    return _Decider(draft, observed).decision()


class _Decider:
    def __init__(self, draft: Draft, observed: Observed) -> None:
        self._draft = draft
        self._observed = observed
        self._evidence = Evidence(observed, draft.confirmed, draft.contactable)
        self._is_shared = _is_shared(draft, observed)
        self._patterns = _patterns(draft, observed, self._is_shared)
        self._excluded = set(draft.exempt_from_max_loss)
        self._refusals: list[Finding] = []
        self._findings: list[Finding] = []
        # The names and addresses whose lines nodes are to hold, and those of them on which the records disagree.
        self._held: list[str] = []
        self._disputed: list[str] = []
        self._holds_everything = False

    def decision(self) -> Decision:
        observed = self._observed
        self._refuse_later_release()
        table = self._table()
        released = self._released(table)
        if observed.is_blind:
            table, released, waiting = while_blind(self._draft, observed, self._evidence, table)
            self._findings += waiting
        elif self._is_shared and self._draft.is_limited:
            table, waiting = within_limit(self._current_table(), table)
            released = self._released(table)
            self._findings += waiting
        current = self._current_table()
        self._refuse_large_loss(current, table)
        had = pairs(entries_of(current.block() + current.followed))
        has = pairs(entries_of(table.block() + table.followed)) if table != current else had
        return Decision(
            table,
            Hold(list(dict.fromkeys(self._held)), self._holds_everything or observed.is_blind, released),
            self._is_shared,
            added=sorted(has - had),
            removed=sorted(had - has),
            refusals=self._refusals,
            findings=self._findings,
            has_passed_max_loss=self._is_shared and observed.stored is not None,
            ask_hosts=self._evidence.ask_hosts,
            ask_kubelets=list(dict.fromkeys(self._evidence.ask_kubelets)),
        )

    def _refuse_later_release(self) -> None:
        try:
            self._observed.reading.refuse_later_release()
        except Error as error:
            self._refusals.append(Finding(error.kind, str(error)))

    def _table(self) -> Table:
        """Return the inventory's table, corrected by what the cluster has."""
        draft = self._draft
        matcher = compile_patterns(self._patterns, "etchosts_follow_nodes")
        discovered = set(draft.discovered)
        followed_rows = [row for row in draft.hosts if row.owner in discovered and matcher.fullmatch(row.owner)]
        followed_hosts = {row.owner for row in followed_rows}
        rows = [row for row in (*draft.hosts, *draft.kept_bystanders) if row.owner not in followed_hosts]
        listed_names = {name for row in (*rows, *draft.services, *draft.load_balancer) for name in row.names}

        hosts = self._lines(rows, listed_names)
        table = Table(
            hosts,
            self._lines(draft.services, listed_names),
            text_of(entry for row in draft.load_balancer for entry in row.entries()),
            draft.common_extra if self._is_shared else "",
            patterns=self._patterns,
        )
        discovered_entries = [entry for row in followed_rows for entry in row.entries()]
        return self._with_unlisted_nodes(table, listed_names, discovered_entries)

    def _lines(self, rows: Sequence[Row], listed_names: set[str]) -> str:
        """Return the rows' lines. A row that is not known, or is refused, has those that it had."""
        judge = MoveJudge(self._observed, self._evidence, listed_names | self._excluded)
        open_rows = {index for index, row in enumerate(rows) if row.keep or self._is_refused(judge, row)}
        if not open_rows:
            return text_of(entry for row in rows for entry in row.entries())
        known = [entry for index, row in enumerate(rows) if index not in open_rows for entry in row.entries()]
        known_names = {name for entry in known for name in entry.names} | names_in(self._draft.extra)
        taken = {entry.address for entry in known}
        recalled = {index: self._earlier_entries(rows[index], known_names, taken) for index in sorted(open_rows)}
        taken.update(entry.address for entries in recalled.values() for entry in entries)

        lines: list[Entry] = []
        for index, row in enumerate(rows):
            if index not in open_rows:
                lines += row.entries()
            else:
                lines += recalled[index] or self._without_earlier_entries(row, listed_names | known_names, taken)
        return text_of(dict.fromkeys(lines))

    def _is_refused(self, judge: MoveJudge, row: Row) -> bool:
        """Note and return whether the row is refused. Hold its names if so, or if its Ready Node lacks its address."""
        if judge.unreported(row):
            # The records seen so far may all have the row's address, and another node the right one.
            self._held += row.names
        refusal = judge.refusal(row)
        if refusal:
            self._refusals.append(refusal)
            self._held += row.names
        return refusal is not None

    def _earlier_entries(self, row: Row, known_names: set[str], taken: set[str]) -> list[Entry]:
        words = (row.keep.names or row.keep.clues) if row.keep else row.names
        self._held += words
        guess = row.keep.fallback if row.keep else list(row.addresses)
        recalled = recall(self._observed, words, guess)
        entries = [entry for entry in without_names(recalled.entries, known_names) if self._may_stay(entry, taken)]
        self._note_dispute(words, recalled.is_disputed, row.owner)
        return entries

    def _without_earlier_entries(self, row: Row, listed_names: set[str], taken: set[str]) -> list[Entry]:
        """Return the lines of a row that is not known, and that no record has."""
        keep = row.keep
        if keep is None or keep.is_optional:
            return []
        if keep.names:
            entries = [Entry(address, tuple(keep.names)) for address in keep.fallback if address not in taken]
        else:
            # Any line that nobody claims may be that of a host whose name and address are both unknown.
            self._holds_everything = True
            earlier = (entry for source in self._observed.sources for entry in source.entries())
            unclaimed = (entry for entry in earlier if self._excluded.isdisjoint([entry.address, *entry.names]))
            entries = without_names([entry for entry in unclaimed if entry.address not in taken], listed_names)
        if not entries:
            detail = f"the address of {' '.join(keep.names) or row.owner} is not known, and no node has a line to keep."
            self._findings.append(Finding("entry_missing", detail))
        return entries

    def _may_stay(self, entry: Entry, taken: set[str]) -> bool:
        """Whether an earlier line stays. It goes once its address is another host's, unless its Node is Ready there."""
        nodes = self._observed.nodes
        if any(name in nodes and nodes[name].ready and entry.address in nodes[name].addresses for name in entry.names):
            return True
        is_another_nodes = any(node.ready and entry.address in node.internal_ips for node in nodes.values())
        return entry.address not in taken and not (is_another_nodes and not nodes.keys().isdisjoint(entry.names))

    def _note_dispute(self, words: Sequence[str], is_disputed: bool, owner: str) -> None:
        if is_disputed:
            self._disputed += words
            addresses = {entry.address for source in self._observed.sources for entry in source.lines_of(words)}
            detail = f"the nodes disagree about {owner}: {some(sorted(addresses))}. Each keeps the line that it has."
            fix = f"give {owner} its ip in the inventory, and run this again"
            self._findings.append(Finding("entry_missing", detail, fix))

    def _with_unlisted_nodes(self, table: Table, listed_names: set[str], discovered: Sequence[Entry]) -> Table:
        """Return the table with the Nodes that the inventory lacks. Each is followed, or keeps the line that it has.

        None gets a line that no pattern allows: whoever can join a node chooses its name.
        """
        table_words = set(table.block().split())
        named = listed_names | table_words | names_in(self._draft.extra)
        unlisted = [
            node
            for node in self._observed.nodes.values()
            if node.name not in named and self._excluded.isdisjoint([node.name, *node.addresses])
        ]
        earlier = {node.name: recall(self._observed, [node.name]) for node in unlisted}
        known_names = {name for entry in discovered for name in entry.names}
        candidates = [node for node in unlisted if earlier[node.name].entries or node.name in known_names]
        followed = self._followed(table, candidates)

        followed_names = names_in(followed)
        other_names = named | followed_names
        taken = table_words | set(followed.split())
        kept = [entry for entry in discovered if followed_names.isdisjoint(entry.names) and not self._observed.is_blind]
        for node in candidates:
            if node.name not in followed_names and node.name not in known_names:
                entries = without_names(earlier[node.name].entries, other_names)
                kept += [entry for entry in entries if self._may_stay(entry, taken)]
                self._note_dispute([node.name], earlier[node.name].is_disputed, node.name)
        # A line at a Node's own address is right. Of any other, some node may know better.
        lines = pairs([*kept, *entries_of(followed)])
        self._held += [node.name for node in unlisted if lines.isdisjoint((node.name, ip) for ip in node.addresses)]
        return table._replace(
            hosts=table.hosts + text_of(dict.fromkeys(kept)),
            followed=followed,
            discovered=text_of(entry for entry in discovered if entry not in kept),
        )

    def _followed(self, table: Table, nodes: Iterable[Node]) -> str:
        """Return the lines of the followed Nodes: those that guards have listed, and those that are theirs from now."""
        matcher = compile_patterns(self._patterns, "etchosts_follow_nodes")
        taken = set(table.block().split()) | self._excluded
        # The guards go by their watch, which may be ahead of this run, and doubt a list that lacks many Nodes.
        listed = [
            entry
            for entry in entries_of(self._current_table().followed)
            if matcher.fullmatch(entry.names[0]) and taken.isdisjoint([entry.address, *entry.names])
        ]
        claims = (Claim(node.name, tuple(node.internal_ips), node.ready, node.claimed.created) for node in nodes)
        excluded = self._draft.exempt_from_max_loss
        handed_over = lines_of_nodes(claims, self._patterns, table.block() + text_of(listed), excluded, "")[0]
        return text_of(sorted([*listed, *entries_of(handed_over)], key=lambda entry: entry.names))

    def _current_table(self) -> Table:
        """Return the stored table, or else what a control plane has, less its own extra entries."""
        observed = self._observed
        stored = observed.stored
        witness = max(observed.control_planes, key=lambda witness: witness.revision, default=None)
        if stored and not (witness and witness.revision > stored.revision.number):
            return stored.table
        if witness is None:
            return Table()
        own_names = names_in(self._draft.extra) - (names_in(self._draft.common_extra) if self._is_shared else set())
        entries = without_names(list(entries_of(witness.lines)), own_names)
        return Table(text_of(entries), followed=witness.followed, patterns=witness.patterns)

    def _released(self, table: Table) -> str:
        """Return the held lines that the decision has seen, and knows to be wrong or over."""
        seen = []
        for source in self._observed.sources:
            entries = list(source.entries()) if self._holds_everything else source.lines_of(self._held)
            disputed = source.lines_of(self._disputed)
            seen += [entry for entry in entries if entry not in disputed]
        if not seen:
            return ""
        staying = pairs(entries_of(table.block() + table.followed))
        return "".join(f"{address} {name}\n" for name, address in sorted(pairs(seen) - staying))

    def _refuse_large_loss(self, current: Table, table: Table) -> None:
        """Refuse before any write. Each node also holds its own block to its own limit."""
        if current == table:
            return
        place = "the cluster's table" if self._observed.stored else "the block of a control plane"
        staying = entries_of(table.block() + table.followed + table.discovered + self._draft.extra)
        percent = loss_limit(self._draft.max_loss, "etchosts_max_loss")
        try:
            if not self._observed.is_blind:
                refuse_loss(entries_of(current.block()), staying, place, percent, exempt=self._excluded)
        except Error as error:
            self._refusals.append(Finding(error.kind, str(error)))


def _is_shared(draft: Draft, observed: Observed) -> bool:
    """Whether guards follow the cluster's table. Where the inventory does not say, that stays as it is."""
    if draft.follow_cluster is False and not draft.is_limited:
        return False
    has_follower = any(witness.follows_cluster for witness in observed.witnesses)
    return bool(draft.follow_cluster or has_follower or observed.view.config_map)


def _patterns(draft: Draft, observed: Observed, is_shared: bool) -> list[str]:
    """Return the patterns that the control planes' guards follow after this run."""
    if is_shared and observed.stored:
        earlier = list(observed.stored.table.patterns)
    else:
        earlier = next((list(witness.patterns) for witness in observed.control_planes if witness.patterns), [])
    has_guard = bool(earlier) or any(witness.is_guarded for witness in observed.control_planes)
    if not (has_guard if draft.guard is None else draft.guard):
        wanted = []
    else:
        wanted = earlier if draft.follow_nodes is None else list(draft.follow_nodes)
    return list(dict.fromkeys([*earlier, *wanted])) if draft.is_limited and is_shared else wanted
