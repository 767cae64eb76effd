# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Our lines in a Corefile's `hosts` stanza, as pure text editing. Only whole lines of ours are added or taken out.

A line is ours if it ends in our comment, or if the record has it: `kubeadm upgrade` can drop comments.
"""

from __future__ import annotations

import ipaddress
import os
import re
from typing import Collection, Iterable, Mapping, NamedTuple, Sequence

from .._base.errors import listing
from .._hosts.syntax import Entry, addresses_by_name, entries, parse_line
from .corefile import ServerBlocks, Statement, is_within, parse, refusal, server_blocks, unreadable_line, zone

TAG = "# kubehosts"
# It does not exist. It marks a stanza that we made, and keeps CoreDNS from serving its own pod's /etc/hosts.
MARKER_FILE = "/etc/coredns/kubehosts.none"
# By default clients keep an answer for an hour, and each entry takes over the reverse lookup of its address.
_TTL = "ttl 30"
_NO_REVERSE = "no_reverse"
_OPTIONS = (_TTL, _NO_REVERSE)
# It marks a server block of ours, which goes on answering reverse lookups for the user's entries.
_REVERSE_STANZA = "hosts /etc/coredns/kubehosts.reverse ."
# CoreDNS loads a server block once for each of its zones.
_ZONES_PER_BLOCK = 16
_ALLOWED_BELOW_FALLTHROUGH = {"fallthrough", "fallthrough_unsupported", "ttl", "reload", "no_reverse"}
# kubeadm's preflight check takes an IPv6 address with no such part for an unknown option, and stops the upgrade.
_IPV6_FOR_KUBEADM = re.compile(r"[0-9a-f]{1,4}:[:0-9a-f]+:[0-9a-f]{1,4}")
# What files hold in CoreDNS's pod. /dev/null is the usual way to have inline entries only.
_KNOWN_FILES = {
    "/etc/hosts": "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n",
    "/dev/null": "",
}
_CONFIG_MAP_FOLDERS = ("", ".", "/etc/coredns")


class OurLines(NamedTuple):
    entries: Sequence[Entry]
    # Those that we added to a stanza of the user's.
    options: Sequence[str]
    # The Corefile without our lines.
    rest: str
    # The words of each line that was taken out, sorted. They are what CoreDNS reads of our lines.
    words: Sequence[Sequence[str]]


class Edited(NamedTuple):
    text: str
    # What is wanted, less the names that somebody else answers for.
    entries: Sequence[Entry]
    options: Sequence[str] = ()
    # The names for which the user's stanza has another address.
    disputed: Sequence[str] = ()
    in_other_server_blocks: Sequence[str] = ()


def entry_line(entry: Entry) -> str:
    return " ".join([entry.address, *entry.names])


def corefile_line(entry: Entry) -> str:
    """Return the entry with its address in a spelling that kubeadm accepts."""
    address = entry.address
    if ":" in address and not _IPV6_FOR_KUBEADM.search(address):
        two_groups = re.fullmatch(r"\w+::\w+", address)
        address = address.replace("::", ":0::") if two_groups else ipaddress.ip_address(address).exploded
    return entry_line(entry._replace(address=address))


def take_out(text: str, recorded: Iterable[Entry], recorded_options: Collection[str] = ()) -> OurLines:
    """Split a Corefile into our lines and the rest. `recorded` and its options claim lines that lost their comment."""
    servers = parse(text)
    removed = [server for server in servers if _REVERSE_STANZA in map(_text, server.named("hosts"))]
    stanzas = [stanza for server in servers if server not in removed for stanza in server.named("hosts")]
    entry_at = _our_entries(stanzas, recorded)
    options: list[str] = []
    for stanza in stanzas:
        block = stanza.block or ()
        entry_lines = [line for line in block if line.start in entry_at]
        option_lines = [line for line in block if _is_our_option(line, recorded_options if entry_lines else ())]
        others = [line for line in block if line.start not in entry_at and line not in option_lines]
        is_bare = all(_text(line) in (*_OPTIONS, "fallthrough") and not line.comment for line in others)
        if is_bare and stanza.words == ["hosts", MARKER_FILE]:
            removed.append(stanza)
        else:
            removed += [*entry_lines, *option_lines]
            options += map(_text, option_lines)
    return OurLines(
        entries=[entry_at[start] for start in sorted(entry_at)],
        options=options,
        rest=_without(text, removed),
        words=sorted(list(line.words) for statement in removed for line in statement.with_nested() if line.words),
    )


def _our_entries(stanzas: Sequence[Statement], recorded: Iterable[Entry]) -> dict[int, Entry]:
    """Return each entry of ours, under the offset at which its line starts."""
    entry_at = {}
    last_without_comment = {}
    for stanza in stanzas:
        for line in stanza.block or ():
            entry = _entry(line)
            if entry and line.comment == TAG:
                entry_at[line.start] = entry
            elif entry and not line.comment:
                last_without_comment[entry] = line
    # The user may have a line like one of ours, so a recorded entry claims only the last that has no comment.
    for entry in set(recorded) - set(entry_at.values()):
        if entry in last_without_comment:
            entry_at[last_without_comment[entry].start] = entry
    return entry_at


def _is_our_option(line: Statement, recorded: Collection[str]) -> bool:
    if _text(line) not in _OPTIONS:
        return False
    return line.comment == TAG or (not line.comment and _text(line) in recorded)


def _without(text: str, statements: Iterable[Statement]) -> str:
    parts = []
    position = 0
    for statement in sorted(statements, key=lambda statement: statement.start):
        parts.append(text[position : statement.start])
        position = statement.end
    return "".join([*parts, text[position:]])


def put_in(
    text: str,
    recorded: Iterable[Entry],
    wanted: Sequence[Entry],
    files: Mapping[str, str],
    recorded_options: Collection[str] = (),
) -> Edited:
    """Return the Corefile with just these entries of ours. A stanza may read one of `files`, the ConfigMap's keys."""
    ours = take_out(text, recorded, recorded_options)
    if not wanted:
        return Edited(ours.rest, [])
    blocks = server_blocks(ours.rest)
    stanza = _users_stanza(blocks)
    their_entries = _users_entries(stanza, files) if stanza else []
    theirs = addresses_by_name(their_entries)
    wanted_addresses = addresses_by_name(wanted)
    elsewhere = [name for name in wanted_addresses if is_within(name, blocks.other_zones)]
    # A pod tries a name under the cluster's domain first, so ours there would hide theirs.
    claimed = {f"{name}.{blocks.cluster_domain}": addresses for name, addresses in theirs.items()}
    claimed.update(theirs)
    disputed = [name for name in wanted_addresses if name in claimed and not claimed[name] <= wanted_addresses[name]]
    left_out = {*elsewhere, *disputed}
    lines = []
    for entry in wanted:
        names = [name for name in entry.names if name not in left_out and entry.address not in theirs.get(name, ())]
        if names:
            lines.append(Entry(entry.address, tuple(names)))
    if not lines:
        return Edited(ours.rest, [], (), disputed, elsewhere)
    if stanza:
        _require_zones(stanza, [name for line in lines for name in line.names])
        new = _with_lines_in_users_stanza(ours.rest, blocks, stanza, lines, their_entries)
    else:
        new = _with_own_stanza(ours.rest, blocks.root, lines)
    inserted = take_out(new, ())
    # The order does not count, since a guard adds the followed Nodes at the end.
    if inserted.words == ours.words and _is_whole(text):
        return Edited(text, list(ours.entries), inserted.options, disputed, elsewhere)
    return Edited(new, lines, inserted.options, disputed, elsewhere)


def _text(line: Statement) -> str:
    return " ".join(line.words)


def _entry(line: Statement) -> Entry | None:
    return parse_line(_text(line).encode())


def _is_whole(text: str) -> bool:
    """Whether the root block has one hosts stanza, which falls through."""
    stanzas = server_blocks(text).root.named("hosts")
    return len(stanzas) == 1 and _falls_through(stanzas[0])


def _falls_through(stanza: Statement) -> bool:
    names = [line.name for line in stanza.block or () if line.words]
    # CoreDNS does not start with an entry below that line.
    return "fallthrough" in names and set(names[names.index("fallthrough") :]) <= _ALLOWED_BELOW_FALLTHROUGH


def _users_stanza(blocks: ServerBlocks) -> Statement | None:
    """Return the stanza that the server block has without us, if our lines are safe in it."""
    stanzas = [directive for directive in blocks.directives() if directive.name == "hosts"]
    if not stanzas:
        return None
    if len(stanzas) > 1:
        problem = "its server block has two hosts stanzas, with which CoreDNS won't start again"
        raise refusal(problem, "merge the two stanzas into one")
    (stanza,) = stanzas
    if stanza not in blocks.root.named("hosts"):
        raise refusal("its hosts stanza is in a snippet", "move the stanza into the server block")
    words = [word for line in stanza.with_nested() for word in line.words]
    if any(line.block for line in stanza.block or ()) or any("{" in word for word in words):
        problem = "since the hosts stanza is on one line, or takes values from the environment"
        raise unreadable_line(stanza.line, problem)
    if not _falls_through(stanza):
        raise refusal("its hosts stanza does not end in fallthrough", "make `fallthrough` that stanza's last line")
    return stanza


def _file(stanza: Statement) -> str:
    return stanza.words[1] if len(stanza.words) > 1 else "/etc/hosts"


def _users_entries(stanza: Statement, files: Mapping[str, str]) -> list[Entry]:
    """Return the entries of the stanza's file, as far as that is known, and then its inline ones."""
    path = _file(stanza)
    text = _KNOWN_FILES.get(path, files.get(os.path.basename(path), ""))
    inline = [_entry(line) for line in stanza.block or ()]
    return [*entries(text.encode()), *filter(None, inline)]


def _is_readable(path: str) -> bool:
    """Whether we know what this file of CoreDNS's pod holds."""
    return path in _KNOWN_FILES or os.path.dirname(path) in _CONFIG_MAP_FOLDERS


def _require_zones(stanza: Statement, names: Sequence[str]) -> None:
    zones = [zone(word) for word in stanza.words[2:]]
    outside = [name for name in names if not is_within(name, zones)]
    if zones and outside:
        problem = f"the zones of its hosts stanza leave out {listing(outside, limit=5)}"
        raise refusal(problem, "take the zones off the stanza's first line, or add `.` to them")


def _with_own_stanza(text: str, root: Statement, lines: Sequence[Entry]) -> str:
    body = [*(f"{corefile_line(entry)} {TAG}" for entry in lines), *_OPTIONS, "fallthrough"]
    first = next((line for line in root.block or () if line.words), root)
    return _insert(text, root.closing, first, [f"hosts {MARKER_FILE} {{", *(f"   {line}" for line in body), "}"])


def _with_lines_in_users_stanza(
    text: str, blocks: ServerBlocks, stanza: Statement, lines: Sequence[Entry], theirs: Sequence[Entry]
) -> str:
    options = [option for option in _OPTIONS if not stanza.named(option.split()[0])]
    fallthrough = stanza.named("fallthrough")[0]
    tagged = [f"{line} {TAG}" for line in (*map(corefile_line, lines), *options)]
    edited = _insert(text, fallthrough.start, fallthrough, tagged)
    if _NO_REVERSE not in options:
        return edited
    if not _is_readable(_file(stanza)):
        problem = f"its hosts stanza gives reverse lookups for {_file(stanza)!a}, which can't be read from here"
        raise refusal(problem, "add `no_reverse` to that stanza, or move the file's entries into it")
    root = blocks.root
    end_after_edit = root.end + len(edited) - len(text)
    # Nothing can follow a last line that has no newline.
    position = end_after_edit if text.endswith("\n", 0, root.end) else root.start
    return _insert(edited, position, root, _reverse_blocks(blocks, theirs))


def _reverse_blocks(blocks: ServerBlocks, theirs: Sequence[Entry]) -> list[str]:
    """Return server blocks that give the user's entries their reverse lookups, which `no_reverse` takes from them."""
    by_zone: dict[str, list[str]] = {}
    for address, names in theirs:
        reverse_zone = ipaddress.ip_address(address).reverse_pointer
        # A name from a file could otherwise be read as a brace or a quote here.
        plain = tuple(name for name in names if re.fullmatch(r"[a-z0-9_.-]+", name))
        if plain and not blocks.has_other_reverse_zone(address):
            by_zone.setdefault(reverse_zone, []).append(corefile_line(Entry(address, plain)))
    binds = [f"    {_text(directive)}" for directive in blocks.directives() if directive.name == "bind"]
    all_zones = list(by_zone)
    lines = []
    for start in range(0, len(all_zones), _ZONES_PER_BLOCK):
        zones = all_zones[start : start + _ZONES_PER_BLOCK]
        entry_lines = [line for reverse_zone in zones for line in by_zone[reverse_zone]]
        body = [f"       {line}" for line in (*entry_lines, _TTL)]
        head = " ".join(f"{reverse_zone}:{blocks.port}" for reverse_zone in zones)
        lines += [f"{head} {{ {TAG}", *binds, f"    {_REVERSE_STANZA} {{", *body, "    }", "}"]
    return lines


def _insert(text: str, position: int, indented_as: Statement, lines: Sequence[str]) -> str:
    indent = re.split(r"[^ \t]", text[indented_as.start : indented_as.end])[0]
    newline = "\r\n" if text.endswith("\r\n", 0, position) else "\n"
    return text[:position] + "".join(f"{indent}{line}{newline}" for line in lines) + text[position:]
