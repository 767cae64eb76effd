# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turn the options of `hosts_block` into checked lines and a place for them."""

from __future__ import annotations

import codecs
import io
import re
from typing import Callable, Sequence

from .._base.errors import Error, listing
from .._hosts.block import Marker, unsafe_comment
from .._hosts.syntax import BOM, MAX_LINE, normal_address, normal_name, render_line

MAX_BLOCK_LINES = 2_000_000


def codec(name: str) -> str:
    """Return the encoding for markers and comments. Entries are always ASCII."""
    sample = "# 127.0.0.1 localhost\n"
    try:
        name = codecs.lookup(name).name.replace("utf-8-sig", "utf-8")
        if sample.encode(name) == sample.encode():
            return name
    except (LookupError, ValueError):
        raise Error(f"encoding is {name!a}, which is not a text encoding that Python knows.") from None
    raise Error(f"encoding is {name!a}, which no resolver can read. Use one that extends ASCII, such as utf-8.")


class _Problems:
    """Collects what is wrong with the input, so that one message can name all of it."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, where: str, value: object, reason: str) -> None:
        self.messages.append(f"{where}: {value!a:.100} {reason}")

    def checked(self, where: str, value: object, normalise: Callable[[str], str], noun: str) -> str:
        try:
            if not isinstance(value, str):
                raise ValueError("missing" if value is None else "not a string; put it in quotes")
            return normalise(value)
        except ValueError as error:
            self.add(where, value, f"is not {noun} ({error})")
            return ""

    def entry(self, where: str, address: object, names: Sequence[object]) -> tuple[str, list[str]]:
        normal = self.checked(where, address, normal_address, "an IP address")
        if not names:
            self.add(where, address, "has no names")
        return normal, [self.checked(where, name, normal_name, "a host name") for name in names]

    def refuse(self) -> None:
        if self.messages:
            raise Error(f"Correct these values. Nothing was written.\n{listing(self.messages, chr(10), 200)}")


def _check_size(option: str, count: int) -> None:
    if count > MAX_BLOCK_LINES:
        raise Error(f"{option} has {count:,} lines, and the limit is {MAX_BLOCK_LINES:,}. Serve that many from DNS.")


def entry_lines(entries: Sequence[object]) -> list[bytes]:
    """Return the lines for the option `entries`, or raise Error with all that is wrong in it."""
    _check_size("entries", len(entries))
    problems = _Problems()
    lines = []
    for index, entry in enumerate(entries):
        where = f"entries[{index}]"
        if not isinstance(entry, dict) or not entry.keys() <= {"address", "names"}:
            problems.add(where, entry, "must have the keys address and names, and no others")
            continue
        given = entry.get("names")
        if not isinstance(given, list):
            given = [] if given is None else [given]
        address, names = problems.entry(where, entry.get("address"), given)
        if not problems.messages:
            lines += render_line(address, list(dict.fromkeys(names)))
    problems.refuse()
    return [line.encode() for line in lines]


def _comment_lines(comment: str, encoding: str) -> list[bytes]:
    """Return the comment, cut into lines that every resolver can read."""
    if len(comment.encode(encoding)) <= MAX_LINE:
        return [comment.encode(encoding)]
    # A character takes up to four bytes.
    step = (MAX_LINE - 2) // (1 if comment.isascii() else 4)
    text = comment.lstrip()[1:].lstrip()
    return [f"# {text[start : start + step]}".encode(encoding) for start in range(0, len(text), step)]


def _block_line(line: str, where: str, encoding: str, problems: _Problems) -> list[bytes]:
    fields, sign, comment = line.partition("#")
    reason = unsafe_comment(comment)
    if reason:
        problems.add(where, sign + comment, reason)
    words = re.findall(r"[^ \t]+", fields)
    if not words:
        return _comment_lines(line, encoding)
    address, _names = problems.entry(where, words[0], words[1:])
    if problems.messages:
        return []
    # The line stays as typed, as with blockinfile, but for the address's spelling and any indentation.
    typed = (address + line.lstrip(" \t")[len(words[0]) :]).encode(encoding)
    if len(typed) <= MAX_LINE:
        return [typed]
    lines = _comment_lines(sign + comment, encoding) if sign else []
    return lines + [part.encode() for part in render_line(address, words[1:])]


def block_lines(text: str, markers: Sequence[Marker], encoding: str) -> list[bytes]:
    """Return the lines for the option `block`, or raise Error with all that is wrong in it."""
    _check_size("block", text.count("\n"))
    reserved = {line for marker in markers for line in marker}
    problems = _Problems()
    lines = []
    for number, raw in enumerate(io.StringIO(text.lstrip("\ufeff"), newline="\n"), 1):
        where = f"block line {number}"
        made = _block_line(raw.rstrip("\r\n"), where, encoding, problems)
        if any(line.replace(BOM, b"").strip() in reserved for line in made):
            problems.add(where, raw.strip(), "is a marker, and would end or start a block")
        lines += made
    problems.refuse()
    return lines


def placer(before: str | None, after: str | None, encoding: str) -> Callable[[bytes], int]:
    """Return a function that finds the offset for a new block, by the rules of blockinfile."""
    if before == "BOF":
        return _start_of_text
    source = before if after in (None, "EOF") else after
    if source is None:
        return len
    try:
        pattern = re.compile(source.encode(encoding))
    except re.error as error:
        option = "insertafter" if before is None else "insertbefore"
        raise Error(f"{option} is {source!a}, which is not a regular expression ({error}).") from None

    def place(data: bytes) -> int:
        offset = _match_offset(pattern, data, at_start=before is not None)
        if offset is None:
            return len(data)
        if before is None:
            return data.find(b"\n", offset) + 1 or len(data)
        return data.rfind(b"\n", 0, offset) + 1 or _start_of_text(data)

    return place


def _start_of_text(data: bytes) -> int:
    return len(BOM) if data.startswith(BOM) else 0


def _match_offset(pattern: re.Pattern[bytes], data: bytes, at_start: bool) -> int | None:
    """Return where the last matching line starts, or with (?m) where the first match starts or ends."""
    if pattern.flags & re.MULTILINE:
        match = pattern.search(data)
        if match is None:
            return None
        return match.start() if at_start else match.end()
    last_match = None
    offset = 0
    for line in io.BytesIO(data):
        if pattern.search(line):
            last_match = offset
        offset += len(line)
    return last_match
