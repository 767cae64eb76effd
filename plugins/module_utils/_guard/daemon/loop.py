# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's loop: look, say what was found, and wait for a change."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import threading
import time
from typing import TYPE_CHECKING, Callable, Sequence

from ..._base.errors import Error
from ..._base.records import from_wire
from ..._hosts.claims import Claim
from ..._hosts.defaults import SYSTEM_PATH
from ..._nodefile.records import Desired
from ..._safefile.disk import opened, remove, write_at
from ..._safefile.rewrite import FileError
from ..state import ACCESS, STATE, STATUS, Access, Status, Store, checksum, encoded
from ..unit import METRICS
from . import metrics
from .backoff import PAUSE, Backoff
from .healer import Healer, RightFile, load_desired
from .journal import ERROR, WARNING, Condition
from .known_nodes import KnownNodes
from .mending import claims_in
from .pods import PodRefresher
from .watch import Watch

if TYPE_CHECKING:
    from .follower import Follower

# inotify hears nothing of a write through mmap, or of a mount over the file.
_SLOW_TIMER = 30.0
# A write that fails causes events of its own.
_AFTER_FAILURE = 1.0


# glibc keeps what compiling the program, or parsing a list of Nodes, has freed.
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", lambda _keep: 0)


class Guard:
    """`root` is where the node's own files are: / outside tests."""

    def __init__(self, store: Store, root: str = "/", pause: float = PAUSE) -> None:
        self._store, self._watch, self._backoff = store, Watch(), Backoff(pause)
        self._healer = Healer(store, root, self._backoff)
        self._pods = PodRefresher()
        self._problem, self._polling, self._unpublished = Condition(ERROR), Condition(WARNING), Condition(WARNING)
        self._desired: Desired | None = None
        self._following: tuple[Sequence[str], Access | None] = ((), None)
        self._known: KnownNodes | None = None
        self._follower: Follower | None = None
        self._published: tuple[Status, float] = (Status(), 0)
        self._stopping = False

    def stop(self) -> None:
        """Safe from a signal handler. A write that is under way is finished."""
        self._stopping = True
        self._watch.wake()

    def run(self, looked: Callable[[], None] = lambda: None) -> None:
        threading.Thread(target=self._pods.run, daemon=True).start()
        since = time.monotonic()
        while not self._stopping:
            started = time.monotonic()
            retry = self._look(since)
            looked()
            _MALLOC_TRIM(0)
            if retry and not self._stopping:
                time.sleep(_AFTER_FAILURE)
            else:
                since = self._watch.wait(min(self._backoff.next_look(started) - time.monotonic(), _SLOW_TIMER))
        if self._follower:
            self._follower.stop()

    def _look(self, since: float) -> bool:
        """Return whether to try again without waiting for a change."""
        right: RightFile | None = None
        listed_with, retry = 0, False
        try:
            self._aim()
            self._desired = desired = load_desired(self._store)
            self._aim()
            self._follow(desired.follow_nodes or ())
            # Read before the claims, which then are at least as new as that list.
            listed_with = checksum(self._following[1]) if self._follower and self._follower.has_listed else 0
            right = self._healer.look(desired, self._claims(), since)
            self._problem.set("")
        except (Error, OSError) as error:
            self._problem.set(f"Not writing the hosts file: {str(error).rstrip('.')}.")
            retry = isinstance(error, (FileError, OSError))
        self._pods.offer(right if right and right.desired.system and right.desired.path == SYSTEM_PATH else None)
        self._publish(bool(right), listed_with)
        return retry

    def _aim(self) -> None:
        """This comes before each read, so that no change falls between the two."""
        self._watch.aim([*map(self._store.path, (STATE, ACCESS)), *([self._desired.path] if self._desired else [])])
        cause = self._watch.problem
        self._polling.set(cause and f"inotify is not available ({cause}), so polling. See sysctl fs.inotify.")

    def _claims(self) -> list[Claim]:
        return self._known.claims() if self._known else []

    def _follow(self, patterns: Sequence[str]) -> None:
        """A worker has the patterns too, but no access."""
        access = None
        with contextlib.suppress(Error):
            access = from_wire(Access, self._store.load(ACCESS)) if patterns else None
        if (patterns, access) == self._following:
            return
        if self._follower:
            self._follower.stop()
        self._known = KnownNodes(claims_in(self._healer.last_good.content), patterns) if patterns else None
        self._following, self._follower = (patterns, access), None
        if access and self._known:
            # TLS and HTTP take a fifth of the guard's memory, and only a few nodes of a cluster need them.
            follower = importlib.import_module(".follower", __package__).Follower(access, self._known, self._watch.wake)
            self._follower = follower
            threading.Thread(target=follower.run, daemon=True).start()

    def _publish(self, file_right: bool, listed_with: int) -> None:
        status = self._healer.status._replace(
            pid=os.getpid(),
            file_right=file_right,
            problem=self._problem.text,
            api_problem=self._follower.problem.text if self._follower else "",
            listed_with=listed_with,
        )
        if self._desired:
            status = status._replace(
                follow_nodes=tuple(self._desired.follow_nodes or ()), guard_metrics=self._desired.guard_metrics or ""
            )
        now = time.monotonic()
        if status == self._published[0] and now - self._published[1] < _SLOW_TIMER / 2:
            return
        earlier, self._published = self._published[0], (status, now)
        try:
            if status != earlier:
                _show(self._store.path(STATUS), encoded(status), 0o600)
            if earlier.guard_metrics not in ("", status.guard_metrics):
                with contextlib.suppress(OSError):
                    os.unlink(os.path.join(earlier.guard_metrics, METRICS))
            if status.guard_metrics:
                _show(os.path.join(status.guard_metrics, METRICS), metrics.render(status, time.time()), 0o644)
            self._unpublished.set("")
        except OSError as error:
            self._unpublished.set(f"Cannot write the guard's status or metrics: {error}.")
            self._published = (status._replace(pid=0), now)


def _show(path: str, content: bytes, mode: int) -> None:
    """Replace the file atomically. It is not worth an fsync on a disk that etcd may share."""
    remove(f"{path}.new")
    with opened(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
        write_at(fd, content)
        os.fchmod(fd, mode)
    os.rename(f"{path}.new", path)
