# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's loop: take in the cluster's changes, put the file right, write the status, and wait for a change."""

from __future__ import annotations

import gc
import math
import os
import threading
import time
from typing import Any, Callable, Mapping

from ..._base.errors import Error
from ..._hosts.defaults import SYSTEM_PATH
from ..._hosts.table import Revision
from ..._nodefile.hosts_file import HostsFile
from ..._safefile.rewrite import FileError
from ..._system import heap
from ..._system.inotify import FileWatch
from ..state import ACCESS, STATES, GuardedBlock, States, Store, checksum
from .follower import Follower
from .keeper import FileKeeper, RightFile
from .other_writer import PAUSE, Backoff
from .pods import PodRefresher
from .reporting import ERROR, WARNING, Problem, StatusFiles

# inotify hears nothing of a write through mmap, or of a mount over the file.
_SLOW_TIMER = 30.0
# A write that fails causes events of its own.
_AFTER_FAILURE = 1.0


class Guard:
    """`root` is where the node's own files are: / outside tests."""

    def __init__(self, store: Store, root: str = "/", pause: float = PAUSE) -> None:
        self._store = store
        self._files = FileWatch()
        self._backoff = Backoff(pause)
        self._keeper = FileKeeper(store, root, self._backoff)
        self._pods = PodRefresher(self._files.wake)
        self._status_files = StatusFiles(store)
        self._file_problem = Problem(ERROR)
        self._inotify_problem = Problem(WARNING)
        self._path = ""
        self._settings = self._keeper.status.settings
        self._follower = Follower(store, root, self._files.wake)
        self._root = root
        self._template_problem = Problem(ERROR)
        # The block that cloud-init's template was last given.
        self._in_template: GuardedBlock | None = None
        self._stopping = False

    def stop(self) -> None:
        """End the loop. Safe from a signal handler. A write that is under way is finished."""
        self._stopping = True
        self._files.wake()

    def try_again_now(self) -> None:
        self._follower.try_again_now()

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
            heap.trim()
            if retry and not self._stopping:
                time.sleep(_AFTER_FAILURE)
            else:
                due = min(self._backoff.next_look(started), self._keeper.waits_until)
                since = self._files.wait(min(due - time.monotonic(), _SLOW_TIMER))
        self._follower.stop()

    def _look(self, since: float) -> bool:
        """Bring the state, the file and the template up to date, offer the file to the pods, and write the status.

        Return whether to try again without waiting for a change.
        """
        right: RightFile | None = None
        should_retry = False
        states = self._read_states()
        # Read before the Nodes and the table, which then are at least as new as this says.
        progress = self._follower.progress()
        states = self._follower.reconcile(states, self._keeper.last_good.content)
        try:
            right = self._keeper.look(self._path, states, since)
            self._file_problem.set("")
        except (Error, OSError) as error:
            self._file_problem.set(f"The guard is not writing the hosts file: {str(error).rstrip('.')}.")
            should_retry = isinstance(error, (FileError, OSError))
        has_pods = self._path == SYSTEM_PATH and any(block.system for block in states.blocks.values())
        self._pods.offer(right if has_pods else None)
        if right:
            self._update_template(states, right)
        self._write_status(states, progress, has_pods)
        return should_retry

    def _read_states(self) -> States:
        """Read the state files, and watch the hosts file that they name.

        Each file is watched before it is read, so that no change falls between the two.
        """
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

    def _update_template(self, states: States, right: RightFile) -> None:
        """Copy the block that follows the cluster's table into cloud-init's template, without the followed Nodes.

        The other guarded blocks change only in a run, which updates the template itself.
        """
        follower = states.follower()
        block = follower._replace(following=None, followed="") if follower else None
        if block and block.system and (block != self._in_template or self._template_problem.text):
            failure = HostsFile(block.desired(), root=self._root).update_template(right.content)
            self._template_problem.set(f"{failure.detail}. {failure.fix}" if failure else "")
        self._in_template = block

    def _write_status(self, states: States, progress: Mapping[str, Any], has_pods: bool) -> None:
        follower = states.follower()
        if not follower or self._keeper.status.file_right:
            revision = follower.following.revision if follower and follower.following else Revision()
            self._keeper.status = self._keeper.status._replace(
                revision=revision.number, followed_revision=revision.followed
            )
        # Read before the problem, which then is at least as new as that look.
        looked_at_pods = self._pods.has_looked or not has_pods
        problems = {
            "file": self._file_problem.text,
            "pods": self._pods.problem.text,
            "storage": self._keeper.storage_problem.text or self._template_problem.text,
            **self._follower.problems(),
        }
        status = self._keeper.status._replace(
            pid=os.getpid(),
            settings=self._settings,
            looked_with=checksum(states) if self._keeper.waits_until == math.inf else 0,
            looked_at_pods=looked_at_pods,
            problems={part: text for part, text in problems.items() if text},
            stale_pods=self._pods.stale,
            **progress,
        )
        self._status_files.write(status)
