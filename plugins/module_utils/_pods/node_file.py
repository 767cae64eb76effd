# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's own hosts file, as the yardstick for what pods and processes see."""

from __future__ import annotations

import functools
import os
from typing import Any, Mapping, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.records import unpack
from .._hosts import pod_copy
from .._hosts.block import Edit, Marker, find_blocks, make_marker, split_at
from .._hosts.defaults import HOSTS_BLOCK_MARKER, KUBESPRAY_MARKER, ROLE_MARKER, SYSTEM_PATH
from .._hosts.followed import FOLLOWED
from .._hosts.pod_copy_merge import Merged, Merger, is_plain_copy
from .._hosts.syntax import mapping_digest, mappings
from .._safefile.lease import read_finished
from .._system.identity import has_address, host_name

_ROLE = make_marker(ROLE_MARKER)
_KUBESPRAY = make_marker(KUBESPRAY_MARKER)
_HOSTS_BLOCK = make_marker(HOSTS_BLOCK_MARKER)


class NodeFile:
    """The file as it is, or as a dry run would have left it.

    `content` stands for the file. `table` is the text that its block should have, which shows when the file is what
    is wrong. `markers` are further blocks of ours, the role's first. `expect` is the digest of what the file would
    map, for a dry run that lacks the content.
    """

    def __init__(
        self,
        content: bytes | None = None,
        table: bytes | None = None,
        markers: Sequence[Marker] = (),
        expect: str | None = None,
    ) -> None:
        self.table = table
        self._markers = markers
        try:
            # Half of someone else's write must never be handed on to pods.
            self.content = read_finished(SYSTEM_PATH, timeout=10) if content is None else content
        except (OSError, Error) as error:
            raise Error(f"Could not read {SYSTEM_PATH}: {error}.") from None
        self.would_change = bool(expect) and mapping_digest(self.content) != expect
        if self.would_change and table is not None:
            self.content = _with_table(self.content, table, [*markers[:1], _ROLE, _KUBESPRAY])
        self._unmet_digest = expect if self.would_change and mapping_digest(self.content) != expect else None
        self._merged: dict[bytes, Merged] = {}

    def changed_at(self) -> float:
        return os.stat(SYSTEM_PATH).st_ctime

    def merge(self, copy: bytes) -> Merged:
        """Return what a pod's file should hold in place of `copy`."""
        if copy not in self._merged:
            merged = Merged(copy, stale=False) if is_plain_copy(copy, self.content) else self._merger.merge(copy)
            if self._unmet_digest:
                merged = merged._replace(stale=mapping_digest(copy.split(pod_copy.ALIASES)[0]) != self._unmet_digest)
            self._merged[copy] = merged
        return self._merged[copy]

    @functools.cached_property
    def _merger(self) -> Merger:
        ours = list(dict.fromkeys([*self._markers, _ROLE, _KUBESPRAY, _HOSTS_BLOCK, FOLLOWED]))
        return Merger(self.content, self.table, ours, self._is_local)

    def _is_local(self, address: str) -> bool:
        return has_address("/", address) or address in mappings(self.table or b"").get(host_name(), ())


class FileOptions(NamedTuple):
    """The options by which a module knows what the node's file should say."""

    table: bytes | None = None
    markers: Sequence[Marker] = ()
    expect: str | None = None

    @classmethod
    def of(cls, params: Mapping[str, Any], check_mode: bool) -> FileOptions:
        if params.get("expect") and not check_mode:
            raise Error("expect describes a file that was not written. Drop it, or use check mode.")
        try:
            table = unpack(params["table"]).encode() if params.get("table") else None
        except ValueError:
            raise Error("table is not text that was compressed with zlib and encoded in Base64. Drop it.") from None
        return cls(table, [make_marker(marker) for marker in params.get("markers") or ()], params.get("expect"))

    def read(self) -> NodeFile:
        return NodeFile(None, self.table, self.markers, self.expect)


def _with_table(content: bytes, table: bytes, markers: Sequence[Marker]) -> bytes:
    """Return the file with one block that holds the table, in place of all that have these markers."""
    old = [Edit(block.start, block.end) for marker in markers for block in find_blocks(content, marker)[0]]
    return b"\n".join([b"".join(split_at(content, old, 0)), markers[0].begin, table, markers[0].end, b""])


def faults(merged: Sequence[Merged]) -> str:
    """Say what is wrong with the node's file, going by what these pods were spared. Empty if nothing is."""
    withheld = {conflict for copy in merged for conflict in copy.withheld}
    wrong_lines = sorted(withheld, key=lambda conflict: (conflict.line, conflict.name))
    lacking = {name for copy in merged for name in copy.kept} - {conflict.name for conflict in withheld}
    described = []
    if wrong_lines:
        described.append(f"in {SYSTEM_PATH}, {listing([str(conflict) for conflict in wrong_lines], '; ')}")
    if lacking:
        described.append(f"{SYSTEM_PATH} lacks {listing(sorted(lacking))}")
    return ", and ".join(described)
