# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Recognise the lines that other tools have marked as theirs."""

from __future__ import annotations

import bisect
import re
from typing import Iterator, NamedTuple

# Part of a block's first line, in lower case, and the tool. Other blocks go by that line's text.
BLOCKS = (
    (b"managed by kops", "kops"),
    (b"managed by etcd-manager", "etcd-manager"),
    (b"ansible inventory hosts", "Kubespray"),
    (b"ansible generated hosts", "kolla-ansible"),
    (b"openstack-ansible managed block", "openstack-ansible"),
    (b"host_entries_for_stack", "TripleO"),
    (b"vagrant-hostmanager", "vagrant-hostmanager"),
    (b"salt-caasp", "SUSE CaaS Platform"),
)
# A comment that ends each of a tool's lines, and the tool.
SUFFIXES = (
    (b"# openshift-generated-node-resolver", "OpenShift node-resolver"),
    (b"# Added by Google", "the Google guest agent"),
)

_MARKER_LINE = rb"(?im)^(?:\xef\xbb\xbf)?[ \t]*(#.{0,200}?(?:begin|start|end).{0,200})"
# What a marker may hold if we are to print it as a setting, between quotes.
_PRINTABLE_MARKER = rb"[\w #=*.:/@()\[\]-]+"


class _Block(NamedTuple):
    start: int
    end: int
    # Its first line.
    marker: bytes


class _Boundary(NamedTuple):
    """One reading of a comment as the first or last line of a block."""

    opens: bool
    # The comment's other words, which both ends of a block share.
    block_name: tuple[bytes, ...]


class Foreign:
    """The marked blocks and lines of a file, from which ours have been blanked out."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        # In order, with a nested block folded into the one around it.
        self._blocks: list[_Block] = []
        opened: dict[tuple[bytes, ...], re.Match[bytes]] = {}
        for line in re.finditer(_MARKER_LINE, data):
            for boundary in _boundaries(line[1]):
                if boundary.opens:
                    opened.setdefault(boundary.block_name, line)
                elif boundary.block_name in opened:
                    first_line = opened.pop(boundary.block_name)
                    self._add(_Block(first_line.start(), line.end(), first_line[1].strip()))

    def blocks(self) -> list[tuple[int, int]]:
        """Return where each marked block starts, and where its last line ends, short of the newline."""
        return [(block.start, block.end) for block in self._blocks]

    def tools(self) -> list[str]:
        """Return the tools that have a block or a line in the file."""
        with_block = {_tool(block.marker) for block in self._blocks}
        with_line = {tool for sign, tool in SUFFIXES if sign in self._data}
        return sorted(with_block | with_line)

    def owner(self, start: int, end: int) -> str | None:
        """Return the tool that wrote the line at those offsets."""
        block = self._block_at(start)
        if block:
            return _tool(block.marker)
        return next((tool for sign, tool in SUFFIXES if sign in self._data[start:end]), None)

    def marker_to_adopt(self, start: int) -> str | None:
        """Return the value of `adopt` that takes over the block around this offset, if one does and is harmless."""
        block = self._block_at(start)
        if not block or not re.fullmatch(_PRINTABLE_MARKER, block.marker) or block.marker.count(b"BEGIN") != 1:
            return None
        if b"kubehosts" in block.marker:
            return None  # It is another cluster's.
        text = self._data[block.start : block.end].strip()
        if not text.endswith(block.marker.replace(b"BEGIN", b"END")):
            return None
        return block.marker.decode().replace("BEGIN", "{mark}")

    def _add(self, block: _Block) -> None:
        """Append a block, in place of the earlier ones that it overlaps."""
        start = block.start
        while self._blocks and self._blocks[-1].end > start:
            start = min(start, self._blocks.pop().start)
        self._blocks.append(block._replace(start=start))

    def _block_at(self, offset: int) -> _Block | None:
        index = bisect.bisect(self._blocks, (offset,)) - 1
        if index >= 0 and offset < self._blocks[index].end:
            return self._blocks[index]
        return None


def _boundaries(comment: bytes) -> Iterator[_Boundary]:
    """Yield a reading of the comment for each begin, start or end among its words."""
    # kops adds " - do not edit" to the first marker only.
    words = re.findall(rb"[a-z0-9]+", re.sub(rb"do not \w+", b"", comment.lower()))
    for index, word in enumerate(words):
        if word in (b"begin", b"start", b"end"):
            yield _Boundary(opens=word != b"end", block_name=(*words[:index], *words[index + 1 :]))


def _tool(marker: bytes) -> str:
    """Name the tool that writes a block with this first line."""
    for sign, tool in BLOCKS:
        if sign in marker.lower():
            return tool
    printable = re.sub(rb"[^ -~]", b"?", marker.strip()[:80]).decode()
    return f'the owner of "{printable}"'
