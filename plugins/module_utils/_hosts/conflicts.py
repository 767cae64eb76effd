# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lines outside the block that disagree with it, and how to take a name out of one."""

from __future__ import annotations

import re
from typing import AbstractSet, Iterable, Iterator, NamedTuple, Sequence

from .._base.errors import Error, listing
from .block import Edit, Marker
from .syntax import Line, entries, is_loopback, lines_at, parse_line


class Conflict(NamedTuple):
    name: str
    address: str
    line: int
    wanted: str
    owner: str | None = None
    removed: bool = False
    # The marker by which the owner's block can be taken over.
    adopt: str | None = None

    def as_result(self) -> dict[str, object]:
        """Return it as hosts_block documents it."""
        return {key: value for key, value in self._asdict().items() if key != "adopt"}

    def __str__(self) -> str:
        writer = f" (written by {self.owner})" if self.owner else ""
        return f"line {self.line}{writer} maps {self.name} to {self.address}, not {self.wanted}"


def without_names(line: bytes, names: AbstractSet[str]) -> bytes:
    """Return the line less those names. With no name left it goes, or is commented out if it has a comment."""
    fields, sign, comment = line.partition(b"#")
    address, *rest = re.findall(rb"\s*\S+|\s+", fields)
    kept = [field for field in rest if field.strip().lower().decode("latin-1") not in names]
    shorter = b"".join([address, *kept])
    if parse_line(shorter):
        return shorter + sign + comment
    # On a line of its own, the comment might read as somebody's marker.
    return b"# " + shorter + sign + comment if sign else b""


def removals(data: bytes, doomed: Iterable[tuple[Line, str]]) -> list[Edit]:
    """Return the edits that take each name off its line."""
    names: dict[Line, set[str]] = {}
    for line, name in doomed:
        names.setdefault(line, set()).add(name)
    return [
        Edit(line.start, line.end, without_names(data[line.start : line.end], its_names))
        for line, its_names in names.items()
    ]


def shadowing(data: bytes, marker: Marker, table: bytes) -> Iterator[tuple[Line, str]]:
    """Yield each line above the block that gives an address of the table to a stranger, and the table's name for it.

    A reverse lookup, which etcd makes of its peers, takes the first line with the address.
    """
    head = data[: max(data.find(marker.begin), 0)]
    lines_above = [line for line in lines_at(head, table) if not is_loopback(line.entry.address)]
    ours: dict[str, list[str]] = {}
    for address, names in entries(table if lines_above else b""):
        ours.setdefault(address, []).extend(names)
    for line in lines_above:
        table_names = ours.pop(line.entry.address, None)
        if table_names and set(table_names).isdisjoint(line.entry.names):
            yield line, table_names[0]


def refusal(path: str, conflicts: Sequence[Conflict], option: str) -> Error:
    described = listing([str(conflict) for conflict in conflicts], "; ")
    return Error(
        f"In {path}, {described}. Correct that, or set {option} to remove or warn. Nothing was written.",
        "conflict",
        conflicts=[conflict.as_result() for conflict in conflicts],
    )
