# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hosts-file syntax: what resolvers read, and the subset that all of them read alike."""

from __future__ import annotations

import re
import socket
from typing import AbstractSet, Iterable, Iterator, NamedTuple, Sequence

# musl reads a line into 512 bytes, and takes what is left over for another entry.
MAX_LINE = 510
BOM = b"\xef\xbb\xbf"

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = re.compile(rf"(?:{_OCTET}\.){{3}}{_OCTET}")
_CHUNK = 1 << 14


class Entry(NamedTuple):
    address: str
    names: tuple[str, ...]


class Line(NamedTuple):
    number: int
    start: int
    end: int
    entry: Entry


def _read_address(text: str) -> str | None:
    if _IPV4.fullmatch(text):
        return text
    if ":" not in text:
        return None
    try:
        return socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, text))
    except (OSError, ValueError):
        return None


def is_address(text: str) -> bool:
    return _read_address(text) is not None


def normal_address(text: str) -> str:
    """Return the address in its one standard spelling, or raise ValueError with the reason."""
    address = _read_address(text)
    if address is not None:
        if address.startswith("::ffff:") and "." in address:
            raise ValueError("IPv4-mapped; use the IPv4 address")
        return address
    for pattern, reason in (
        (r"\s*", "empty"),
        (r"(?s).*\s.*", "contains white space"),
        (r"[0-9a-fA-F.:]+/[0-9.]+", "has a prefix length"),
        (r"[0-9a-fA-F:]+%.*", "has a zone"),
        (r"\[.*\].*", "has brackets"),
        (r"[0-9.]+:[0-9]+", "has a port"),
        (r"(?=(?:.*\.)?0[0-9])[0-9.]+", "leading zero"),
        (r"(?:[0-9]+\.){3}[0-9]+", "a part is above 255"),
        (r"[0-9.]+", "needs four parts"),
    ):
        if re.fullmatch(pattern, text):
            raise ValueError(reason)
    raise ValueError("neither IPv4 nor IPv6")


def normal_name(text: str) -> str:
    """Return the name in lower case, or raise ValueError with the reason."""
    if not text:
        raise ValueError("empty")
    if len(text) > 253:
        raise ValueError("longer than 253 characters")
    odd = re.search(r"[^A-Za-z0-9_.-]", text)
    if odd:
        raise ValueError("contains white space" if odd.group().isspace() else f"contains {odd.group()!a}")
    name = text.lower()
    if name.endswith("."):
        raise ValueError("trailing dot")
    for label in name.split("."):
        if not label:
            raise ValueError("empty label")
        if len(label) > 63:
            raise ValueError("a label is longer than 63 characters")
        if label[0] == "-" or label[-1] == "-":
            raise ValueError("a label starts or ends with a hyphen")
    # glibc and musl parse these as addresses, and never look them up.
    if re.fullmatch(r"(?:(?:0x[0-9a-f]+|[0-9]+)(?:\.|\Z))+", name):
        raise ValueError("reads as an address")
    return name


def is_loopback(address: str) -> bool:
    return address.startswith("127.") or address == "::1"


def same_family(address: str, other: str) -> bool:
    return (":" in address) == (":" in other)


def parse_line(line: bytes) -> Entry | None:
    """Return what a resolver takes from the line, if anything."""
    fields = line.partition(b"#")[0].partition(b"\0")[0].lower().split()
    if len(fields) < 2:
        return None
    address = _read_address(fields[0].decode("latin-1"))
    if address is None:
        return None
    return Entry(address, tuple([name.decode("latin-1") for name in fields[1:]]))


def _chunks(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Cut the data after newlines, so that a huge file is never a list of all its lines."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _CHUNK) + 1 or len(data)
        yield start, data[start:end]
        start = end


def entries(data: bytes) -> Iterator[Entry]:
    for _start, chunk in _chunks(data):
        yield from filter(None, map(parse_line, chunk.split(b"\n")))


def _lines_near(data: bytes, words: AbstractSet[bytes]) -> Iterator[Line]:
    """Yield the entries of each chunk that has one of the words. Parsing all of a huge file would take seconds."""
    first = 1
    for chunk_start, chunk in _chunks(data):
        if not words.isdisjoint(chunk.lower().replace(b"#", b" ").replace(b"\0", b" ").split()):
            start = chunk_start
            for number, line in enumerate(chunk.split(b"\n"), first):
                end = min(start + len(line) + 1, len(data))
                entry = parse_line(line)
                if entry:
                    yield Line(number, start, end, entry)
                start = end
        first += chunk.count(b"\n")


def lines_naming(data: bytes, names: AbstractSet[str]) -> Iterator[Line]:
    """Yield the lines that map any of the lower-case names."""
    words = {name.encode("latin-1") for name in names}
    return (line for line in _lines_near(data, words) if not names.isdisjoint(line.entry.names))


def lines_at(data: bytes, table: bytes) -> Iterator[Line]:
    """Yield the lines that have the address of one of the table's lines, which are as we write them."""
    addresses = {line.partition(b" ")[0] for line in table.splitlines()}
    # An IPv6 address has many spellings.
    words = addresses | set(re.findall(rb"(?m)^[ \t]*([0-9a-f]*:\S+)", data.lower()))
    return (line for line in _lines_near(data, words) if line.entry.address.encode() in addresses)


def addresses_by_name(lines: Iterable[Entry]) -> dict[str, frozenset[str]]:
    """Map each name to its addresses. A set takes 200 bytes, so the names of one line share theirs where they can."""
    table: dict[str, frozenset[str]] = {}
    further_addresses: dict[str, set[str]] = {}
    for address, names in lines:
        only_this = frozenset([address])
        for name in names:
            if address not in table.setdefault(name, only_this):
                further_addresses.setdefault(name, set()).add(address)
    for name, addresses in further_addresses.items():
        table[name] |= addresses
    return table


def pairs(lines: Iterable[Entry]) -> set[tuple[str, str]]:
    """Return every (name, address)."""
    return {(name, address) for address, names in lines for name in names}


def pairs_lacking(data: bytes, other: bytes) -> set[tuple[str, str]]:
    """Return each (name, address) that `data` has and `other` lacks. Only the lines that differ are kept parsed."""
    other_lines = set(other.split(b"\n"))
    differing = b"\n".join(line for line in data.split(b"\n") if line not in other_lines)
    del other_lines
    lacking = pairs(entries(differing))
    for line in lines_naming(other, {name for name, _address in lacking}):
        lacking -= pairs([line.entry])
    return lacking


def mappings(data: bytes) -> dict[str, frozenset[str]]:
    """Map each lower-case name in a file to its normalised addresses."""
    return addresses_by_name(entries(data))


def mapping_digest(data: bytes) -> str:
    """Return a string that two files share exactly when their mappings are equal."""
    import hashlib

    lines = sorted({f"{name} {address}" for address, names in entries(data) for name in names})
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def render_line(address: str, names: Sequence[str]) -> list[str]:
    """Return one entry as lines that musl can read, each led by the canonical name where that fits."""
    lead = f"{address} {names[0]}"
    lines = [lead]
    for name in names[1:]:
        if len(lines[-1]) + 1 + len(name) <= MAX_LINE:
            lines[-1] += f" {name}"
        elif len(lead) + 1 + len(name) <= MAX_LINE:
            lines.append(f"{lead} {name}")
        else:
            lines.append(f"{address} {name}")
    return lines


def entries_of(text: str) -> Iterator[Entry]:
    return entries(text.encode())


def text_of(lines: Iterable[Entry]) -> str:
    """Return the entries as we write them."""
    return "".join(f"{line}\n" for address, names in lines for line in render_line(address, names))
