# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's folder, which only root can enter, and the records in it."""

from __future__ import annotations

import contextlib
import enum
import fnmatch
import json
import os
import zlib
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from .._base.errors import Error
from .._base.records import from_wire, record_of, to_wire
from .._hosts.defaults import MAX_LOSS, ROLE_MARKER, SYSTEM_PATH
from .._hosts.table import Lines, Revision, Table, Wants
from .._nodefile.records import Desired, Witness
from .._safefile.disk import remove, replace_file
from .migrations import STATE_MIGRATIONS, STATUS_MIGRATIONS, Migration
from .places import FOLDER

# A run writes these. Each guarded block has a state file, the first called STATE. A guard that follows the cluster or
# its Nodes writes that too, under the same lock.
PROGRAM = "guard.pyz"
STATE = "state.json"
STATES = "state*.json"
# A control plane's token.
ACCESS = "access.json"
# What runs have told the operator: the number of repairs, and the names of the saved copies.
REPORTED_REPAIRS = "seen.json"
REPORTED_COPIES = "seen-copies.json"
# The guard writes these.
STATUS = "status.json"
LAST_GOOD = "hosts"


class LaterFormatError(Error):
    """A later release has written the file."""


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

    # Of the last stored table that it has applied.
    revision: Revision = Revision()
    max_loss: str = MAX_LOSS
    wants: Wants = Wants()
    # From that table: the patterns of Nodes to follow, and the apiservers to try if kubelet's does not answer.
    patterns: Sequence[str] = ()
    apiservers: Sequence[Sequence[Any]] = ()
    # The names that a run gave new addresses while it could not store them, and the first stored revision that the
    # guard has seen since. That one may be from before the run, so only a later whole run takes the names back.
    unstored: Sequence[str] = ()
    unstored_at: int = 0

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Following:
        return from_wire(cls, data, revision=record_of(Revision), wants=record_of(Wants))


class GuardedBlock(NamedTuple):
    """A state file. The fields from `path` on are as the last run had them in its Desired."""

    settings: Settings = Settings()
    # The block's final lines, and those of the followed Nodes. None where only the hosts file has the latter.
    lines: str = ""
    followed: str | None = ""
    following: Following | None = None
    release: str = ""
    path: str = SYSTEM_PATH
    own_names: Sequence[str] = ()
    control_plane: bool = False
    kubeconfig: str | None = None
    adopt: Sequence[str] = ()
    on_conflict: str = "warn"
    on_own_loopback: str = "keep"
    exempt_from_max_loss: Sequence[str] = ()
    override_machine_config: bool = False
    system: bool = False
    cloud_init: str = "template"

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> GuardedBlock:
        return from_wire(cls, data, settings=Settings.from_wire, following=Following.from_wire)

    @property
    def patterns(self) -> list[str]:
        """The patterns of the Nodes to follow. Where it has a stored table, that has the last word."""
        if self.following and self.following.revision.number:
            return list(self.following.patterns)
        return list(self.settings.follow_nodes)

    @property
    def watches_nodes(self) -> bool:
        return self.control_plane and bool(self.settings.follow_nodes)

    @property
    def has_followed_nodes(self) -> bool:
        """Whether the file's second block is this block's."""
        return self.watches_nodes or self.following is not None

    def had(self) -> Lines:
        return Lines(self.lines, self.followed or "")

    def witness(self) -> Witness:
        following = self.following or Following()
        return Witness(
            self.lines,
            self.followed or "",
            has_block=True,
            is_guarded=True,
            follows_cluster=self.settings.follow_cluster,
            patterns=self.settings.follow_nodes,
            revision=following.revision.number,
            has_unstored_lines=bool(following.unstored),
        )

    def desired(self) -> Desired:
        # These lines have passed the limit etchosts_max_loss. An old copy of the file must not make it refuse them.
        desired = Desired(marker=self.settings.marker, table=Table(self.lines), has_passed_max_loss=True)
        return desired._replace(**{name: getattr(self, name) for name in POLICIES})

    def encoded(self) -> bytes:
        return encoded(self, STATE_MIGRATIONS)


POLICIES = GuardedBlock._fields[GuardedBlock._fields.index("path") :]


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
    # Whether it is watching the cluster's table, and whether it waits for kubelet to have credentials for that.
    watches_table: bool = False
    awaits_credentials: bool = False
    # The revisions that the file has.
    revision: int = 0
    followed_revision: int = 0

    def encoded(self) -> bytes:
        return encoded(self, STATUS_MIGRATIONS)


class Access(NamedTuple):
    """A control plane's token, and its own apiserver."""

    address: str
    port: int
    ca: str
    token: str

    def __repr__(self) -> str:
        return f"Access({self.address}, {self.port})"


class TokenState(str, enum.Enum):
    # Create the account, its role and its token, and wait for the guard to list the Nodes.
    PRESENT = "present"
    # Only try the stored token.
    CHECKED = "checked"
    # Remove those objects unless another control plane uses them.
    RELEASED = "released"
    # Remove them in any case.
    ABSENT = "absent"


class GuardResult(NamedTuple):
    """The guard as the visit leaves it."""

    changed: bool = False
    active: bool = False
    # Whether its program is not this release's, and whether the run is to install that one.
    is_outdated: bool = False
    needs_program: bool = False
    # Whether it has patterns of Nodes to follow, and whether it had a token before the visit.
    follows: bool = False
    had_access: bool = False
    followed: Sequence[str] = ()
    # Whether this run's block follows the cluster's table, whether it did before the visit, and whether any block does.
    follows_cluster: bool = False
    followed_cluster: bool = False
    needs_table: bool = False


def checksum(value: object) -> int:
    return zlib.crc32(json.dumps(to_wire(value), sort_keys=True).encode())


def encoded(record: object, migrations: Sequence[Migration] = ()) -> bytes:
    stored = {"format": 1 + len(migrations), "checksum": checksum(record), "data": to_wire(record)}
    return json.dumps(stored, indent=1).encode()


class States(NamedTuple):
    """The state files by name, as what they hold or as why they can't be used."""

    blocks: Mapping[str, GuardedBlock]
    unusable: Mapping[str, str]
    # The names of those that can't be used since a later release wrote them.
    of_later_format: Sequence[str] = ()

    def follower(self) -> GuardedBlock | None:
        """Return the one block that follows the cluster's table."""
        return next((block for block in self.blocks.values() if block.following), None)

    def owner_of_followed(self) -> str | None:
        """Return the name of the state file whose block has the followed Nodes."""
        names = [name for name, block in self.blocks.items() if block.has_followed_nodes]
        return min(names, key=lambda name: self.blocks[name].following is None, default=None)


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
                raise LaterFormatError(
                    f"{self.path(name)} has format {stored['format']:d}, which a later release wrote"
                )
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

    def states(self) -> States:
        blocks = {}
        unusable = {}
        of_later_format = []
        for name in self.names(STATES) or [STATE]:
            try:
                blocks[name] = GuardedBlock.from_wire(self.load(name, STATE_MIGRATIONS))
            except Error as error:
                unusable[name] = str(error)
                if isinstance(error, LaterFormatError):
                    of_later_format.append(name)
        return States(blocks, unusable, of_later_format)

    def status(self) -> Status:
        def read_settings(by_name: Mapping[str, Any]) -> dict[str, Settings]:
            return {name: Settings.from_wire(stored) for name, stored in by_name.items()}

        return from_wire(Status, self.load_or(STATUS, {}, STATUS_MIGRATIONS), settings=read_settings)

    def access(self) -> Access:
        return from_wire(Access, self.load(ACCESS))

    def write(self, name: str, content: bytes | None) -> None:
        """Replace a file of the folder, unless it has this content. None removes the file."""
        if content is None:
            remove(self.path(name))
        elif content != self.read(name):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            replace_file(self.path(name), content)

    @contextlib.contextmanager
    def undone_on_failure(self, changes: dict[str, tuple[bytes | None, bytes | None]]) -> Iterator[None]:
        """Put the files back if the body fails.

        `changes` has, or gets, each written file's content before and after.
        """
        try:
            yield
        except BaseException:
            for name, (before, after) in changes.items():
                # Between two turns at the hosts file's lock, a later run may have stored its own.
                if self.read(name) == after:
                    self.write(name, before)
            raise
