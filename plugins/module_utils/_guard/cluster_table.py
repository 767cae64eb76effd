# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The table as the cluster stores it, in one ConfigMap. Whoever reads it trusts none of it.

A guard may be months older than the run that stored the table, so the format only grows: no key goes or changes its
meaning, and a reader passes over those that it does not know.
"""

from __future__ import annotations

import base64
import functools
import json
import re
import zlib
from typing import Any, Mapping, NamedTuple, Sequence

from .._base import release
from .._base.errors import Error
from .._hosts.claims import compile_patterns, harmless, is_reserved
from .._hosts.syntax import MAX_LINE, entries_of, normal_address, normal_name, pairs
from .._hosts.table import Revision, Table, without_local_lines
from .state import LaterFormatError

NAMESPACE = "kubehosts"
NAME = "kubehosts-table"
CONFIG_MAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"
PATH = f"{CONFIG_MAPS}/{NAME}"
TITLE = f"the ConfigMap {NAMESPACE}/{NAME}"
FORMAT = "1"
# The guards of release 2.0 read the table with the token of this ServiceAccount.
OLD_READER = "kubehosts-reader"
# Every node gets the whole object at each change, so its parts are compressed.
_TABLE = "table.json.gz"
_FOLLOWED = "followed.json.gz"
# As zlib's `wbits`.
_GZIP = 31
_LARGEST_PART = 8 << 20
MOST_REMOVED = 10_000
_MOST_FOLLOWED_REMOVED = 1000


class StoredTable(NamedTuple):
    table: Table = Table()
    revision: Revision = Revision()

    # Runs write these.
    release: str = ""
    exempt_from_max_loss: Sequence[str] = ()
    # The entries that runs have taken out or moved. Each passed a run's limit, or an operator confirmed it.
    removed: str = ""
    # The names and addresses whose lines a node keeps unless they are among those, as in Hold.
    held: Sequence[str] = ()
    # The Corefile's ConfigMap and CoreDNS's pods, if the followed Nodes are to get there.
    coredns: str = ""
    coredns_pods: Sequence[str] = ()
    # The address and port of each apiserver.
    apiservers: Sequence[Sequence[Any]] = ()
    # The hosts that may still have a guard of release 2.0, which reads this table with a token.
    token_holders: Sequence[str] = ()

    # Guards write these, with `table.followed`: the entries that are to leave CoreDNS, and the resourceVersion of the
    # Nodes that the lines were made from.
    followed_removed: str = ""
    nodes_version: int = 0

    def with_followed(self, followed: str) -> StoredTable:
        removed = with_removed(self.followed_removed, self.table.followed, followed, _MOST_FOLLOWED_REMOVED)
        return self._replace(table=self.table._replace(followed=followed), followed_removed=removed)

    def fields(self) -> dict[str, dict[str, str]]:
        """Return the ConfigMap's content."""
        table = self.table
        for_all_nodes = table.services + table.extra
        runs_part = {
            "rows": {"text": table.hosts + for_all_nodes},
            "service_rows": {"text": for_all_nodes},
            "extra": table.extra,
            # With null, a guard of release 2.0 keeps the line that it has, which may have a loopback address.
            "load_balancer": table.load_balancer or None,
            "patterns": table.patterns,
            "run": self.revision.number,
            "settled": self.revision.settled,
            **{name: getattr(self, name) for name in _PLAIN_KEYS},
        }
        data = {"format_version": FORMAT, "revision": str(self.revision.number)}
        return self.followed_in({"data": data, "binaryData": {_TABLE: _compressed(runs_part)}})

    def followed_in(self, config_map: Mapping[str, Any]) -> dict[str, Any]:
        """Return the ConfigMap with this table's followed Nodes. What a run has written stays byte for byte."""
        guards_part = {
            "lines": self.table.followed,
            "removed": self.followed_removed,
            "nodes_version": self.nodes_version,
        }
        return {
            **config_map,
            "data": {**config_map["data"], "followed_revision": str(self.revision.followed)},
            "binaryData": {**config_map["binaryData"], _FOLLOWED: _compressed(guards_part)},
        }


_PLAIN_KEYS = (
    *("release", "exempt_from_max_loss", "removed", "held"),
    *("coredns", "coredns_pods", "apiservers", "token_holders"),
)


def with_removed(removed: str, old: str, new: str, limit: int = MOST_REMOVED) -> str:
    """Return the list of removed entries, one for each name, after a change from `old` to `new`."""
    staying = pairs(entries_of(new))
    earlier = ((name, address) for address, names in entries_of(removed + old) for name in names)
    gone = [f"{address} {name}\n" for name, address in dict.fromkeys(earlier) if (name, address) not in staying]
    return without_local_lines("".join(gone[-limit:]))


def read(config_map: Mapping[str, Any] | None) -> StoredTable:
    """Return the table, or raise Error with why it can't be used."""
    if config_map is None:
        raise Error(f"{TITLE} is missing")
    data = config_map.get("data") or {}
    parts = config_map.get("binaryData") or {}
    if not (data or parts):
        raise Error(f"{TITLE} is empty")
    try:
        version = _number(data["format_version"])
        if version > int(FORMAT):
            raise LaterFormatError(f"{TITLE} has the format '{version}', which this release can't read")
        stored = _read_runs_part(parts[_TABLE], _number(data["revision"]))
        return _with_guards_part(stored, _expanded(parts[_FOLLOWED]), _number(data["followed_revision"]))
    except (ValueError, zlib.error) as error:
        raise Error(f"{TITLE} is damaged ({harmless(str(error), 200)})") from None
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise Error(f"{TITLE} is damaged (a part is missing or malformed)") from None


class Reading(NamedTuple):
    """A ConfigMap's table, or else why it has none that can be used."""

    stored: StoredTable | None = None
    fault: str = ""
    is_of_later_format: bool = False

    @classmethod
    def of(cls, config_map: Mapping[str, Any] | None) -> Reading:
        try:
            return cls(read(config_map))
        except Error as error:
            return cls(None, str(error), isinstance(error, LaterFormatError))

    def refuse_later_release(self) -> None:
        """Raise Error if a later release wrote the table, which no run of this one may then replace."""
        if self.is_of_later_format:
            raise release.later_release(self.fault)
        if self.stored:
            release.refuse_later_release(self.stored.release, "The cluster's table")


@functools.lru_cache(maxsize=1)
def _read_runs_part(text: str, number: int) -> StoredTable:
    part = _expanded(text)
    extra = _lines(part.get("extra", ""))
    for_all_nodes = _lines(part["service_rows"].get("text", ""))
    # Release 2.0 had the lines of hosts that it could not derive apart from the others.
    hosts = _without_ending(_lines(part["rows"]["text"]), for_all_nodes) + _lines(part.get("kept", ""))
    if not (hosts or for_all_nodes):
        raise ValueError("the table has no line")
    table = Table(
        hosts,
        _without_ending(for_all_nodes, extra),
        _lines(part.get("load_balancer") or ""),
        extra,
        patterns=_patterns(part.get("patterns", ())),
    )
    coredns = part.get("coredns", "")
    return StoredTable(
        table,
        Revision(number, _number(part.get("settled", number))),
        release=_matching(r"[\w.+-]*", part.get("release", "")),
        exempt_from_max_loss=_words(part.get("exempt_from_max_loss", ())),
        removed=_lines(part.get("removed", "")),
        held=_words(part.get("held", ())),
        coredns=_object_name(coredns) if coredns != "" else "",
        coredns_pods=[_object_name(name) for name in _words(part.get("coredns_pods", ()))],
        apiservers=[[normal_address(address), _number(port)] for address, port in part.get("apiservers", ())],
        token_holders=_words(part.get("token_holders", ())),
    )


def _with_guards_part(stored: StoredTable, part: Mapping[str, Any], followed_revision: int) -> StoredTable:
    return stored._replace(
        table=stored.table._replace(followed=_lines(part.get("lines", ""))),
        revision=stored.revision._replace(followed=followed_revision),
        followed_removed=_lines(part.get("removed", "")),
        nodes_version=_number(part.get("nodes_version", 0)),
    )


def _compressed(part: Mapping[str, object]) -> str:
    packer = zlib.compressobj(wbits=_GZIP)
    return base64.b64encode(packer.compress(json.dumps(part).encode()) + packer.flush()).decode()


def _expanded(text: str) -> Any:
    unpacker = zlib.decompressobj(_GZIP)
    data = unpacker.decompress(base64.b64decode(text, validate=True), _LARGEST_PART)
    if not unpacker.eof:
        raise ValueError(f"a part is cut short, or larger than {_LARGEST_PART >> 20} MiB")
    return json.loads(data)


def _without_ending(text: str, ending: str) -> str:
    if not f"\n{text}".endswith(f"\n{ending}"):
        raise ValueError("its parts disagree")
    return text[: len(text) - len(ending)]


def _matching(pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(f"it has {text[:40]!a}")
    return text


def _number(value: object) -> int:
    return int(_matching(r"[0-9]{1,40}", str(value)))


def _object_name(name: str) -> str:
    return _matching(r"[a-z0-9][a-z0-9.-]*", name)


def _words(value: object) -> list[str]:
    if not isinstance(value, (list, tuple)) or not all(isinstance(word, str) for word in value):
        raise TypeError
    return list(value)


def _patterns(value: object) -> list[str]:
    try:
        compile_patterns(_words(value), "it")
    except Error:
        raise ValueError("a pattern of Node names is malformed") from None
    return _words(value)


def _lines(text: str) -> str:
    """Allow only what a run stores: an address and names in their standard spelling, with one space between."""
    *lines, rest = text.split("\n")
    if rest:
        raise ValueError("a line has no end")
    for line in lines:
        address, *names = line.split(" ")
        if not names or len(line) > MAX_LINE:
            raise ValueError(f"the line {line[:60]!a} is no entry")
        for name in names:
            if normal_name(name) != name or is_reserved(name):
                raise ValueError(f"it has the name {name[:60]!a}, which is reserved or misspelt")
        if normal_address(address) != address or not without_local_lines(f"{line}\n"):
            raise ValueError(f"it has the address {address[:60]!a}, which is a loopback address or misspelt")
    return text
