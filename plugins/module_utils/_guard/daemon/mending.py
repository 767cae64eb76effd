# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What is wrong with the file's bytes, and what they should be. The edit and its refusals are a run's own."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple, Sequence

from ..._base.errors import Error, listing
from ..._hosts.block import Edit, Marker, find_blocks, make_marker, says_the_same, split_at
from ..._hosts.claims import Refusal
from ..._hosts.followed import FOLLOWED, followed_entries, followed_text, with_followed
from ..._hosts.syntax import entries, pairs_lacking, parse_line
from ..._nodefile.hosts_file import HostsFile
from ..state import States

_COMMENT = re.compile(rb"#[^\n]*")
_BEGIN = re.compile(rb"(?<![A-Z])BEGIN(?![A-Z])|\b[Bb]egin\b")
_END = re.compile(rb"(?<![A-Z])END(?![A-Z])|\b[Ee]nd\b")


class Mended(NamedTuple):
    content: bytes | None
    # What another writer did to our lines. A change among the Nodes is no damage.
    damage: Sequence[str]
    refusals: Sequence[Refusal] = ()
    # Why a block is left as it is.
    problem: str = ""


def markers_of(states: States) -> list[Marker]:
    return [*(make_marker(block.settings.marker) for block in states.blocks.values()), FOLLOWED]


def mend(data: bytes | None, states: States, last_good: bytes, root: str) -> Mended:
    """Return the file with every guarded block as its state has it, and what was wrong.

    While our own lines are whole, nobody else's are touched. A block that a run would refuse holds up no other.
    """
    blocks = list(states.blocks.values())
    content = data
    damage = []
    problems = [f"{cause}. Run the playbook scale with etchosts_guard: true." for cause in states.unusable.values()]
    for block in blocks:
        hosts = HostsFile(block.desired(), root=root)
        try:
            if not _is_right(content, hosts):
                which = f" {block.settings.marker!a}" if len(blocks) > 1 else ""
                # To describe a large change takes megabytes, and a new table is no damage.
                faults = [] if _is_only_behind(content, last_good, hosts) else list(_damage(content, hosts, which))
                content = hosts.edit(content and _without_remains(content, hosts.markers[0], block.lines, last_good))
                damage += faults
        except Error as error:
            problems.append(str(error))
        hosts.forget()
    if problems:
        return Mended(content, damage, problem=" ".join(problems))
    mended = _with_followed(content or b"", states, last_good)
    if mended.content != content and content == data:
        for block in blocks:
            HostsFile(block.desired(), root=root).refuse_if_owned()
    return mended._replace(damage=[*damage, *mended.damage])


def _is_right(data: bytes | None, hosts: HostsFile) -> bool:
    splice = hosts.splice_of(data)
    if not data or splice.localhost_missing:
        return False
    return _has_lines(_bodies(data, hosts.markers[0]), splice.lines)


def _has_lines(bodies: Sequence[bytes], lines: Sequence[bytes]) -> bool:
    """Whether the file has the block once and as it should be, or rightly has none."""
    if not bodies:
        return not lines
    return len(bodies) == 1 and says_the_same(bodies[0], lines)


def _is_only_behind(data: bytes | None, last_good: bytes, hosts: HostsFile) -> bool:
    """Whether the block is as it was last seen, and only its state has changed, as with the cluster's table."""
    if not data or hosts.splice_of(data).localhost_missing:
        return False
    bodies = _bodies(data, hosts.markers[0])
    # A node from a prepared image has no block until it gets its first table.
    if not bodies:
        return data == last_good
    return bodies == _bodies(last_good, hosts.markers[0])


def _damage(data: bytes | None, hosts: HostsFile, which: str) -> Iterator[str]:
    """Yield a clause for each fault of one block. `which` tells that block from the node's others."""
    if not data:
        yield "the file was " + ("missing" if data is None else "empty")
    splice = hosts.splice_of(data)
    bodies = _bodies(data or b"", hosts.markers[0])
    if not _has_lines(bodies, splice.lines):
        fault = _difference(b"".join(bodies), b"\n".join(splice.lines)) if bodies else "was missing"
        yield f"the block{which} {fault}"
    if splice.localhost_missing:
        yield "localhost was missing"


def _difference(had: bytes, wanted: bytes) -> str:
    """Say how a block's lines differed from the wanted ones."""
    lacked = {name for name, _address in pairs_lacking(wanted, had)}
    strange = {name for name, _address in pairs_lacking(had, wanted)}
    faults = {"lacked": lacked - strange, "had a wrong address for": lacked & strange, "also had": strange - lacked}
    clauses = [f"{verb} {listing(sorted(names), limit=8)}" for verb, names in faults.items() if names]
    return ", and ".join(clauses) or "was doubled or out of order"


def _bodies(data: bytes, marker: Marker) -> list[bytes]:
    return [block.body for block in find_blocks(data, marker)[0]]


def _with_followed(data: bytes, states: States, last_good: bytes) -> Mended:
    """Return the file with the block of followed Nodes as the states have it, and any damage to that block."""
    owner = states.owner_of_followed()
    followed = states.blocks[owner].followed if owner else ""
    if followed is None:
        followed = followed_text(last_good)
    before = followed_entries(data)
    content, refusals = with_followed(_without_remains(data, FOLLOWED, followed, last_good), followed)
    if before in (followed_entries(content), followed_entries(last_good)):
        return Mended(content, [], refusals)
    return Mended(content, ["the block of followed Nodes was " + ("changed" if before else "missing")], refusals)


def _without_remains(data: bytes, marker: Marker, lines: str, last_good: bytes) -> bytes:
    """Take out our entries beside a marker that has lost its partner. As plain lines they would outrank the block."""
    _blocks, strays = find_blocks(data, marker)
    if not strays:
        return data
    known = b"".join([lines.encode(), *(block.body for block in find_blocks(last_good, marker)[0])])
    our_lines = {*known.splitlines(), marker.end}
    edits = []
    our_names = {name for entry in entries(known) for name in entry.names}
    for stray in strays:
        if marker.begin in data[stray.start : stray.end]:
            for match in re.compile(rb"[^\n]*\n|[^\n]+").finditer(data, stray.end):
                line = match[0]
                entry = parse_line(match[0])
                is_cut = not line.endswith(b"\n") and any(our_line.startswith(line) for our_line in our_lines)
                if is_cut or (entry and our_names.issuperset(entry.names)):
                    edits.append(Edit(*match.span()))
                elif not entry:
                    break
        else:
            start = stray.start
            while start and data[data.rfind(b"\n", 0, start - 1) + 1 : start].strip() in our_lines - {marker.end}:
                start = data.rfind(b"\n", 0, start - 1) + 1
            edits.append(Edit(start, stray.start))
    return b"".join(split_at(data, edits, 0))


def is_unfinished(data: bytes, last_good: bytes) -> bool:
    """Whether this looks like the first part of a file, from a writer that closed it and will append the rest."""
    if not data or data == last_good:
        return False
    return (
        last_good.startswith(data) or not data.endswith(b"\n") or _open_blocks(data) > max(_open_blocks(last_good), 0)
    )


def _open_blocks(data: bytes) -> int:
    """Return how many more comments begin a block than end one."""
    balance = 0
    for comment in _COMMENT.finditer(data):
        if _BEGIN.search(comment[0]):
            balance += 1
        if _END.search(comment[0]):
            balance -= 1
    return balance


class FirstPart(NamedTuple):
    """An unfinished file that was written all the same, in case its rest still comes."""

    # The part is the first `size` bytes of `source`, which is the last good file if that begins with it.
    source: bytes
    size: int
    # What the guard made of it.
    written: bytes

    @classmethod
    def of(cls, part: bytes, last_good: bytes, written: bytes) -> FirstPart:
        source = last_good if last_good.startswith(part) else part
        return cls(written if source == written else source, len(part), written)

    def joined(self, data: bytes) -> bytes:
        """Return what the file would hold by now without the guard's write, or else `data`."""
        if data == self.written:
            return data
        part = self.source[: self.size]
        if data.startswith(self.written):
            rest = data[len(self.written) :]
            return self._with_rest(part, rest) or data
        # A writer that kept the file open goes on at its old offset, over what the guard wrote.
        overwritten = self.written[: self.size] + self.source[self.size :] + self.written[len(self.source) :]
        return self.source if len(self.source) > self.size and data == overwritten else data

    def _with_rest(self, part: bytes, rest: bytes) -> bytes | None:
        """Return the whole file if `rest` is the rest of it, or None if it is what someone else has appended."""
        expected = self.source[self.size :]
        if expected and (expected.startswith(rest) or rest.startswith(expected)):
            return part + rest
        cut_line = part.rpartition(b"\n")[2]
        if cut_line and _completes(cut_line, rest.partition(b"\n")[0]):
            return part + rest
        if _open_blocks(part) > 0 and _open_blocks(rest) < 0:
            return part + b"\n" + rest if cut_line else part + rest
        return None


def _completes(cut_line: bytes, appended: bytes) -> bool:
    """Whether the appended text is the end of the cut line. An entry or a comment would be lost by a wrong join."""
    if appended.lstrip().startswith(b"#"):
        return False
    if parse_line(appended) is None:
        return True
    # The end of an address can look like a whole one, as in 19|2.0.2.9.
    is_cut_in_first_word = not re.search(rb"[\s#]", cut_line.lstrip() + appended[:1])
    return is_cut_in_first_word and parse_line(cut_line + appended) is not None
