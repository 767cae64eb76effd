# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The parts of a host-network pod's hosts file: those that follow the node's file, and those that are the pod's."""

from __future__ import annotations

import re
from typing import AbstractSet, NamedTuple, Sequence

from .block import Edit, Marker, blank_out, find_blocks
from .foreign import Foreign

HEADER = b"# Kubernetes-managed hosts file (host network).\n"
ORDINARY_HEADER = b"# Kubernetes-managed hosts file.\n"
ALIASES = b"\n# Entries added by HostAliases.\n"
# kubelet separates an alias's fields with tabs. What follows these lines, the pod has appended.
_ALIAS_LINES = rb"(?:[^\s#]+(?:\t[^\s#]+)+\n)*"


class PodCopy(NamedTuple):
    # kubelet's first line. A mount of the node's file has none.
    header: bytes
    # The blocks that follow the node.
    shared: bytes
    # The lines in no block.
    unmarked: bytes
    # The pod's own blocks, above and below our last block. The first answer can win, so each stays on its side.
    above: bytes
    below: bytes
    aliases: bytes


def _foreign_blocks(data: bytes) -> list[Edit]:
    """Return each marked block's range, with its first line as the text."""
    return [
        Edit(start, min(end + 1, len(data)), data[start:end].partition(b"\n")[0].strip())
        for start, end in Foreign(data).blocks()
    ]


def block_names(data: bytes) -> set[bytes]:
    return {block.text for block in _foreign_blocks(data)}


def _take_aliases(body: bytes, node_file: bytes) -> tuple[bytes, bytes]:
    # A node that is itself a pod has such a section in its own file.
    if body.count(ALIASES) <= node_file.count(ALIASES):
        return body, b""
    start = body.rindex(ALIASES)
    lines = re.compile(_ALIAS_LINES).match(body, start + len(ALIASES))
    end = lines.end() if lines else len(body)
    return body[: start + 1] + body[end:], body[start:end]


def _lines(data: bytes, ranges: Sequence[Edit]) -> bytes:
    return b"".join(data[start:end].rstrip(b"\n") + b"\n" for start, end, _text in ranges)


def split(content: bytes, node_file: bytes, node_blocks: AbstractSet[bytes], ours: Sequence[Marker]) -> PodCopy:
    """Take a pod's file apart. `node_blocks` are the `block_names` of the node's file."""
    header = HEADER if content.startswith(HEADER) else b""
    body, aliases = _take_aliases(content[len(header) :], node_file)
    rest = body
    shared: list[Edit] = []
    for marker in ours:
        blocks, strays = find_blocks(rest, marker)
        if blocks or strays:
            shared += [Edit(block.start, block.end) for block in blocks]
            rest = blank_out(rest, [*blocks, *strays])
    foreign = _foreign_blocks(rest)
    last_of_ours = max((block.start for block in shared), default=0)
    pod_blocks = [block for block in foreign if block.text not in node_blocks]
    return PodCopy(
        header,
        shared=_lines(body, shared) + _lines(rest, [block for block in foreign if block.text in node_blocks]),
        unmarked=blank_out(rest, foreign),
        above=_lines(rest, [block for block in pod_blocks if block.start < last_of_ours]),
        below=_lines(rest, [block for block in pod_blocks if block.start >= last_of_ours]),
        aliases=aliases,
    )
