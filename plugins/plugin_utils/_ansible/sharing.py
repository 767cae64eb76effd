# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""For hosts that can't see one another's registered results yet: under `throttle`, `serial` or the free strategy.

Ansible runs each task on each host in a process of its own. These files are in its temp folder, which it deletes.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from ansible import constants

T = TypeVar("T")


class SharedValue:
    """One JSON value, or None."""

    def __init__(self, *name: object) -> None:
        folder = Path(constants.DEFAULT_LOCAL_TMP)  # type: ignore[attr-defined]
        self._path = folder / f"kubehosts-{hashlib.sha256(ascii(name).encode()).hexdigest()[:32]}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._path.with_suffix(".lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def get(self) -> Any:
        return json.loads(self._path.read_text()) if self._path.exists() else None

    def set(self, value: object) -> None:
        partial = self._path.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(value))
        partial.replace(self._path)

    def once(self, make: Callable[[], T]) -> T:
        """Return what the first caller made."""
        with self.locked():
            if self.get() is None:
                self.set(make())
            value: T = self.get()
            return value
