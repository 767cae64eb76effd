# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The hosts file as it was when last found right, and the copies of it from before others' lines were destroyed."""

from __future__ import annotations

import contextlib
import os
from typing import Iterable, Iterator

from .._hosts.block import Marker, without_blocks
from .._hosts.syntax import entries, lines_naming, pairs, parse_line
from .._safefile.backup import KEEP, backup_name
from .._safefile.disk import opened, remove, replace_file, sync_folder
from .._safefile.lease import read_all
from .._safefile.rewrite import leftovers
from .state import LAST_GOOD, REPORTED_COPIES, Store

# As a set of lines, a megabyte takes about five.
_SLICE = 1 << 20


def missing_lines(old: bytes, new: bytes) -> Iterator[bytes]:
    """Yield the lines of `old` that `new` lacks. An entry counts only if one of its names is lost."""
    position = 0
    for part in _slices(old):
        # Most of a large file is as it was, and comes in the same order.
        offset = new.find(part[:4096], position)
        if (
            offset >= 0
            and new.startswith(part, offset)
            and part.endswith(b"\n")
            and (not offset or new[offset - 1] == ord("\n"))
        ):
            position = offset + len(part)
            continue
        lines = dict.fromkeys(part.split(b"\n"))
        for other in _slices(new):
            for line in lines.keys() & other.split(b"\n"):
                del lines[line]
        names = {name for entry in entries(b"\n".join(lines)) for name in entry.names}
        present = pairs(line.entry for line in lines_naming(new, names)) if names else set()
        parsed = ((line.strip(), parse_line(line)) for line in lines)
        yield from (line for line, entry in parsed if line and not (entry and pairs([entry]) <= present))


def missing_entries(old: bytes, new: bytes) -> Iterator[bytes]:
    return filter(parse_line, missing_lines(old, new))


def _slices(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _SLICE) + 1 or len(data)
        yield data[start:end]
        start = end


def saved_copies(store: Store) -> list[str]:
    """Return their names, the oldest first."""
    return store.names(f"{LAST_GOOD}.kubehosts-*~")


def unreported_copies(store: Store) -> list[str]:
    reported = store.load_or(REPORTED_COPIES, [])
    return [name for name in saved_copies(store) if name not in reported]


class LastGood:
    """The copy has the file's owner, mode and label too."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.path(LAST_GOOD)
        self.content = store.read(LAST_GOOD) or b""
        self._is_on_disk = True
        # The inode and ctime of the file that was copied last.
        self._copied: tuple[int, int] | None = None
        # Where the content has been saved, if it has, and what a full disk has kept from being saved.
        self._saved_as = ""
        self._unsaved: dict[str, bytes] = {}
        self._prune_is_due = False
        for leftover in leftovers(self._path):
            remove(leftover)

    @contextlib.contextmanager
    def attributes(self) -> Iterator[int | None]:
        with contextlib.ExitStack() as stack:
            yield stack.enter_context(opened(self._path, os.O_RDONLY)) if os.path.exists(self._path) else None

    def save(self, markers: Iterable[Marker]) -> str:
        """Keep the content under a name that the next good file will not take, and return that path."""
        if self._saved_as:
            return self._saved_as
        self._saved_as = backup_name(self._path)
        self._prune_is_due = True
        with contextlib.suppress(OSError):
            # A second name takes no room, so this works on a full disk too.
            os.link(self._path, self._saved_as)
            sync_folder(self._path)
            if self._is_on_disk:
                return self._saved_as
        # Memory must not grow with each repair, so one copy waits for room and collects the others' entries.
        for path, waiting in self._unsaved.items():
            self._unsaved[path] = _extended(waiting, missing_entries(without_blocks(self.content, markers), waiting))
            self._saved_as = path
            return path
        self._unsaved[self._saved_as] = self.content
        return self._saved_as

    def keep(self, path: str, content: bytes, markers: Iterable[Marker]) -> None:
        """Take the content of the file at `path` for the good one. Raise OSError if the disk lags behind."""
        if content != self.content:
            self.content = content
            self._is_on_disk = False
            self._saved_as = ""
        for name in list(self._unsaved):
            replace_file(name, self._unsaved[name])
            del self._unsaved[name]
        with contextlib.suppress(FileNotFoundError), opened(os.path.realpath(path), os.O_RDONLY) as fd:
            status = os.fstat(fd)
            # A file with other content has been replaced again, and its mode is not the good one's.
            if self._copied != (status.st_ino, status.st_ctime_ns) and read_all(fd) == content:
                replace_file(self._path, content, like=fd)
                self._copied = (status.st_ino, status.st_ctime_ns)
                self._is_on_disk = True
        if self._prune_is_due:
            self._prune(list(markers))
            self._prune_is_due = False

    def _prune(self, markers: list[Marker]) -> None:
        """Delete the older copies, but no destroyed entry that has yet to be reported: the oldest collects those."""
        unreported = unreported_copies(self._store)
        collector = ""
        for name in saved_copies(self._store)[:-KEEP]:
            theirs = without_blocks(self._store.read(name) or b"", markers) if name in unreported else b""
            if collector:
                collected = self._store.read(collector) or b""
                further = b"\n".join(missing_entries(theirs, collected))
                self._store.write(collector, _extended(collected, missing_entries(further, self.content)))
            elif any(missing_entries(theirs, self.content)):
                collector = name
                continue
            self._store.write(name, None)


def _extended(data: bytes, lines: Iterable[bytes]) -> bytes:
    added = b"".join(line + b"\n" for line in lines)
    return data + (b"\n" if added and not data.endswith(b"\n") else b"") + added
