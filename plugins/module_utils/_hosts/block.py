# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find a marked block in a file's bytes, and cut or replace ranges of them."""

from __future__ import annotations

import itertools
import re
import zlib
from typing import Iterable, Iterator, NamedTuple, Sequence

from .._base.errors import Error
from .syntax import BOM, MAX_LINE

_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
# A row of stars is an ornament.
_WILDCARD = rb"(?<!\*)\*(?!\*)"


class Marker(NamedTuple):
    begin: bytes
    end: bytes


class MarkerPattern(Marker):
    """The marker of many blocks. A `*` that stands alone matches any text, which is the same at both ends."""


class Edit(NamedTuple):
    """A range of whole lines, and what takes its place."""

    start: int
    end: int
    text: bytes = b""


class Block(NamedTuple):
    start: int
    end: int
    body: bytes

    def markers(self, data: bytes) -> tuple[Edit, Edit]:
        """Return its first line and its last."""
        inside = data.index(b"\n", self.start) + 1
        return Edit(self.start, inside), Edit(inside + len(self.body), self.end)


def unsafe_comment(text: str) -> str | None:
    """Say why the text can't go into a comment, if it can't."""
    match = re.search(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]|\{[{%#]", text)
    odd = match.group() if match else next((char for char in "\u2028\u2029" if char in text), None)
    if odd is None:
        return None
    return f"contains {odd!a}" + (", which starts a template expression" if odd[0] == "{" else "")


def make_marker(template: str, begin: str = "BEGIN", end: str = "END", encoding: str = "utf-8") -> Marker:
    first_line = template.replace("{mark}", begin).lstrip("\ufeff").strip()
    last_line = template.replace("{mark}", end).lstrip("\ufeff").strip()
    marker = Marker(first_line.encode(encoding), last_line.encode(encoding))
    problem = unsafe_comment(first_line) or unsafe_comment(last_line)
    if not all(line.startswith(b"#") for line in marker):
        problem = "does not start with #, so resolvers would not skip it"
    elif marker.begin == marker.end:
        problem = "gives the same line for both ends of the block"
    elif max(map(len, marker)) > MAX_LINE:
        problem = f"is longer than {MAX_LINE} bytes"
    if problem:
        raise Error(f"The marker {template[:80]!a} {problem}. Use a one-line comment that contains {{mark}}.")
    return marker


def make_adopted_marker(template: str, begin: str = "BEGIN", end: str = "END", encoding: str = "utf-8") -> Marker:
    """Return the marker of other blocks, which may be a pattern."""
    marker = make_marker(template, begin, end, encoding)
    return MarkerPattern(*marker) if re.search(_WILDCARD, marker.begin) else marker


def _marker_lines(data: bytes, text: bytes) -> Iterator[Edit]:
    at = data.find(text)
    while at >= 0:
        start = data.rfind(b"\n", 0, at) + 1
        end = data.find(b"\n", at) + 1 or len(data)
        if data[start:end].replace(BOM, b"").strip() == text:
            # The BOM that opens a file is the file's, and outlives the block.
            yield Edit(len(BOM) if start == 0 and data.startswith(BOM) else start, end, text)
        at = data.find(text, end)


def checksum_of_blocks(data: bytes, marker: Marker) -> int:
    return zlib.crc32(b"".join(block.body for block in find_blocks(data, marker)[0]))


def find_blocks(data: bytes, marker: Marker) -> tuple[list[Block], list[Edit]]:
    """Return the blocks and the unpaired markers. A block is a BEGIN and the next END, with no BEGIN between."""
    if isinstance(marker, MarkerPattern):
        return _find_matching_blocks(data, marker)
    blocks = []
    strays = []
    opened = None
    for line in sorted([*_marker_lines(data, marker.begin), *_marker_lines(data, marker.end)]):
        if line.text == marker.begin:
            if opened:
                strays.append(opened)
            opened = line
        elif opened:
            blocks.append(Block(opened.start, line.end, data[opened.end : line.start]))
            opened = None
        else:
            strays.append(line)
    if opened:
        strays.append(opened)
    return blocks, [Edit(stray.start, stray.end) for stray in strays]


def _matching_lines(data: bytes, pattern: bytes) -> dict[Edit, tuple[bytes, ...]]:
    """Return the lines that match, each with the text that its wildcards stand for."""
    expression = re.compile(b"(.*)".join(map(re.escape, re.split(_WILDCARD, pattern))))
    lines = {}
    for comment in re.finditer(rb"(?m)^(?P<bom>\xef\xbb\xbf)?[ \t]*(?P<text>#.*)\n?", data):
        text = comment["text"].strip()
        match = expression.fullmatch(text) if len(text) <= MAX_LINE else None
        # No wildcard takes another cluster's block, or that of the followed Nodes.
        if match and (b"kubehosts" not in text or text == pattern):
            opens_with_bom = comment.start() == 0 and comment["bom"]
            lines[Edit(len(BOM) if opens_with_bom else comment.start(), comment.end())] = match.groups()
    return lines


def _find_matching_blocks(data: bytes, pattern: MarkerPattern) -> tuple[list[Block], list[Edit]]:
    """Return the pattern's blocks and unpaired markers, in one pass however many hosts have a block."""
    begins = _matching_lines(data, pattern.begin)
    ends = _matching_lines(data, pattern.end)
    lines = sorted({*begins, *ends})
    blocks = []
    paired: set[Edit] = set()
    for first, second in zip(lines, lines[1:]):
        if first in begins and first not in paired and begins[first] == ends.get(second):
            blocks.append(Block(first.start, second.end, data[first.end : second.start]))
            paired.update((first, second))
    return blocks, [line for line in lines if line not in paired]


def _apply(data: bytes, edits: Iterable[Edit], start: int, end: int) -> bytes:
    parts = []
    for edit in edits:
        parts += [data[start : edit.start], edit.text]
        start = max(start, edit.end)
    return b"".join([*parts, data[start:end]])


def blank_out(data: bytes, ranges: Iterable[Block | Edit]) -> bytes:
    """Hide ranges from a search, while every offset and line number stays."""
    edits = (Edit(start, end, data[start:end].translate(_BLANK)) for start, end, _text in sorted(ranges))
    return _apply(data, edits, 0, len(data))


def split_at(data: bytes, edits: Iterable[Edit], position: int) -> tuple[bytes, bytes]:
    """Apply the edits, which may overlap, and return what lies before and after the position."""
    ordered = sorted(edits)
    before = [edit for edit in ordered if edit.start < position]
    resume = max([position, *(edit.end for edit in before)])
    return _apply(data, before, 0, position), _apply(data, ordered[len(before) :], resume, len(data))


def line_numbers(data: bytes, offsets: Iterable[int]) -> list[int]:
    numbers = []
    number = 1
    previous = 0
    for offset in sorted(offsets):
        number += data.count(b"\n", previous, offset)
        numbers.append(number)
        previous = offset
    return numbers


def line_ending(data: bytes, start: int) -> bytes:
    """Return the ending of the line at `start`."""
    end = data.find(b"\n", start)
    return b"\r\n" if end > 0 and data[end - 1 : end] == b"\r" else b"\n"


def _words(lines: Iterable[bytes]) -> Iterator[list[list[bytes]]]:
    """Yield the words of each line that is not blank: those before its comment, and those in it."""
    return ([part.split() for part in line.split(b"#", 1)] for line in lines if line.strip())


def says_the_same(body: bytes, lines: Sequence[bytes]) -> bool:
    """Whether a block's body differs from the lines only in spacing that no resolver minds."""
    present = body.split(b"\n")[:-1]
    if present == lines:
        return True
    for line in present:
        # musl skips an indented entry, and cuts a long one.
        if len(line.rstrip(b"\r")) > MAX_LINE or (line[:1].isspace() and line.strip()[:1] not in (b"", b"#")):
            return False
    return all(had == wanted for had, wanted in itertools.zip_longest(_words(present), _words(lines)))


def without_blocks(data: bytes, markers: Iterable[Marker]) -> bytes:
    edits = [Edit(block.start, block.end) for marker in markers for block in find_blocks(data, marker)[0]]
    return b"".join(split_at(data, edits, 0))
