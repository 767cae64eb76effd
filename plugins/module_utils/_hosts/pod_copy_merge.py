# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Work out what a pod's hosts file should hold: the node's names and its own, and none of the node's faults."""

from __future__ import annotations

from typing import AbstractSet, Callable, Iterable, NamedTuple, Sequence

from . import pod_copy
from .block import Edit, Marker, find_blocks, make_marker, split_at
from .conflicts import Conflict, without_names
from .syntax import entries, is_loopback, lines_naming, mappings, pairs, parse_line, same_family

# Right answers that the node's file has lost. In a block of ours, they follow the node again once it is mended.
KEPT = make_marker("# {mark} kubehosts names that the node's file lacks")


class Merged(NamedTuple):
    content: bytes
    # Whether the old content answered differently, leaving aside the pod's own blocks and HostAliases.
    stale: bool
    # The node's lines that the pod is spared, and the names that it keeps although the node's file lacks them.
    withheld: Sequence[Conflict] = ()
    kept: Sequence[str] = ()
    # The names that only the pod's own lines and blocks have, which a restart of its container would drop.
    own_names: Sequence[str] = ()
    # (name, the pod's address, the node's) where a block of the pod's or its HostAliases disagree with the node.
    disagreements: Sequence[tuple[str, str, str]] = ()
    # Whether the old content lacked a name, or an address of one. If it is stale without this, names only go.
    lacked_names: bool = False


def is_plain_copy(content: bytes, node_file: bytes) -> bool:
    """Whether a pod's file is the node's as kubelet copies it. Telling that takes no parsing."""
    return content in (node_file, pod_copy.HEADER + node_file)


class Merger:
    """`table` is what the node's block should hold, if that is known. `is_local` tells the node's own addresses."""

    def __init__(
        self, node_file: bytes, table: bytes | None, ours: Sequence[Marker], is_local: Callable[[str], bool]
    ) -> None:
        self._node_file = node_file
        self._ours = [*ours, KEPT]
        self._blocks = pod_copy.block_names(node_file)
        self._node = mappings(node_file)
        self._pairs = {(name, address) for name, addresses in self._node.items() for address in addresses}
        self._wanted = mappings(table or b"")
        self._wrong = {pair for pair in self._pairs if self._contradicts_table(*pair, is_local)}
        blocks = (block for marker in ours for block in find_blocks(node_file, marker)[0])
        has_block = any(
            name in self._wanted for block in blocks for entry in entries(block.body) for name in entry.names
        )
        # A file that has lost the whole block was reset, and what else it lacks was not removed on purpose either.
        self._was_reset = bool(self._wanted) and not has_block

    def _contradicts_table(self, name: str, address: str, is_local: Callable[[str], bool]) -> bool:
        wanted = self._wanted.get(name, ())
        if address in wanted or not any(same_family(address, other) for other in wanted):
            return False
        # Distributions put the node's own name on a loopback address.
        return not (is_loopback(address) and any(map(is_local, wanted)))

    def merge(self, content: bytes) -> Merged:
        if is_plain_copy(content, self._node_file):
            return Merged(content, stale=False)
        copy = pod_copy.split(content, self._node_file, self._blocks, self._ours)
        had = pairs(entries(copy.shared + copy.unmarked))
        own_lines = self._own_lines(copy.unmarked)
        own_pairs = pairs(entries(own_lines))
        withheld = self._wrong - had
        given = (self._pairs - withheld) | own_pairs
        kept = self._to_keep(had - given, {name for name, _address in given})
        body, conflicts = self._node_file_without(withheld)
        tail = _kept_block(kept) + own_lines + copy.below
        if tail and body and not body.endswith(b"\n"):
            body += b"\n"
        return Merged(
            copy.header + copy.above + body + tail + copy.aliases,
            stale=had != given | kept,
            withheld=conflicts,
            kept=sorted({name for name, _address in kept}),
            own_names=sorted(mappings(copy.above + own_lines + copy.below).keys() - self._node.keys()),
            disagreements=self._disagreements(copy.above + copy.below + copy.aliases),
            lacked_names=not given <= had,
        )

    def _own_lines(self, unmarked: bytes) -> bytes:
        """Return the lines, less the names and the comments that the node's file has."""
        known = {line.strip() for line in self._node_file.split(b"\n")} | {b""}
        lines = []
        for line in unmarked.split(b"\n"):
            entry = parse_line(line)
            if line.strip() in known:
                continue
            if entry is None or self._node.keys().isdisjoint(entry.names):
                lines.append(line + b"\n")
            elif any(name not in self._node for name in entry.names):
                lines.append(without_names(line + b"\n", self._node.keys()))
        return b"".join(lines)

    def _to_keep(self, leaving: AbstractSet[tuple[str, str]], names: AbstractSet[str]) -> set[tuple[str, str]]:
        """Return those of the pairs that only a fault of the node's file would take from the pod."""
        return {
            (name, address)
            for name, address in leaving
            if address in self._wanted.get(name, ())
            or (name not in names and (self._was_reset or name in self._wanted))
        }

    def _node_file_without(self, unwanted: AbstractSet[tuple[str, str]]) -> tuple[bytes, list[Conflict]]:
        data = self._node_file
        edits = []
        conflicts = []
        for number, start, end, (address, names) in lines_naming(data, {name for name, _address in unwanted}):
            wrong = sorted({name for name in names if (name, address) in unwanted})
            if wrong:
                edits.append(Edit(start, end, without_names(data[start:end], set(wrong))))
                conflicts += [
                    Conflict(wrong_name, address, number, " or ".join(sorted(self._wanted[wrong_name])))
                    for wrong_name in wrong
                ]
        return b"".join(split_at(data, edits, 0)), conflicts

    def _disagreements(self, pod_lines: bytes) -> list[tuple[str, str, str]]:
        disagreements = []
        for name, address in sorted(pairs(entries(pod_lines)) - self._pairs):
            others = sorted(other for other in self._node.get(name, ()) if same_family(address, other))
            if others:
                disagreements.append((name, address, " or ".join(others)))
        return disagreements


def _kept_block(kept: Iterable[tuple[str, str]]) -> bytes:
    lines = [f"{address} {name}".encode("latin-1") for name, address in sorted(kept)]
    return b"\n".join([KEPT.begin, *lines, KEPT.end, b""]) if lines else b""
