# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Recognise the lines that other tools have marked as theirs."""

from __future__ import annotations

import bisect
import re
from typing import NamedTuple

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

_MARKER = rb"(?im)^(?:\xef\xbb\xbf)?[ \t]*(#.{0,200}?(?:begin|start|end).{0,200})"


def _tool(marker: bytes) -> str:
    known = next((tool for sign, tool in BLOCKS if sign in marker.lower()), None)
    return known or 'the owner of "{}"'.format(re.sub(rb"[^ -~]", b"?", marker.strip()[:80]).decode())


class _Block(NamedTuple):
    start: int
    end: int
    marker: bytes


class Foreign:
    def __init__(self, data: bytes) -> None:
        self._data = data
        # In order, with a nested block folded into the one around it.
        self._blocks: list[_Block] = []
        opened: dict[tuple[bytes, ...], tuple[int, bytes]] = {}
        for match in re.finditer(_MARKER, data):
            # kops adds " - do not edit" to the first marker only.
            words = re.findall(rb"[a-z0-9]+", re.sub(rb"do not \w+", b"", match[1].lower()))
            for index, word in enumerate(words):
                if word not in (b"begin", b"start", b"end"):
                    continue
                key = (*words[:index], *words[index + 1 :])
                if word != b"end":
                    opened.setdefault(key, (match.start(), match[1]))
                elif key in opened:
                    self._close(*opened.pop(key), match.end())

    def _close(self, start: int, marker: bytes, end: int) -> None:
        while self._blocks and self._blocks[-1].end > start:
            start = min(start, self._blocks.pop().start)
        self._blocks.append(_Block(start, end, marker.strip()))

    def blocks(self) -> list[tuple[int, int]]:
        """Return where each marked block starts, and where its last line ends, short of the newline."""
        return [(block.start, block.end) for block in self._blocks]

    def owner(self, start: int, end: int) -> str | None:
        """Return the tool that wrote the line at those offsets."""
        block = self._block_at(start)
        if block:
            return _tool(block.marker)
        return next((tool for sign, tool in SUFFIXES if sign in self._data[start:end]), None)

    def marker_to_adopt(self, start: int) -> str | None:
        """Return the value of `adopt` that takes over the block around this offset, if one does and is harmless."""
        block = self._block_at(start)
        if not block or not re.fullmatch(rb"[\w #=*.:/@()\[\]-]+", block.marker) or block.marker.count(b"BEGIN") != 1:
            return None
        if b"kubehosts" in block.marker:
            return None  # It is another cluster's.
        closed = self._data[block.start : block.end].strip().endswith(block.marker.replace(b"BEGIN", b"END"))
        return block.marker.decode().replace("BEGIN", "{mark}") if closed else None

    def _block_at(self, start: int) -> _Block | None:
        index = bisect.bisect(self._blocks, (start,)) - 1
        return self._blocks[index] if index >= 0 and start < self._blocks[index].end else None

    def tools(self) -> list[str]:
        return sorted(
            {_tool(block.marker) for block in self._blocks} | {tool for sign, tool in SUFFIXES if sign in self._data}
        )
