# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's folder, which only root can enter, and the records in it."""

from __future__ import annotations

import contextlib
import fnmatch
import json
import os
import zlib
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from .._base.errors import Error
from .._base.records import from_wire, to_wire
from .._hosts.defaults import MAX_LOSS, ROLE_MARKER, SYSTEM_PATH
from .._nodefile.records import Desired
from .._safefile.disk import remove, replace_file

FOLDER = "/var/lib/kubehosts"
# A run writes these. Each guarded block has a state file, the first called STATE. A guard that follows the cluster
# writes that too, under the same lock.
PROGRAM, STATE, STATES = "guard.pyz", "state.json", "state*.json"
# A control plane's token for the Nodes, and any node's for reading the cluster's table.
ACCESS, TABLE_ACCESS = "access.json", "access-table.json"
# What runs have told the operator: the number of repairs, and the names of the saved copies.
REPORTED_REPAIRS, REPORTED_COPIES = "seen.json", "seen-copies.json"
# The guard writes these.
STATUS, LAST_GOOD = "status.json", "hosts"
# A revision of the cluster's table is a time in milliseconds. One far ahead would keep every later one out.
CLOCK_TOLERANCE = 24 * 3600 * 1000

Migration = Callable[[Any], Any]


class Settings(NamedTuple):
    """Which block is meant, and what stays as it is when a run leaves the variable unset."""

    marker: str = ROLE_MARKER
    follow_nodes: tuple[str, ...] = ()
    metrics_folder: str = ""
    follow_cluster: bool = False

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Settings:
        return from_wire(cls, data, follow_nodes=tuple)


class Following(NamedTuple):
    """What a block that follows the cluster's table needs of its node, and how far it has come."""

    # Of its lines: the revision that they came with, or the start of the run that wrote them.
    revision: int = 0
    max_loss: str = MAX_LOSS
    wants_nodes: bool = True
    # The load balancer's line, if the node wants one, and then the node's own entries.
    load_balancer: str | None = None
    extra: str = ""
    # The followed Nodes' lines and patterns, and the object's two revisions at which it had them.
    followed: str = ""
    patterns: Sequence[str] = ()
    followed_at: tuple[int, int] = (0, 0)


class GuardedBlock(NamedTuple):
    """A state file. The fields from `path` on are as the last run had them in its Desired."""

    settings: Settings = Settings()
    # The block's final lines.
    lines: str = ""
    following: Following | None = None
    path: str = SYSTEM_PATH
    own_names: Sequence[str] = ()
    adopt: Sequence[str] = ()
    on_conflict: str = "warn"
    on_own_loopback: str = "keep"
    exempt_from_max_loss: Sequence[str] = ()
    override_machine_config: bool = False
    system: bool = False
    cloud_init: str = "template"

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> GuardedBlock:
        def read_following(found: Mapping[str, Any]) -> Following:
            return from_wire(Following, found, followed_at=tuple)

        return from_wire(cls, data, settings=Settings.from_wire, following=read_following)

    def desired(self) -> Desired:
        # These lines have passed the limit etchosts_max_loss. An old copy of the file must not make it refuse them.
        desired = Desired(marker=self.settings.marker, table=self.lines, max_loss="100%")
        return desired._replace(**{name: getattr(self, name) for name in POLICIES})

    def encoded(self) -> bytes:
        return encoded(self, _STATE_MIGRATIONS)


POLICIES = GuardedBlock._fields[GuardedBlock._fields.index("path") :]


def _settings_of_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "marker": data.get("marker", ""),
        "follow_nodes": data["follow_nodes"] or (),
        "metrics_folder": data["guard_metrics"] or "",
    }


def _state_of_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    renamed = {"settings": _settings_of_format_1(data), "lines": data["table"]}
    return {**data, **renamed, "exempt_from_max_loss": data.get("released", ())}


def _status_of_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    problems = {"file": data["problem"], "nodes": data["api_problem"]}
    return {
        **data,
        "settings": {STATE: _settings_of_format_1(data)},
        "problems": {part: text for part, text in problems.items() if text},
        "other_writer": data["rival"],
    }


_STATE_MIGRATIONS, _STATUS_MIGRATIONS = (_state_of_format_1,), (_status_of_format_1,)


class Status(NamedTuple):
    pid: int = 0
    # By the name of the state file, for a run that finds that file damaged.
    settings: Mapping[str, Settings] = {}
    # The checksum of the state files at the last look, and whether the pods have had one since the start.
    looked_with: int = 0
    looked_at_pods: bool = False
    file_right: bool = False
    repairs: int = 0
    last_repair: str = ""
    last_repair_at: float = 0
    last_repair_seconds: float = 0
    # Why it can't do a part of its work, by that part: file, pods, storage, nodes, watch, table or publishing.
    problems: Mapping[str, str] = {}
    stale_pods: int = 0
    # What is known of the program that it has backed off from.
    other_writer: str = ""
    followed: int = 0
    # The checksum of the access by which the Nodes in the file were listed.
    listed_with: int = 0
    # The checksum of the access by which it watches the cluster's table, and the revisions that the file has.
    watches_table_with: int = 0
    revision: int = 0
    followed_revision: int = 0

    def encoded(self) -> bytes:
        return encoded(self, _STATUS_MIGRATIONS)


class Access(NamedTuple):
    # Of this node's own apiserver, or, for the table, of the one that kubelet uses.
    address: str
    port: int
    ca: str
    token: str
    # The addresses and ports to try when that one does not answer.
    other_servers: tuple[tuple[str, int], ...] = ()

    def fingerprint(self) -> int:
        """Return what is alike on all nodes that were given the same token."""
        return checksum((self.ca, self.token, self.other_servers))

    def __repr__(self) -> str:
        return f"Access({self.address}, {self.port})"


class GuardResult(NamedTuple):
    """The guard as the visit leaves it."""

    changed: bool = False
    active: bool = False
    # The CRC-32 of its program. 0 if there is none, or the visit has seen to it.
    program: int = 0
    # Whether that program is too old to read the state that the visit has stored.
    needs_program: bool = False
    # Whether it has patterns of Nodes to follow, and whether it had a token before the visit.
    follows: bool = False
    had_access: bool = False
    followed: Sequence[str] = ()
    # Whether this run's block follows the cluster's table, whether any block does, and whether it had the whole
    # table before the visit.
    follows_cluster: bool = False
    needs_table: bool = False
    had_table: bool = False
    # The revision of its lines, and the fingerprint of its token for the table if it is watching with that.
    revision: int = 0
    table_token: int = 0


def checksum(value: object) -> int:
    return zlib.crc32(json.dumps(to_wire(value), sort_keys=True).encode())


def encoded(record: object, migrations: Sequence[Migration] = ()) -> bytes:
    stored = {"format": 1 + len(migrations), "checksum": checksum(record), "data": to_wire(record)}
    return json.dumps(stored, indent=1).encode()


class States(NamedTuple):
    """The state files by name, as what they hold or as why they can't be used."""

    blocks: Mapping[str, GuardedBlock]
    unusable: Mapping[str, str]

    def follower(self) -> tuple[str, GuardedBlock, Following] | None:
        """Return the one block that follows the cluster's table, with the name of its file."""
        return next(((name, block, block.following) for name, block in self.blocks.items() if block.following), None)


class Store(NamedTuple):
    folder: str = FOLDER

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def names(self, pattern: str) -> list[str]:
        try:
            return sorted(fnmatch.filter(os.listdir(self.folder), pattern))
        except (FileNotFoundError, PermissionError):
            return []

    def read(self, name: str) -> bytes | None:
        try:
            with open(self.path(name), "rb") as stream:
                return stream.read()
        except FileNotFoundError:
            return None

    def load(self, name: str, migrations: Sequence[Migration] = ()) -> Any:
        """Return a record's fields in the latest format. The Error never quotes the file."""
        try:
            content = self.read(name)
            stored = json.loads(content or b"")
            if stored["format"] > 1 + len(migrations):
                raise Error(f"{self.path(name)} has format {stored['format']:d}, which a later release wrote")
            if stored["format"] >= 1 and stored["checksum"] == checksum(stored["data"]):
                data = stored["data"]
                for migrate in migrations[stored["format"] - 1 :]:
                    data = migrate(data)
                return data
        except OSError as error:
            raise Error(f"{self.path(name)} can't be read ({error.strerror})") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        raise Error(f"{self.path(name)} is {'missing' if content is None else 'damaged'}")

    def load_or(self, name: str, default: Any, migrations: Sequence[Migration] = ()) -> Any:
        try:
            return self.load(name, migrations)
        except Error:
            return default

    def has_status_of_format_1(self) -> bool:
        return self.load_or(STATUS, None) is not None

    def states(self) -> States:
        blocks, unusable = {}, {}
        for name in self.names(STATES) or [STATE]:
            try:
                blocks[name] = GuardedBlock.from_wire(self.load(name, _STATE_MIGRATIONS))
            except Error as error:
                unusable[name] = str(error)
        return States(blocks, unusable)

    def status(self) -> Status:
        def read_settings(found: Mapping[str, Any]) -> dict[str, Settings]:
            return {name: Settings.from_wire(one) for name, one in found.items()}

        return from_wire(Status, self.load_or(STATUS, {}, _STATUS_MIGRATIONS), settings=read_settings)

    def access(self, name: str = ACCESS) -> Access:
        return from_wire(Access, self.load(name), other_servers=lambda servers: tuple(map(tuple, servers)))

    def write(self, name: str, content: bytes | None) -> None:
        """None removes the file."""
        if content is None:
            remove(self.path(name))
        elif content != self.read(name):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            replace_file(self.path(name), content)

    @contextlib.contextmanager
    def undone_on_failure(self, changes: dict[str, tuple[bytes | None, bytes | None]]) -> Iterator[None]:
        """`changes` has, or gets, each written file's content before and after."""
        try:
            yield
        except BaseException:
            for name, (before, after) in changes.items():
                # Between two turns at the hosts file's lock, a later run may have stored its own.
                if self.read(name) == after:
                    self.write(name, before)
            raise
