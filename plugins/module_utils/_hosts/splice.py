# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Work out a file's new bytes from its old ones. Nothing here touches the disk."""

from __future__ import annotations

import functools
from typing import Callable, Mapping, NamedTuple, Sequence

from .block import Block, Edit, Marker, blank_out, find_blocks, line_ending, line_numbers, says_the_same, split_at
from .conflicts import Conflict, removals, without_names
from .foreign import Foreign
from .syntax import (
    BOM,
    Entry,
    Line,
    addresses_by_name,
    entries,
    is_loopback,
    lines_naming,
    pairs,
    parse_line,
    same_family,
)

LOCALHOST = b"127.0.0.1 localhost"


class BlockSpec(NamedTuple):
    marker: Marker
    # Gives the block's lines from the blocks that it replaces. No lines, no block.
    lines: Callable[[Sequence[Block]], Sequence[bytes]]
    adopt: Sequence[Marker] = ()
    remove_conflicts: bool = False
    # Tells a loopback line that names this machine, which is normal, from a conflict.
    is_own: Callable[[str, Entry], bool] = lambda name, entry: False
    remove_own_loopback: bool = False
    restore_localhost: bool = False
    # Gives the offset for a block that the file does not have yet.
    place: Callable[[bytes], int] = len
    prepend_newline: bool = False
    append_newline: bool = False


class Splice:
    """The result of applying a spec to a file's bytes, with everything that is worth reporting."""

    def __init__(self, data: bytes, spec: BlockSpec) -> None:
        self.spec = spec
        self.conflicts: list[Conflict] = []
        self.own_loopback: list[str] = []
        self.own_loopback_removed = False
        # The node's own names that were to leave a loopback line, but stand in another tool's block.
        self.own_loopback_held: list[Conflict] = []

        ours, strays = find_blocks(data, spec.marker)
        self.duplicates = line_numbers(data, (block.start for block in ours[1:]))
        # The file with the blocks that are ours, or about to be, blanked out.
        self.outside = blank_out(data, [*ours, *strays])
        adopted = self._find_adopted(strays)
        self.strays = line_numbers(data, (stray.start for stray in strays))
        self.old_blocks = ours + adopted

        self.lines = spec.lines(self.old_blocks)
        # An adopted block's comments outlive it, and one of them may begin or end another tool's block.
        markers = [line for block in adopted for line in block.markers(data)]
        removed = self._find_conflicts(lambda: Foreign(blank_out(data, [*ours, *strays, *markers])))
        edits = strays + [Edit(block.start, block.end) for block in ours] + removed

        # No other line moves, since their order decides which of them wins.
        places = [block.start for block in self.old_blocks]
        position = min(places) if places else spec.place(data)
        newline = line_ending(data, position if places else 0)
        intact = bool(ours) and data[ours[0].end - 1] == ord("\n") and says_the_same(ours[0].body, self.lines)
        self.same_entries = intact and len(self.old_blocks) == 1
        block = b""
        if self.lines and intact:
            block = data[ours[0].start : ours[0].end]
        elif self.lines:
            block = newline.join([spec.marker.begin, *self.lines, spec.marker.end, b""])
        plain, self.kept, self.dropped = _what_stays_of_adopted(adopted, self.wanted if adopted else {}, newline)
        head, tail = split_at(data, edits + plain, position)
        self.data = self._join(head, block, tail, newline)
        self.localhost_missing = spec.restore_localhost and not _has_localhost(self.data)
        if self.localhost_missing:
            line = LOCALHOST + newline
            if self.data.startswith(BOM):
                # Resolvers lose the line that follows a BOM.
                ends_with_whole_line = tail.endswith(b"\n") or (block and not tail)
                if not ends_with_whole_line:
                    tail += newline
                tail += line
            else:
                head = line + head
            self.data = self._join(head, block, tail, newline)

    @functools.cached_property
    def entries(self) -> list[Entry]:
        """The block's entries. Parsed, a large table takes megabytes, and most splices can do without."""
        return list(entries(b"\n".join(self.lines)))

    @functools.cached_property
    def wanted(self) -> dict[str, frozenset[str]]:
        """The addresses of each name in the block."""
        return addresses_by_name(self.entries)

    def _wanted_for_other_lines(self) -> dict[str, frozenset[str]]:
        """Return as much of `wanted` as covers the names outside the block. Only the shorter part is parsed whole."""
        blanked_lines = sum(block.body.count(b"\n") for block in self.old_blocks)
        if self.outside.count(b"\n") - blanked_lines > len(self.lines):
            return self.wanted
        other_names = {name for entry in entries(self.outside) for name in entry.names}
        return addresses_by_name(line.entry for line in lines_naming(b"\n".join(self.lines), other_names))

    def _find_adopted(self, strays: list[Edit]) -> list[Block]:
        adopted = []
        for marker in self.spec.adopt:
            blocks, unpaired = find_blocks(self.outside, marker)
            if blocks:
                adopted += blocks
                # Left in place, two of these could pair up around our block.
                strays += unpaired
                self.outside = blank_out(self.outside, [*blocks, *unpaired])
        return adopted

    def _disagreements(self) -> tuple[list[tuple[Line, Conflict]], list[tuple[Line, Conflict]]]:
        """Return the names that other lines give another address, and apart from them the node's own on loopback."""
        conflicts = []
        own_loopback = []
        wanted = self._wanted_for_other_lines()
        for line in lines_naming(self.outside, wanted.keys()):
            address = line.entry.address
            for name in dict.fromkeys(line.entry.names):
                if name not in wanted or address in wanted[name]:
                    continue
                rivals = sorted(other for other in wanted[name] if same_family(address, other))
                if is_loopback(address) and self.spec.is_own(name, line.entry):
                    # A name on ::1 hides an IPv4 address too, from whoever prefers IPv6.
                    if rivals or self.spec.remove_own_loopback:
                        all_addresses = " or ".join(sorted(wanted[name]))
                        own_loopback.append((line, Conflict(name, address, line.number, all_addresses)))
                elif rivals:
                    conflicts.append((line, Conflict(name, address, line.number, " or ".join(rivals))))
        return conflicts, own_loopback

    def _find_conflicts(self, read_foreign: Callable[[], Foreign]) -> list[Edit]:
        """Note the lines that disagree with the block, and return the edits that take names off them."""
        conflicts, own_loopback = self._disagreements()
        self.own_loopback = [conflict.name for _line, conflict in own_loopback]
        if not self.spec.remove_own_loopback:
            own_loopback = []
        if not conflicts and not own_loopback:
            return []
        foreign = read_foreign()

        def with_owner(line: Line, conflict: Conflict) -> Conflict:
            owner = foreign.owner(line.start, line.end)
            return conflict._replace(owner=owner, adopt=foreign.marker_to_adopt(line.start))

        to_remove = []
        for line, conflict in own_loopback:
            if conflict.name == "localhost":
                continue
            owned = with_owner(line, conflict)
            if owned.owner:
                self.own_loopback_held.append(owned)
            else:
                to_remove.append((line, conflict.name))
        self.own_loopback_removed = bool(to_remove)
        for line, conflict in conflicts:
            owned = with_owner(line, conflict)
            is_vital = conflict.name == "localhost" and is_loopback(conflict.address)
            is_removed = self.spec.remove_conflicts and owned.owner is None and not is_vital
            self.conflicts.append(owned._replace(removed=is_removed))
            if is_removed:
                to_remove.append((line, conflict.name))
        return removals(self.outside, to_remove)

    def _join(self, head: bytes, block: bytes, tail: bytes, newline: bytes) -> bytes:
        if block and head not in (b"", BOM):
            if not head.endswith(b"\n"):
                head += newline
            if self.spec.prepend_newline and head[head.rfind(b"\n", 0, -1) + 1 :].strip():
                head += newline
        if block and self.spec.append_newline and tail.partition(b"\n")[0].strip():
            block += newline
        return b"".join([head, block, tail])

    @property
    def edits_others_lines(self) -> bool:
        """Whether a name goes from a line that somebody else wrote, which only a backup could bring back."""
        return self.own_loopback_removed or bool(self.dropped) or any(conflict.removed for conflict in self.conflicts)

    def old_entries(self) -> list[Entry]:
        return [entry for block in self.old_blocks for entry in entries(block.body)]

    def changes(self) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
        """Return the (name, address) pairs that the block gains and loses. Those kept as plain lines are not lost."""
        if self.same_entries:
            return [], []
        old = pairs(self.old_entries())
        new = pairs(self.entries)
        return sorted(new - old), sorted(old - new - pairs(self.kept))

    def renumber(self, afterwards: Splice) -> None:
        """Give the conflicts that remain their line numbers in the file as written."""
        self.conflicts = [conflict for conflict in self.conflicts if conflict.removed] + afterwards.conflicts
        self.own_loopback_held = afterwards.own_loopback_held

    def damage(self) -> list[str]:
        return [f"line {number} is a BEGIN or END marker without its partner" for number in self.strays] + [
            f"line {number} starts a second copy of the block" for number in self.duplicates
        ]


def _has_localhost(data: bytes) -> bool:
    return any(line.entry.address.startswith("127.") for line in lines_naming(data, {"localhost"}))


def _what_stays_of_adopted(
    blocks: Sequence[Block], wanted: Mapping[str, frozenset[str]], newline: bytes
) -> tuple[list[Edit], list[Entry], list[Entry]]:
    """Return the plain lines that take each block's place, their entries, and the entries that are provably stale."""
    lines = [(block, line.rstrip(b"\r")) for block in blocks for line in block.body.split(b"\n") if line.strip()]
    parsed = [(block, line, parse_line(line)) for block, line in lines]
    unchanged = {entry.address for _block, _line, entry in parsed if entry and _stays(entry, wanted)}
    reassigned = {address for addresses in wanted.values() for address in addresses} - unchanged

    plain: dict[Block, list[bytes]] = {block: [] for block in blocks}
    kept = []
    dropped = []
    for block, line, entry in parsed:
        if entry is None:
            plain[block].append(line + newline)
            continue
        published = {
            name for name in entry.names if any(same_family(entry.address, other) for other in wanted.get(name, ()))
        }
        rest = Entry(entry.address, tuple(name for name in entry.names if name not in published))
        if not rest.names:
            continue
        if entry.address in reassigned or (published and not _stays(entry, wanted)):
            dropped.append(rest)
        else:
            kept.append(rest)
            plain[block].append(without_names(line, published) + newline)
    return [Edit(block.start, block.end, b"".join(its_lines)) for block, its_lines in plain.items()], kept, dropped


def _stays(entry: Entry, wanted: Mapping[str, frozenset[str]]) -> bool:
    return any(entry.address in wanted.get(name, ()) for name in entry.names)
