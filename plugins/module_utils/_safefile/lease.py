# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a file at a moment when nobody is writing it, with the kernel's leases as the proof."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time
from typing import NamedTuple

from .._base.errors import Error

MAX_BYTES = 256 << 20
READ = fcntl.F_RDLCK
WRITE = fcntl.F_WRLCK

# How long a file must lie still before it counts as finished: with no lease to ask, and while a writer has it open.
STILL_UNPROVEN = 0.25
_STILL_HELD = 5.0


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Error(f"it would take {size:,} bytes, and the limit is {MAX_BYTES >> 20} MiB. Serve that much from DNS")


def pause() -> None:
    """Sleep for up to 2 ms, unevenly, so as not to fall into step with another writer."""
    time.sleep(os.urandom(1)[0] / 128_000)


def take_lease(fd: int, kind: int, patience: float = 0.0) -> bool | None:
    """Return whether the lease is ours, or None where there are no leases.

    The kernel grants READ while nobody has the file open for writing, and WRITE while nobody else has it open at all.
    Those whom the lease excludes then wait in open().
    """
    deadline = time.monotonic() + patience
    while True:
        try:
            # A waiting opener signals the holder. SIGIO would kill us; SIGURG is ignored by default.
            fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(fd, fcntl.F_SETLEASE, kind)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            pause()
        except (OSError, AttributeError):
            return None


def drop_lease(fd: int) -> None:
    with contextlib.suppress(OSError, AttributeError):
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)


def read_all(fd: int) -> bytes:
    check_size(os.fstat(fd).st_size)
    with open(fd, "rb", buffering=0, closefd=False) as stream:
        stream.seek(0)
        return stream.readall()


class _Look(NamedTuple):
    # As take_lease returns it.
    leased: bool | None
    data: bytes
    changed_at: float


def _look(source: str | int) -> _Look:
    # A path is open only for the moment: waiting with it open would deny another run its write lease.
    with open(source, "rb", buffering=0, closefd=isinstance(source, str)) as stream:
        fd = stream.fileno()
        leased = take_lease(fd, READ)
        try:
            return _Look(leased, read_all(fd), os.fstat(fd).st_ctime)
        finally:
            if leased:
                drop_lease(fd)


def read_finished(source: str | int, timeout: float, empty_seconds: float = STILL_UNPROVEN) -> bytes:
    """Return the content behind a path or a read-only descriptor, never a write that is under way."""
    started = time.monotonic()
    unchanged_since = started
    previous = None
    while True:
        leased, data, changed_at = _look(source)
        if leased and data:
            return data
        now = time.monotonic()
        if previous != (changed_at, data):
            previous = (changed_at, data)
            unchanged_since = now
        still = now - unchanged_since
        # An empty file is watched whatever its age: `: >hosts; cat new >>hosts` closes it in between.
        if data:
            still = max(still, time.time() - changed_at)
        if leased is not False and still >= (STILL_UNPROVEN if data else empty_seconds):
            return data
        if leased is False and still >= _STILL_HELD and data.endswith(b"\n"):
            return data
        if now - started >= max(timeout, 2 * empty_seconds):
            raise Error(f"another process is still writing it after {timeout:g} s. Find it with fuser, or wait longer")
        pause()
