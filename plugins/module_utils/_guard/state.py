# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's folder, which only root can enter, and the records in it."""

from __future__ import annotations

import json
import os
import zlib
from typing import Any, NamedTuple, Sequence

from .._base.errors import Error
from .._base.records import from_wire, to_wire
from .._safefile.disk import remove, sync_folder, write_new

FOLDER = "/var/lib/kubehosts"
FORMAT = 1
# A run writes these. STATE is a Desired whose table is the block's final lines; SEEN has the repairs it has reported.
PROGRAM, STATE, ACCESS, SEEN = "guard.pyz", "state.json", "access.json", "seen.json"
# The guard writes these.
STATUS, LAST_GOOD = "status.json", "hosts"


class Status(NamedTuple):
    pid: int = 0
    # Its settings, for a run that finds the state damaged.
    follow_nodes: tuple[str, ...] = ()
    guard_metrics: str = ""
    file_right: bool = False
    repairs: int = 0
    last_repair: str = ""
    last_repair_at: float = 0
    last_repair_seconds: float = 0
    # The last copy that has lines which the file then lost, and the number of that repair.
    saved_copy: str = ""
    saved_by: int = 0
    # Why it does not write, whom it has backed off from, and why it does not follow.
    problem: str = ""
    rival: str = ""
    api_problem: str = ""
    followed: int = 0
    # The checksum of the access by which the Nodes in the file were listed.
    listed_with: int = 0


def checksum(value: object) -> int:
    return zlib.crc32(json.dumps(to_wire(value), sort_keys=True).encode())


def encoded(record: object) -> bytes:
    return json.dumps({"format": FORMAT, "checksum": checksum(record), "data": to_wire(record)}, indent=1).encode()


class Store(NamedTuple):
    folder: str = FOLDER

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def read(self, name: str) -> bytes | None:
        try:
            with open(self.path(name), "rb") as stream:
                return stream.read()
        except FileNotFoundError:
            return None

    def load(self, name: str) -> Any:
        """Return a record's fields. The Error never quotes the file."""
        try:
            content = self.read(name)
            stored = json.loads(content or b"")
            if stored["format"] > FORMAT:
                raise Error(f"{self.path(name)} has format {stored['format']:d}, which a later release wrote")
            if stored["checksum"] == checksum(stored["data"]):
                return stored["data"]
        except OSError as error:
            raise Error(f"{self.path(name)} can't be read ({error.strerror})") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        raise Error(f"{self.path(name)} is {'missing' if content is None else 'damaged'}")

    def status(self) -> Status:
        try:
            return from_wire(Status, self.load(STATUS), follow_nodes=tuple)
        except Error:
            return Status()

    def write(self, name: str, content: bytes | None) -> None:
        """None removes the file."""
        os.makedirs(self.folder, 0o700, exist_ok=True)
        if content is None:
            remove(self.path(name))
        elif content != self.read(name):
            replace(self.path(name), content)


def replace(path: str, content: bytes, mode: int = 0o600, like: int | None = None) -> None:
    """Atomically and durably, for a file that has one writer at a time."""
    remove(f"{path}.new")
    write_new(f"{path}.new", content, like, mode)
    os.rename(f"{path}.new", path)
    sync_folder(path)


class Access(NamedTuple):
    # Of this node's own apiserver.
    address: str
    port: int
    ca: str
    token: str

    def __repr__(self) -> str:
        return f"Access({self.address}, {self.port})"


class GuardResult(NamedTuple):
    """The guard as the visit leaves it."""

    changed: bool = False
    active: bool = False
    # The CRC-32 of its program. 0 if there is none, or the visit has seen to it.
    program: int = 0
    # Whether it has patterns of Nodes to follow, and whether it had a token before the visit.
    follows: bool = False
    had_access: bool = False
    followed: Sequence[str] = ()
