# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Our lines in a Corefile's `hosts` stanza. Only whole lines of ours are ever added or taken out.

A line is ours if it ends in our comment, or if the record has it: `kubeadm upgrade` can drop comments.
"""

from __future__ import annotations

import os
import re
from typing import Iterable, Mapping, NamedTuple, Sequence

from .._base.errors import listing
from .._hosts.syntax import Entry, addresses_by_name, entries, parse_line
from . import servers
from .corefile import Statement, parse, refusal, unclear

TAG = "# kubehosts"
# It does not exist. It marks a stanza that we made, and keeps CoreDNS from serving its own pod's /etc/hosts.
MARK = "/etc/coredns/kubehosts.none"
# By default, clients would keep an answer for an hour.
_OPTIONS = ("ttl 30", "fallthrough")


class Ours(NamedTuple):
    entries: Sequence[Entry]
    # The Corefile without them, and without a stanza of ours that has nothing else.
    rest: str


class Edited(NamedTuple):
    text: str
    # What is wanted, less the names that somebody else answers for.
    entries: Sequence[Entry]
    # The names for which the user's stanza has another address, and those in another server block's zones.
    disputed: Sequence[str] = ()
    shadowed: Sequence[str] = ()


def entry_line(entry: Entry) -> str:
    return " ".join([entry.address, *entry.names])


def take_out(text: str, recorded: Iterable[Entry]) -> Ours:
    stanzas = [stanza for server in parse(text) for stanza in server.named("hosts")]
    lines = [(line, entry) for stanza in stanzas for line in stanza.block or () if (entry := _entry(line))]
    ours = {line.start: entry for line, entry in lines if line.comment == TAG}
    # The user may have a line like one of ours, so a recorded entry claims only one.
    unclaimed = set(recorded) - set(ours.values())
    ours.update({line.start: entry for entry, line in _by_entry(lines).items() if entry in unclaimed})
    doomed = []
    for stanza in stanzas:
        others = [line for line in stanza.block or () if line.start not in ours]
        bare = all(" ".join(line.words) in _OPTIONS and not line.comment for line in others)
        if bare and stanza.words == ["hosts", MARK]:
            doomed.append(stanza)
        else:
            doomed += [line for line in stanza.block or () if line.start in ours]
    starts, ends = [0, *(one.end for one in doomed)], [*(one.start for one in doomed), len(text)]
    return Ours([ours[start] for start in sorted(ours)], "".join(text[a:b] for a, b in zip(starts, ends)))


def put_in(text: str, recorded: Iterable[Entry], wanted: Sequence[Entry], files: Mapping[str, str]) -> Edited:
    """Return the Corefile with just these entries of ours. A stanza may read one of `files`, the ConfigMap's keys."""
    ours = take_out(text, recorded)
    if not wanted:
        return Edited(ours.rest, [])
    found = servers.read(ours.rest)
    stanza = _stanza(found)
    theirs = addresses_by_name(_their_entries(stanza, files) if stanza else ())
    names = addresses_by_name(wanted)
    shadowed = [name for name in names if servers.is_within(name, found.other_zones)]
    # A pod tries a name under the cluster's domain first, so ours there would hide theirs.
    claimed = {f"{name}.{found.cluster_domain}": addresses for name, addresses in theirs.items()}
    claimed.update(theirs)
    disputed = [name for name in names if name in claimed and not claimed[name] <= names[name]]
    left_out, lines = {*shadowed, *disputed}, []
    for address, own in wanted:
        left = tuple(name for name in own if name not in left_out and address not in theirs.get(name, ()))
        lines += [Entry(address, left)] if left else []
    if stanza:
        _require_zones(stanza, [name for line in lines for name in line.names])
    if not (lines and lines == ours.entries and _is_whole(text)):
        text = _inserted(ours.rest, found.root, stanza, lines) if lines else ours.rest
    return Edited(text, lines, disputed, shadowed)


def _entry(line: Statement) -> Entry | None:
    return parse_line(" ".join(line.words).encode())


def _by_entry(lines: Iterable[tuple[Statement, Entry]]) -> dict[Entry, Statement]:
    """Of equal lines, ours is the last. One with a comment of its own is the user's."""
    return {entry: line for line, entry in lines if not line.comment}


def _is_whole(text: str) -> bool:
    stanzas = servers.read(text).root.named("hosts")
    return len(stanzas) == 1 and _falls_through(stanzas[0])


def _falls_through(stanza: Statement) -> bool:
    names = [line.name for line in stanza.block or () if line.words]
    # CoreDNS does not start with an entry below that line.
    after = names[names.index("fallthrough") :] if "fallthrough" in names else [""]
    return set(after) <= {"fallthrough", "ttl", "reload", "no_reverse"}


def _stanza(found: servers.Servers) -> Statement | None:
    """Return the stanza that the server block has without us, if our lines are safe in it."""
    directives = found.directives()
    if not any(directive.name == "reload" for directive in directives):
        raise refusal("its server block has no reload", "add the line `reload` to it, and restart CoreDNS once")
    stanzas = [directive for directive in directives if directive.name == "hosts"]
    if not stanzas:
        return None
    if len(stanzas) > 1:
        raise refusal("its server block has two hosts stanzas, with which CoreDNS won't start again", "merge them")
    (stanza,) = stanzas
    if stanza not in found.root.named("hosts"):
        raise refusal("its hosts stanza is in a snippet", "move the stanza into the server block")
    if any(line.block or "{" in word for line in stanza.block or () for word in line.words) or "{" in str(stanza.words):
        raise unclear(stanza.line, "since the hosts stanza is on one line, or takes values from the environment")
    if not _falls_through(stanza):
        raise refusal("its hosts stanza does not end in fallthrough", "make `fallthrough` that stanza's last line")
    return stanza


def _their_entries(stanza: Statement, files: Mapping[str, str]) -> list[Entry]:
    file = files.get(os.path.basename(stanza.words[1]), "") if len(stanza.words) > 1 else ""
    return [*entries(file.encode()), *filter(None, map(_entry, stanza.block or ()))]


def _require_zones(stanza: Statement, names: Sequence[str]) -> None:
    zones = [servers.zone(word) for word in stanza.words[2:]]
    if outside := [name for name in names if zones and not servers.is_within(name, zones)]:
        problem = f"the zones of its hosts stanza leave out {listing(outside, limit=5)}"
        raise refusal(problem, "take the zones off the stanza's first line, or add `.` to them")


def _inserted(text: str, root: Statement, stanza: Statement | None, lines: Sequence[Entry]) -> str:
    body = [f"{entry_line(entry)} {TAG}" for entry in lines]
    if stanza:
        beside = stanza.named("fallthrough")[0]
        position = beside.start
    else:
        beside, position = next(line for line in root.block or () if line.words), root.closing
        body = [f"hosts {MARK} {{", *(f"   {line}" for line in (*body, *_OPTIONS)), "}"]
    indent = re.split(r"[^ \t]", text[beside.start : beside.end])[0]
    newline = "\r\n" if text.endswith("\r\n", 0, position) else "\n"
    return text[:position] + "".join(f"{indent}{line}{newline}" for line in body) + text[position:]
