# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The table as the cluster stores it, in one ConfigMap. Whoever reads it trusts none of it."""

from __future__ import annotations

import base64
import functools
import json
import re
import time
import zlib
from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from .._base.errors import Error
from .._base.records import from_wire, list_of, to_wire
from .._hosts.block import Block, make_marker
from .._hosts.claims import compile_patterns, harmless, is_reserved
from .._hosts.keep import Keep, fill
from .._hosts.loss import loss_limit, refuse_loss
from .._hosts.splice import BlockSpec, Splice
from .._hosts.syntax import MAX_LINE, entries, is_loopback, normal_address, normal_name, pairs
from .state import CLOCK_TOLERANCE, Following, GuardedBlock

NAMESPACE, NAME = "kubehosts", "kubehosts-table"
CONFIG_MAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"
TITLE = f"the ConfigMap {NAMESPACE}/{NAME}"
FORMAT = "1"
# Every node gets the whole object at each change, so its parts are compressed.
_TABLE, _FOLLOWED = "table.json.gz", "followed.json.gz"
_GZIP, _LARGEST_PART = 31, 8 << 20
MOST_REMOVED = 10_000


class Rows(NamedTuple):
    text: str = ""
    # The rows that the run could not derive, as in Desired.
    keeps: Sequence[Keep] = ()


class Table(NamedTuple):
    """The part that runs write."""

    rows: Rows = Rows()
    # For a node that wants no node entries.
    service_rows: Rows = Rows()
    # What the cluster knew of the rows to keep, for a node whose own block does not know them.
    kept: str = ""
    # None if it is on a loopback address, so that each node keeps the line that a run gave it.
    load_balancer: str | None = ""
    exempt_from_max_loss: Sequence[str] = ()
    # The entries that runs have taken out or moved. Each passed a run's limit, or an operator confirmed it.
    removed: str = ""
    patterns: Sequence[str] = ()
    # The Corefile's ConfigMap and CoreDNS's pods, if the followed Nodes are to get there.
    coredns: str = ""
    coredns_pods: Sequence[str] = ()
    # When the run that stored this began to write.
    run: int = 0

    def lines(self, wants_nodes: bool = True, extra: str = "", own: str = "") -> str:
        """Return the lines of a block that has `own` now."""
        rows = self.rows if wants_nodes else self.service_rows
        blocks, exempt = [Block(0, 0, text.encode()) for text in (own, self.kept)], set(self.exempt_from_max_loss)
        filled = fill(rows.text.encode().splitlines(), rows.keeps, extra.encode().splitlines(), blocks, exempt)
        return b"".join(line + b"\n" for line in filled.lines).decode()


class Followed(NamedTuple):
    """The part that the control planes' guards write."""

    lines: str = ""
    # The entries that it had earlier, which are to leave CoreDNS.
    removed: str = ""
    # The resourceVersion of the Nodes that it was made from.
    nodes_version: int = 0

    def with_lines(self, lines: str) -> Followed:
        return self._replace(lines=lines, removed=with_removed(self.removed, self.lines, lines, limit=1000))


class StoredTable(NamedTuple):
    table: Table = Table()
    followed: Followed = Followed()
    # Runs raise the first, and guards the second. So no guard can make an old table look new.
    revision: int = 0
    followed_revision: int = 0

    @property
    def position(self) -> tuple[int, int]:
        return self.revision, self.followed_revision

    def fields(self) -> dict[str, dict[str, str]]:
        """Return the ConfigMap's content."""
        revisions = {"revision": str(self.revision), "followed_revision": str(self.followed_revision)}
        return {
            "data": {"format_version": FORMAT, **revisions},
            "binaryData": {_TABLE: _compressed(self.table), _FOLLOWED: _compressed(self.followed)},
        }


def now() -> int:
    return int(time.time() * 1000)


def with_removed(removed: str, old: str, new: str, limit: int = MOST_REMOVED) -> str:
    """Return the list of removed entries, one for each name, after a change from `old` to `new`."""
    staying = pairs(entries(new.encode()))
    found = ((name, address) for address, names in entries((removed + old).encode()) for name in names)
    gone = [f"{address} {name}\n" for name, address in dict.fromkeys(found) if (name, address) not in staying]
    return "".join([line for line in gone if is_shareable(line)][-limit:])


def is_shareable(line: str) -> bool:
    try:
        _check_lines(line)
    except ValueError:
        return False
    return True


def shared_rows(text: str, keeps: Sequence[Keep]) -> Rows:
    """Turn each line with a loopback address into a row to keep, so that it stays only where a run has put it."""
    lines, own, positions = [], [], [0]
    for line in text.splitlines(keepends=True):
        if is_shareable(line):
            lines.append(line)
        else:
            names = line.partition("#")[0].split()[1:]
            own.append((len(positions) - 0.5, Keep(names[0], names, position=len(lines), optional=True)))
        positions.append(len(lines))
    for keep in keeps:
        fallback = [address for address in keep.fallback if not _is_own_address(address)]
        own.append((keep.position, keep._replace(position=positions[keep.position], fallback=fallback)))
    return Rows("".join(lines), [keep for _order, keep in sorted(own, key=lambda item: item[0])])


def _is_own_address(address: str) -> bool:
    """Whether an address in its standard spelling leads each machine to itself."""
    return is_loopback(address) or not address.strip("0.:")


def _compressed(record: object) -> str:
    packer = zlib.compressobj(wbits=_GZIP)
    return base64.b64encode(packer.compress(json.dumps(to_wire(record)).encode()) + packer.flush()).decode()


def _expanded(text: str) -> Any:
    unpacker = zlib.decompressobj(_GZIP)
    data = unpacker.decompress(base64.b64decode(text, validate=True), _LARGEST_PART)
    if not unpacker.eof:
        raise ValueError(f"a part is cut short, or larger than {_LARGEST_PART >> 20} MiB")
    return json.loads(data)


def read(config_map: Mapping[str, Any] | None) -> StoredTable:
    """Return the table, or raise Error with why it can't be used."""
    if config_map is None:
        raise Error(f"{TITLE} is missing")
    data, parts = config_map.get("data") or {}, config_map.get("binaryData") or {}
    if not (data or parts):
        raise Error(f"{TITLE} is empty")
    try:
        if data["format_version"] != FORMAT:
            raise Error(
                f"{TITLE} has the format {harmless(data['format_version'], 20)!a}, which this release can't read"
            )
        revisions = [int(_matching(r"[0-9]{1,15}", data[key])) for key in ("revision", "followed_revision")]
        stored = StoredTable(_read_table(parts[_TABLE]), _read_followed(parts[_FOLLOWED]), *revisions)
    except (ValueError, zlib.error) as error:
        raise Error(f"{TITLE} is damaged ({harmless(str(error), 200)})") from None
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise Error(f"{TITLE} is damaged (a part is missing or malformed)") from None
    if stored.revision > now() + CLOCK_TOLERANCE:
        raise Error(f"{TITLE} has a revision that is over a day ahead of this machine's clock")
    return stored


@functools.lru_cache(maxsize=1)
def _read_table(text: str) -> Table:
    def read_rows(data: Mapping[str, Any]) -> Rows:
        rows = from_wire(Rows, data, keeps=list_of(Keep))
        _check_lines(rows.text)
        _check_keeps(rows.keeps, rows.text.count("\n"))
        return rows

    table = from_wire(Table, _expanded(text), rows=read_rows, service_rows=read_rows)
    if not (table.rows.text or table.kept):
        raise ValueError("the table has no line")
    for lines in (table.kept, table.removed, "" if table.load_balancer is None else table.load_balancer):
        _check_lines(lines)
    for name in _words([table.coredns] if table.coredns != "" else [], table.coredns_pods):
        _matching(r"[a-z0-9][a-z0-9.-]*", name)
    _words(table.exempt_from_max_loss, table.patterns)
    try:
        compile_patterns(table.patterns, "it")
    except Error:
        raise ValueError("a pattern of Node names is malformed") from None
    return table._replace(run=int(table.run), service_rows=Rows(*table.service_rows))


def _read_followed(text: str) -> Followed:
    followed = from_wire(Followed, _expanded(text))
    _check_lines(followed.lines)
    _check_lines(followed.removed)
    return followed._replace(nodes_version=int(_matching(r"[0-9]{1,20}", str(followed.nodes_version))))


def _matching(pattern: str, text: str) -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(f"it has {text[:40]!a}")
    return text


def _words(*lists: Sequence[str]) -> list[str]:
    if not all(isinstance(one, (list, tuple)) and all(isinstance(word, str) for word in one) for one in lists):
        raise TypeError
    return [word for one in lists for word in one]


def _check_lines(text: str) -> None:
    """Allow only what a run writes: an address and names in their standard spelling, with one space between."""
    *lines, rest = text.split("\n")
    if rest:
        raise ValueError("a line has no end")
    for line in lines:
        address, *names = line.split(" ")
        if not names or len(line) > MAX_LINE:
            raise ValueError(f"the line {line[:60]!a} is no entry")
        _check_entry([address], names)


def _check_keeps(keeps: Sequence[Keep], most: int) -> None:
    positions = [keep.position for keep in keeps]
    if not all(type(position) is int and 0 <= position <= most for position in positions) or positions != sorted(
        positions
    ):
        raise ValueError("a row to keep is out of place")
    for keep in keeps:
        _words(keep.names, keep.clues, keep.fallback, keep.ready_at, [keep.owner])
        # Without an address, it can only pick lines that the node has, or that were checked.
        _check_entry(keep.fallback, keep.names if keep.fallback else ())


def _check_entry(addresses: Iterable[str], names: Iterable[str]) -> None:
    for address in addresses:
        if normal_address(address) != address or _is_own_address(address):
            raise ValueError(f"it has the address {address[:60]!a}, which is a loopback address or misspelt")
    for name in names:
        if normal_name(name) != name or is_reserved(name):
            raise ValueError(f"it has the name {name[:60]!a}, which is reserved or misspelt")


def refuse_large_loss(old: str, new: str, max_loss: str, exempt: Iterable[str], place: str, confirm: str) -> None:
    """Hold a change of lines to the limit etchosts_max_loss, as a run does with a block."""
    marker, lines = make_marker("# {mark} table"), new.encode().splitlines()
    splice = Splice(b"\n".join([marker.begin, old.encode(), marker.end]), BlockSpec(marker, lambda _blocks: lines))
    refuse_loss(splice, place, loss_limit(max_loss, "etchosts_max_loss"), confirm, set(exempt))


def applied(block: GuardedBlock, own: Following, stored: StoredTable) -> tuple[GuardedBlock, str]:
    """Return the block with whatever is not older in the stored table, and why that is not all of it."""
    table, problem = stored.table, ""
    takes_balancer = own.load_balancer is not None and table.load_balancer is not None
    balancer = table.load_balancer if takes_balancer else own.load_balancer
    lines = table.lines(own.wants_nodes, (balancer or "") + own.extra, block.lines)
    if stored.revision >= own.revision:
        if lines != block.lines:
            passed = pairs(entries(table.removed.encode())) & pairs(entries(block.lines.encode()))
            exempt = [*table.exempt_from_max_loss, *(name for name, _address in passed)]
            refuse_large_loss(block.lines, lines, own.max_loss, exempt, block.path, "a run on this node")
        block = block._replace(lines=lines, exempt_from_max_loss=list(table.exempt_from_max_loss))
        own = own._replace(revision=stored.revision, load_balancer=balancer)
    elif lines != block.lines:
        problem = f"{TITLE} has the revision {stored.revision}, which is older than this node's {own.revision}"
    if stored.position >= own.followed_at:
        followed = stored.followed.lines if own.wants_nodes else ""
        own = own._replace(followed=followed, patterns=list(table.patterns), followed_at=stored.position)
    elif stored.followed.lines != own.followed and own.wants_nodes:
        problem = problem or f"{TITLE} has an older list of followed Nodes than this node"
    return block._replace(following=own), problem
