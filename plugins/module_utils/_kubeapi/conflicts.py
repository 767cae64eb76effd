# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Write an object that others write too."""

from __future__ import annotations

import contextlib
from typing import Callable, TypeVar

from .._base.errors import Error

WRITE_TRIES = 5

T = TypeVar("T")


class WriteConflictError(Error):
    """Somebody else has changed the object since it was read."""


def retry_on_conflict(read_and_write: Callable[[], T], title: str, tries: int = WRITE_TRIES) -> T:
    """Call the function until it raises no WriteConflictError, and return its result. `title` names the object."""
    for _try in range(tries):
        with contextlib.suppress(WriteConflictError):
            return read_and_write()
    raise Error(f"Somebody else changed {title} before each of {tries} tries to write it.")
