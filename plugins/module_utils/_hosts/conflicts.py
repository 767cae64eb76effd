# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lines outside the block that disagree with it: who wrote them, and how to take a name out of one."""

from __future__ import annotations

import re
from typing import AbstractSet, NamedTuple, Sequence

from .._base.errors import Error, listing
from .block import Edit
from .foreign import Foreign
from .syntax import Line, is_loopback, parse_line


class Conflict(NamedTuple):
    name: str
    address: str
    line: int
    wanted: str
    owner: str | None = None
    removed: bool = False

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


def settle(data: bytes, found: Sequence[tuple[Line, Conflict]], remove: bool) -> tuple[list[Conflict], list[Edit]]:
    """Name each conflict's writer and, if asked, return the edits that remove those which no tool has marked."""
    foreign = Foreign(data)
    conflicts = []
    doomed: dict[tuple[int, int], set[str]] = {}
    for line, conflict in found:
        owner = foreign.owner(line.start, line.end)
        vital = conflict.name == "localhost" and is_loopback(conflict.address)
        removed = remove and owner is None and not vital
        conflicts.append(conflict._replace(owner=owner, removed=removed))
        if removed:
            doomed.setdefault((line.start, line.end), set()).add(conflict.name)
    return conflicts, [
        Edit(start, end, without_names(data[start:end], names)) for (start, end), names in doomed.items()
    ]


def refusal(path: str, conflicts: Sequence[Conflict], option: str) -> Error:
    found = listing([str(conflict) for conflict in conflicts], "; ")
    return Error(
        f"In {path}, {found}. Correct that, or set {option} to remove or warn. Nothing was written.",
        "conflict",
        conflicts=[conflict._asdict() for conflict in conflicts],
    )
