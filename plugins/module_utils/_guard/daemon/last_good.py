# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A copy of the file as it was when last found right, with its owner, mode and label."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator

from ..._hosts.block import Marker, blank_out, find_blocks
from ..._hosts.followed import FOLLOWED
from ..._safefile import backup
from ..._safefile.disk import opened, remove
from ..._safefile.lease import read_all
from ..._safefile.rewrite import leftovers
from ..state import LAST_GOOD, Store, replace


class LastGood:
    def __init__(self, store: Store) -> None:
        self._path = store.path(LAST_GOOD)
        self._copied: tuple[int, int] | None = None
        self.content = store.read(LAST_GOOD) or b""
        for leftover in leftovers(self._path):
            remove(leftover)

    @contextlib.contextmanager
    def attributes(self) -> Iterator[int | None]:
        with contextlib.ExitStack() as stack:
            yield stack.enter_context(opened(self._path, os.O_RDONLY)) if os.path.exists(self._path) else None

    def keep(self, path: str, content: bytes) -> None:
        self.content = content
        with contextlib.suppress(FileNotFoundError), opened(os.path.realpath(path), os.O_RDONLY) as fd:
            status = os.fstat(fd)
            # A file with other content has been replaced again, and its mode is not the good one's.
            if self._copied != (status.st_ino, status.st_ctime_ns) and read_all(fd) == content:
                replace(self._path, content, like=fd)
                self._copied = (status.st_ino, status.st_ctime_ns)

    def lines_lost(self, content: bytes, marker: Marker) -> int:
        """Return how many of the lines that others wrote are not in `content`."""
        ours = [block for one in (marker, FOLLOWED) for block in find_blocks(self.content, one)[0]]
        return len(_lines(blank_out(self.content, ours)) - _lines(content))

    def set_aside(self) -> str:
        """Keep the copy under a name that the next good file will not take, and return that."""
        with self.attributes() as like:
            name = backup.save(self._path, self.content, like)
        backup.prune(self._path, name)
        return name


def _lines(data: bytes) -> set[bytes]:
    return {b" ".join(line.split()) for line in data.split(b"\n")} - {b""}
