# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The lock that our runs, and any program that joins them, take before writing."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import time
import zlib
from typing import Iterator

from .rewrite import FileError, sibling

_SLOTS = 256


class Lock:
    """`flock` on a file beside the hosts file. It is never deleted: a waiter would then lock a file without a name."""

    def __init__(self, path: str, key: bytes) -> None:
        self.name = sibling(path, "lock")
        checksum = zlib.crc32(key)
        # A stamp says which block was written, and by which run. The block's key chooses its slot in the lock file.
        self._block_id = checksum.to_bytes(4, "big")
        self._stamp = self._block_id + os.urandom(8)
        self._slot = checksum % _SLOTS * len(self._stamp)
        try:
            self.fd = os.open(self.name, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except OSError as error:
            if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
                raise
            # A writable file in a read-only folder, as in many containers.
            if not os.path.lexists(self.name):
                self.name = os.path.dirname(path)
            self.fd = os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW)

    @contextlib.contextmanager
    def held(self, timeout: float) -> Iterator[None]:
        deadline = time.monotonic() + timeout
        while True:
            try:
                fcntl.flock(self.fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise FileError(
                        f"Another process still holds the lock {self.name} after {timeout:g} s."
                        " Find it with lslocks, and run again when it has ended."
                    ) from None
                time.sleep(0.002 + os.urandom(1)[0] / 20_000)
        try:
            yield
        finally:
            fcntl.flock(self.fd, fcntl.LOCK_UN)

    def sign(self) -> None:
        """Note that this run is the block's latest writer."""
        with contextlib.suppress(OSError):
            os.pwrite(self.fd, self._stamp, self._slot)

    def superseded(self) -> bool:
        """Whether a later run has written the same block. Putting ours back would then start a tug of war."""
        with contextlib.suppress(OSError):
            latest = os.pread(self.fd, len(self._stamp), self._slot)
            return latest.startswith(self._block_id) and latest != self._stamp
        return False
