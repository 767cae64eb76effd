# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read mount tables, and open what they name without following a link on the way."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple, Sequence


class Mount(NamedTuple):
    id: int
    device: str
    # What is mounted, as a path from the top of its file system.
    root: str
    point: str
    writable: bool


def _unescape(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), field))


def parse(mountinfo: bytes, containing: bytes = b"") -> list[Mount]:
    """Return the mounts whose root has `containing` in it. A root that was deleted keeps its old path."""
    mounts = []
    for line in mountinfo.split(b"\n"):
        fields = line.split(b" ", 6)
        if len(fields) < 7:
            continue
        number, _parent, device, root, point, options, _rest = fields
        if containing in root and number.isdigit():
            root = re.sub(rb"//deleted\Z", b"", root)
            writable = b"rw" in options.split(b",")
            mounts.append(Mount(int(number), os.fsdecode(device), _unescape(root), _unescape(point), writable))
    return mounts


def _rebase(path: str, old: str, new: str) -> str | None:
    """Return the path with the folder `new` in place of `old`, or None if it is not beneath `old`."""
    if not (path + "/").startswith(old.rstrip("/") + "/"):
        return None
    return os.path.join(new, path[len(old) :].lstrip("/")).rstrip("/") or "/"


def paths_to(mount: Mount, table: Sequence[Mount]) -> Iterator[str]:
    """Yield the paths under which the owner of `table` may see what another namespace has mounted."""
    for candidate in table:
        path = _rebase(mount.root, candidate.root, candidate.point) if candidate.device == mount.device else None
        if path:
            yield path


def source_of(path: str, table: Sequence[Mount]) -> tuple[str, str] | None:
    """Return the device and root that a mount of `path` would show."""
    fd = os.open(path, os.O_PATH)
    try:
        wanted = mount_id(fd)
    finally:
        os.close(fd)
    for mount in table:
        root = _rebase(path, mount.point, mount.root) if mount.id == wanted else None
        if root:
            return mount.device, root
    return None


def mount_id(fd: int) -> int:
    with open(f"/proc/self/fdinfo/{fd}", "rb") as info:
        return int(info.read().partition(b"mnt_id:")[2].split()[0])


def open_beneath(top: str, path: str) -> int:
    """Return an O_PATH descriptor. A symbolic link in a pod would be resolved against our root, so none is followed."""
    fd = os.open(top, os.O_PATH | os.O_DIRECTORY)
    for name in filter(None, path.split("/")):
        parent = fd
        try:
            fd = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=parent)
        finally:
            os.close(parent)
    return fd


def reopen(fd: int, flags: int) -> int:
    """Open the very file behind an O_PATH descriptor, through the same mount."""
    return os.open(f"/proc/self/fd/{fd}", flags)
