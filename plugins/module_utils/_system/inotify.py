# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Wait until some files change, with inotify."""

from __future__ import annotations

import contextlib
import ctypes
import fnmatch
import os
import select
import struct
import time
from typing import Iterator, Sequence

# IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_DELETE_SELF, IN_MOVE_SELF
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_EVENT = struct.Struct("iIII")
# etcd-manager and kops read the file again up to 20 ms after a write, and write once more if it differs.
_QUIET_SECONDS = 0.05
# A file that is never quiet is looked at all the same.
_LONGEST_DELAY = 0.3
_WITHOUT_INOTIFY = 0.25


class FileWatch:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._fd = -1
        # For each watch, the names that matter in its folder.
        self._names: dict[int, set[bytes]] = {}
        self._woken, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        # Why it has to poll, if it has to. Busy nodes do run out of inotify instances.
        self.problem = ""

    def set_paths(self, paths: Sequence[str]) -> None:
        """Watch the files that the paths name now. A watch on a file dies with it, so their folders are watched too.

        A file's name may be a shell pattern.
        """
        self.problem = ""
        if self._fd < 0:
            self._fd = self._checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        if self._fd < 0:
            return
        names: dict[int, set[bytes]] = {}
        for path in map(os.fsencode, {*paths, *map(os.path.realpath, paths)}):
            folder, name = os.path.split(path)
            watch = self._checked(self._libc.inotify_add_watch(self._fd, folder, _CHANGES))
            names.setdefault(watch, set()).add(name)
            # A mount point's folder hears nothing of a write from outside.
            names.setdefault(self._libc.inotify_add_watch(self._fd, path, _CHANGES), set())
        names.pop(-1, None)
        for watch in self._names.keys() - names.keys():
            self._libc.inotify_rm_watch(self._fd, watch)
        self._names = names

    def _checked(self, result: int) -> int:
        if result < 0:
            self.problem = os.strerror(ctypes.get_errno())
        return result

    def wake(self) -> None:
        """End a wait. This is safe from another thread, and from a signal handler."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._waker, b".")

    def wait(self, timeout: float) -> float:
        """Return once a change has been followed by quiet, or after the timeout. The result is when the change came."""
        changed = self._changes_within(min(timeout, _WITHOUT_INOTIFY) if self.problem else timeout)
        first = time.monotonic()
        while changed and time.monotonic() - first < _LONGEST_DELAY:
            changed = self._changes_within(_QUIET_SECONDS)
        return first

    def _changes_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            descriptors = {self._fd, self._woken} - {-1}
            ready, _writable, _failed = select.select(descriptors, (), (), max(deadline - time.monotonic(), 0))
            if self._woken in ready:
                os.read(self._woken, 1 << 16)
                return True
            # An event with no name is about a watched file itself, or says that the queue has overflowed.
            if ready and any(not name or self._matters(watch, name) for watch, name in self._events()):
                return True
            if time.monotonic() >= deadline:
                return False

    def _matters(self, watch: int, name: bytes) -> bool:
        return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for pattern in self._names.get(watch, ()))

    def _events(self) -> Iterator[tuple[int, bytes]]:
        """Yield the watch and the file's name of each event that has come."""
        data = os.read(self._fd, 1 << 16)
        start = 0
        while start < len(data):
            watch, _mask, _cookie, length = _EVENT.unpack_from(data, start)
            start += _EVENT.size + length
            yield watch, data[start - length : start].rstrip(b"\0")
