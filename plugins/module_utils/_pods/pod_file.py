# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read and rewrite a hosts file that a container has, and may be writing too."""

from __future__ import annotations

import os
import stat
from typing import NamedTuple

from .._base.errors import Error
from .._hosts import pod_copy
from .._hosts.defaults import SYSTEM_PATH
from .._safefile.disk import overwrite
from .._safefile.lease import WRITE, read_all, read_finished, take_lease
from .._system import mounts
from .._system.processes import Process
from .node_file import NodeFile

# A pod can write to its own copy, and must not be able to make us read without end.
_SLACK = 16 << 20
_WRITER_PATIENCE = 6
_LEASE_PATIENCE = 0.5


class PrivateCopy(NamedTuple):
    content: bytes
    changed_at: float


def read(fd: int, node: NodeFile) -> bytes:
    """Return the content behind an O_PATH descriptor, never a write that is under way."""
    _check_size(fd, node)
    return read_finished(f"/proc/self/fd/{fd}", _WRITER_PATIENCE)


def update(fd: int, seen: bytes, node: NodeFile) -> None:
    """Merge the node's names into the file, in place, unless that could cost the pod a write of its own."""
    writable = mounts.reopen(fd, os.O_RDWR)
    try:
        # With the lease, nobody else can open the file. A process that idly holds it open denies us one.
        leased = take_lease(writable, WRITE, _LEASE_PATIENCE)
        _check_size(writable, node)
        old = read_all(writable)
        # A writer may close the file between emptying and filling it.
        if old == seen or (leased and old.startswith(pod_copy.HEADER) and old.endswith(b"\n")):
            overwrite(writable, old, node.merge(old).content, leased)
    finally:
        os.close(writable)


def _check_size(fd: int, node: NodeFile) -> None:
    limit = 2 * len(node.content) + _SLACK
    if os.fstat(fd).st_size > limit:
        raise Error(f"it is larger than {limit >> 20} MiB")


def private_copy(process: Process, node: NodeFile) -> PrivateCopy | None:
    """Return the hosts file that a process reads, or None if that is the node's own."""
    root = f"/proc/{process.pid}/root"
    try:
        if os.path.samestat(os.stat(root), os.stat("/")) and os.path.samefile(root + SYSTEM_PATH, SYSTEM_PATH):
            return None
        fd = mounts.open_beneath(root, SYSTEM_PATH)
        try:
            status = os.fstat(fd)
            if os.path.samestat(status, os.stat(SYSTEM_PATH)):
                return None
            if not stat.S_ISREG(status.st_mode):
                raise Error("it is not a regular file")
            return PrivateCopy(read(fd, node), status.st_ctime)
        finally:
            os.close(fd)
    except (OSError, Error) as error:
        raise Error(f"Could not read the hosts file of {process.name} (process {process.pid}): {error}") from None
