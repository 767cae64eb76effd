# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard as a systemd service. It looks at the file, says what it found, and waits for a change."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import math
import os
import signal
import socket
import threading
import time
import traceback
from typing import TYPE_CHECKING, Callable, Sequence

from ..._base.errors import Error
from ..._hosts.defaults import SYSTEM_PATH
from ..._hosts.followed import followed_entries
from ..._safefile.rewrite import FileError
from ..._system.inotify import FileWatch
from ..state import ACCESS, STATES, Access, States, Store, checksum
from .followed_nodes import KnownNodes, claims_of, patterns_of
from .keeper import FileKeeper, RightFile
from .other_writer import PAUSE, Backoff
from .pods import PodRefresher
from .reporting import ERROR, WARNING, Problem, StatusFiles

if TYPE_CHECKING:
    from .watches import NodeWatch

# inotify hears nothing of a write through mmap, or of a mount over the file.
_SLOW_TIMER = 30.0
# A write that fails causes events of its own.
_AFTER_FAILURE = 1.0
# At boot, kubelet waits for the first look, but not for a file that some other program keeps open.
_READY_AT_THE_LATEST = 4.0
# glibc keeps what compiling the program, a repair or a list of Nodes has freed.
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", lambda _keep: 0)


class Guard:
    """`root` is where the node's own files are: / outside tests."""

    def __init__(self, store: Store, root: str = "/", pause: float = PAUSE) -> None:
        self._store, self._files, self._backoff = store, FileWatch(), Backoff(pause)
        self._keeper = FileKeeper(store, root, self._backoff)
        self._pods, self._status_files = PodRefresher(self._files.wake), StatusFiles(store)
        self._file_problem, self._inotify_problem = Problem(ERROR), Problem(WARNING)
        self._path = ""
        self._settings = self._keeper.status.settings
        self._following: tuple[Sequence[str], Access | None] = ((), None)
        self._known_nodes = KnownNodes((), ())
        self._node_watch: NodeWatch | None = None
        self._stopping = False

    def stop(self) -> None:
        """Safe from a signal handler. A write that is under way is finished."""
        self._stopping = True
        self._files.wake()

    def run(self, looked: Callable[[], None] = lambda: None) -> None:
        threading.Thread(target=self._pods.run, daemon=True).start()
        since = time.monotonic()
        while not self._stopping:
            started = time.monotonic()
            retry = self._look(since)
            if self._keeper.waits_until == math.inf:
                looked()
            # A HostsFile refers to itself, so only the collector frees the bytes that it holds.
            gc.collect()
            _MALLOC_TRIM(0)
            if retry and not self._stopping:
                time.sleep(_AFTER_FAILURE)
            else:
                due = min(self._backoff.next_look(started), self._keeper.waits_until)
                since = self._files.wait(min(due - time.monotonic(), _SLOW_TIMER))
        if self._node_watch:
            self._node_watch.watcher.stop()

    def _look(self, since: float) -> bool:
        """Return whether to try again without waiting for a change."""
        right: RightFile | None = None
        retry, states = False, self._read_states()
        self._watch_nodes(states)
        # Read before the claims, which then are at least as new as that list.
        listed_with = checksum(self._following[1]) if self._node_watch and self._node_watch.has_watched else 0
        try:
            right = self._keeper.look(self._path, states, self._known_nodes.claims(), since)
            self._file_problem.set("")
        except (Error, OSError) as error:
            self._file_problem.set(f"The guard is not writing the hosts file: {str(error).rstrip('.')}.")
            retry = isinstance(error, (FileError, OSError))
        has_pods = self._path == SYSTEM_PATH and any(block.system for block in states.blocks.values())
        self._pods.offer(right if has_pods else None)
        self._write_status(states, listed_with, has_pods)
        return retry

    def _read_states(self) -> States:
        """Each file is watched before it is read, so that no change falls between the two."""
        self._watch_files()
        states = self._store.states()
        path = next((block.path for block in states.blocks.values()), self._path)
        if path != self._path:
            self._path = path
            self._watch_files()
        unusable = {name: self._settings[name] for name in states.unusable if name in self._settings}
        self._settings = {**unusable, **{name: block.settings for name, block in states.blocks.items()}}
        return states

    def _watch_files(self) -> None:
        self._files.set_paths([*map(self._store.path, (STATES, ACCESS)), *filter(None, [self._path])])
        cause = self._files.problem
        self._inotify_problem.set(
            cause and f"inotify is not available ({cause}), so the guard polls. See sysctl fs.inotify."
        )

    def _watch_nodes(self, states: States) -> None:
        """A worker has the patterns too, but no access."""
        patterns, access = patterns_of(states.blocks.values()), None
        with contextlib.suppress(Error):
            access = self._store.access() if patterns else None
        if states.unusable or (patterns, access) == self._following:
            return
        if self._node_watch:
            self._node_watch.watcher.stop()
        self._known_nodes = KnownNodes(claims_of(followed_entries(self._keeper.last_good.content)), patterns)
        self._following, self._node_watch = (patterns, access), None
        if access:
            watches = importlib.import_module(".watches", __package__)
            self._node_watch = watches.NodeWatch(access, self._known_nodes, self._files.wake)

    def _write_status(self, states: States, listed_with: int, has_pods: bool) -> None:
        # Read before the problem, which then is at least as new as that look.
        looked_at_pods = self._pods.has_looked or not has_pods
        problems = {
            "file": self._file_problem.text,
            "pods": self._pods.problem.text,
            "storage": self._keeper.storage_problem.text,
            "nodes": self._node_watch.problem.text if self._node_watch else "",
        }
        status = self._keeper.status._replace(
            pid=os.getpid(),
            settings=self._settings,
            looked_with=checksum(states) if self._keeper.waits_until == math.inf else 0,
            looked_at_pods=looked_at_pods,
            problems={part: text for part, text in problems.items() if text},
            stale_pods=self._pods.stale,
            listed_with=listed_with,
        )
        self._status_files.write(status)


def _notify_systemd() -> None:
    address = os.environ["NOTIFY_SOCKET"]
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"READY=1\nWATCHDOG=1", "\0" + address[1:] if address[0] == "@" else address)


def _crash(failure: threading.ExceptHookArgs) -> None:
    """A guard that has lost a thread would look healthy. systemd starts a whole one."""
    traceback.print_exception(failure.exc_type, failure.exc_value, failure.exc_traceback)
    os._exit(1)


def main() -> None:
    if "NOTIFY_SOCKET" not in os.environ:
        raise SystemExit("This is a service. Start it with: systemctl start kubehosts-guard")
    threading.excepthook = _crash
    # The collector, which runs after each look, need not walk the program each time.
    gc.collect()
    gc.freeze()
    # The stress test lifts the back-off.
    guard = Guard(Store(), pause=0 if os.environ.get("KUBEHOSTS_GUARD_BACK_OFF") == "no" else PAUSE)
    signal.signal(signal.SIGTERM, lambda _number, _frame: guard.stop())
    timer = threading.Timer(_READY_AT_THE_LATEST, _notify_systemd)
    timer.daemon = True
    timer.start()
    guard.run(looked=_notify_systemd)
