# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The ways to write where two names can't be exchanged."""

from __future__ import annotations

import contextlib
import os

from .disk import is_file_of, opened, overwrite, padded_size, remove, rewrite_in_place, sync_folder, write_new
from .lease import drop_lease, read_all
from .rewrite import stand_in
from .writer import Retired

_JOURNAL = "journal"


def create(path: str, content: bytes, like: int | None = None) -> bool:
    """Make the file appear whole. Return False if someone else made it first."""
    spare = stand_in(path, "first")
    write_new(spare, content, like)
    try:
        os.link(spare, path)
    except FileExistsError:
        return False
    except OSError:
        # The filesystem has no hard links.
        os.rename(spare, path)
    finally:
        remove(spare)
    sync_folder(path)
    return True


def by_rename(path: str, fd: int, old: bytes, new: bytes, retired: list[Retired]) -> bool:
    """Put a new file in the old one's place, which cuts mounts off. Return False if another writer came first."""
    spare = stand_in(path, "rename")
    write_new(spare, new, like=fd)
    try:
        drop_lease(fd)
        if not is_file_of(path, fd) or read_all(fd) != old:
            return False
        # Whoever has the old file open is about to write to a file without a name.
        retired.append(Retired(os.open(path, os.O_RDONLY), old))
        os.rename(spare, path)
    finally:
        remove(spare)
    sync_folder(path)
    return True


def in_place(path: str, fd: int, old: bytes, new: bytes, leased: bool | None, journal: bool) -> bool:
    """Overwrite the file, with a record beside it from which `mend` can finish the job."""
    record = stand_in(path, _JOURNAL)
    if journal:
        write_new(record, b"%d %d\n%b%b" % (len(old), len(new), old, new), mode=0o600)
        sync_folder(path)
    untouched = read_all(fd) == old
    try:
        if untouched:
            overwrite(fd, old, new, leased)
    finally:
        if journal and (not untouched or read_all(fd) in (old, new)):
            remove(record)
    return untouched


def is_torn(content: bytes, old: bytes, new: bytes) -> bool:
    """Whether the content is what a write of `new` over `old` leaves when it is cut short."""
    size = padded_size(old, new)
    if content in (old, new) or not len(old) <= len(content) <= size:
        return False
    padded = new.ljust(size, b"\n")
    differences = (offset for offset, byte in enumerate(content) if byte != padded[offset])
    written = next(differences, len(content))
    return content[written:] == old.ljust(size, b"\n")[written : len(content)]


def mend(path: str, leftover: str) -> bool:
    """If `leftover` records an overwrite that was cut short, finish it."""
    if leftover != stand_in(path, _JOURNAL) or os.lstat(leftover).st_uid != os.geteuid():
        return False
    with opened(leftover, os.O_RDONLY) as fd, open(fd, "rb", closefd=False) as record:
        sizes = record.readline().split()
        body = record.read()
    with contextlib.suppress(ValueError, FileNotFoundError):
        old_size, new_size = map(int, sizes)
        old = body[:old_size]
        new = body[old_size:]
        if len(new) == new_size:
            with opened(path, os.O_RDWR) as fd:
                return rewrite_in_place(fd, lambda content: new if is_torn(content, old, new) else content)
    return False
