# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The entries that the Corefile should have, given those that it has."""

from __future__ import annotations

from typing import Iterable, Sequence

from .._hosts.block import Block, make_marker
from .._hosts.keep import fill
from .._hosts.loss import loss_limit, refuse_loss
from .._hosts.splice import BlockSpec, Splice
from .._hosts.syntax import Entry, entries
from .records import DnsRequest
from .stanza import entry_line


class Wanted:
    """The rules are those for a node's block, so the entries go through them as one."""

    def __init__(self, request: DnsRequest, old: Sequence[Entry]) -> None:
        self._request, self._old = request, b"\n".join(_lines(old))
        table = request.table.encode().splitlines()
        self._lines, self.missing = fill(
            table, request.keeps, [], [Block(0, 0, self._old)], set(request.exempt_from_max_loss)
        )
        self.entries = list(entries(b"\n".join(self._lines)))
        self.pairs = [(name, address) for address, names in self.entries for name in names]

    def refuse_loss(self) -> None:
        request, marker = self._request, make_marker("# {mark} entries")
        splice = Splice(b"\n".join([marker.begin, self._old, marker.end]), BlockSpec(marker, lambda _: self._lines))
        percent = loss_limit(request.max_loss, "etchosts_max_loss")
        refuse_loss(splice, "the Corefile", percent, "-e etchosts_max_loss=100%", set(request.exempt_from_max_loss))


def _lines(found: Iterable[Entry]) -> list[bytes]:
    return [entry_line(entry).encode() for entry in found]
