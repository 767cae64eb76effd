# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a rewrite of a file takes and gives, and the names of the files beside it."""

from __future__ import annotations

import contextlib
import os
import stat
from enum import Enum
from typing import Callable, ContextManager, NamedTuple

from .._base.errors import Error
from .lease import STILL_UNPROVEN, read_finished


class Rewrite(NamedTuple):
    # From the old content to the new, with None for no file. It may be called often, and may refuse with Error.
    edit: Callable[[bytes | None], bytes | None]
    # Tells this block from the file's others.
    key: bytes
    timeout: float = 30
    # Whether to keep a copy of this old content.
    backup: Callable[[bytes], bool] = lambda old: False
    # Refuses new content with Error. It may read the file, so it never runs under a lease.
    validate: Callable[[bytes], None] | None = None
    # Entered whenever the lock has been taken, and left before it is released.
    locked: Callable[[], ContextManager[None]] = contextlib.nullcontext
    # The caller watches the file, and decides itself whether to repeat a change that has been undone.
    watched: bool = False
    # How long the file must stay empty before that counts as its content.
    empty_seconds: float = STILL_UNPROVEN
    # An open file whose owner, mode and label an empty or missing one gets.
    like: int | None = None


class Method(str, Enum):
    """How a file was written. The module hosts_block documents the values."""

    NONE = "none"
    CREATE = "create"
    EXCHANGE = "exchange"
    EXCHANGE_UNLEASED = "exchange_unleased"
    IN_PLACE = "in_place"
    RENAME = "rename"

    def __str__(self) -> str:
        # Otherwise it would print differently from Python 3.11 on.
        return self.value


class Rewritten(NamedTuple):
    before: bytes | None
    after: bytes | None
    method: Method = Method.NONE
    # Why the method is not the best one.
    fallback: str | None = None
    backup_file: str | None = None
    repaired: bool = False

    @property
    def changed(self) -> bool:
        return self.repaired or self.before != self.after


class FileError(Error):
    """A fault of the file or the disk, as opposed to a refusal of the edit."""


def sibling(path: str, suffix: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.{suffix}")


def stand_in(path: str, tag: object = "") -> str:
    """Return a name for a file that exists only during a write."""
    return sibling(path, f"kubehosts-new.{tag}")


def leftovers(path: str) -> list[str]:
    """Return the files of a write that is under way, or that was killed."""
    folder, prefix = os.path.split(stand_in(path))
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.startswith(prefix)]
    except (FileNotFoundError, PermissionError):
        return []


def read(path: str, timeout: float, empty_seconds: float = STILL_UNPROVEN) -> bytes | None:
    """Return the file's finished content, or None if there is no file."""
    try:
        if stat.S_ISREG(os.stat(path).st_mode):
            return read_finished(path, timeout, empty_seconds)
    except FileNotFoundError:
        return None
    except Error as error:
        raise FileError(f"Cannot use {path}: {error}.") from None
    raise FileError(f"{path} is not a regular file. Give the path of a hosts file.")


_WHOLE = 100_000
_STEP = 1024


def _shared(before: bytes, after: bytes) -> int:
    """Return a length that both start with, leaving some of it over as context."""
    limit = min(len(before), len(after))
    size = 0
    while size + _STEP <= limit and before[size : size + _STEP] == after[size : size + _STEP]:
        size += _STEP
    return max(size - _STEP, 0)


def diff(path: str, outcome: Rewritten) -> dict[str, str]:
    """Return the change as Ansible's --diff takes it. Of a large file, that is only the part around the change."""
    before = outcome.before or b""
    after = outcome.after or b""
    header = f"{path} (content)"
    if before == after:
        before = after = b""
    elif max(len(before), len(after)) > _WHOLE:
        # The controller would take minutes to compare a million lines.
        start = before.rfind(b"\n", 0, _shared(before, after)) + 1
        skipped = before.count(b"\n", 0, start)
        header = f"{path} (content from line {skipped + 1})"
        before = before[start:]
        after = after[start:]
        end = before.find(b"\n", len(before) - _shared(before[::-1], after[::-1])) + 1 or len(before)
        shared_tail = len(before) - end
        before = before[:end]
        after = after[: len(after) - shared_tail]
    return {
        "before_header": header,
        "after_header": header,
        "before": before.decode(errors="backslashreplace"),
        "after": after.decode(errors="backslashreplace"),
    }
