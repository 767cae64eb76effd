# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's loop: look at the file, say what was found, and wait for a change."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import math
import os
import threading
import time
from typing import TYPE_CHECKING, Any, Callable, Sequence

from ..._base.errors import Error
from ..._hosts.claims import Claim
from ..._hosts.defaults import SYSTEM_PATH
from ..._hosts.followed import followed_entries
from ..._nodefile.hosts_file import HostsFile
from ..._safefile.rewrite import FileError
from ..._system.inotify import FileWatch
from ..state import ACCESS, STATES, TABLE_ACCESS, Access, Following, GuardedBlock, States, Store, checksum
from .followed_nodes import KnownNodes, claims_of, claims_to_list, patterns_of
from .keeper import FileKeeper, RightFile
from .other_writer import PAUSE, Backoff
from .pods import PodRefresher
from .reporting import ERROR, WARNING, Problem, StatusFiles

if TYPE_CHECKING:
    from .publishing import Publisher
    from .watches import NodeWatch, TableWatch

# inotify hears nothing of a write through mmap, or of a mount over the file.
_SLOW_TIMER = 30.0
# A write that fails causes events of its own.
_AFTER_FAILURE = 1.0
# glibc keeps what compiling the program, a repair or a list of Nodes has freed.
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", lambda _keep: 0)


class _ApiThreads:
    """The threads that talk to the API. Which of them run follows from the state and the tokens."""

    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self._store, self._wake = store, wake
        self._for_nodes: tuple[Sequence[str], Access | None] = ((), None)
        self._for_table: Access | None = None
        self._known = KnownNodes((), ())
        self._nodes: NodeWatch | None = None
        self._table: TableWatch | None = None
        self._publisher: Publisher | None = None

    def update(self, states: States, last_good: bytes) -> States:
        """Return the states with the cluster's table applied."""
        if states.unusable:
            return states
        access = self._access(TABLE_ACCESS) if states.follower() else None
        if access != self._for_table:
            self._stop(table=True)
            self._for_table, self._table = (
                access,
                access and _late("watches").TableWatch(self._store, access, self._wake),
            )
        states = self._table.apply(states) if self._table else states
        # A worker has the patterns too, but no token for the Nodes.
        follows = any(block.settings.follow_nodes for block in states.blocks.values())
        patterns = patterns_of(states.blocks.values()) if follows and self._store.names(ACCESS) else []
        access = self._access(ACCESS) if patterns else None
        if (patterns, access) != self._for_nodes:
            self._stop(nodes=True)
            self._for_nodes, self._known = (
                (patterns, access),
                KnownNodes(claims_of(followed_entries(last_good)), patterns),
            )
            self._nodes = access and _late("watches").NodeWatch(access, self._known, self._wake)
        if access and self._table and not self._publisher:
            self._publisher = _late("publishing").Publisher(self._store, access, self._known, self._table, self._wake)
        if self._publisher:
            self._publisher.offer()
        return states

    def _access(self, name: str) -> Access | None:
        with contextlib.suppress(Error):
            return self._store.access(name)
        return None

    def _stop(self, nodes: bool = False, table: bool = False) -> None:
        for watch, is_meant in ((self._nodes, nodes), (self._table, table)):
            if watch and is_meant:
                watch.watcher.stop()
        if self._publisher:
            self._publisher.stop()
        self._publisher = None

    def stop(self) -> None:
        self._stop(nodes=True, table=True)

    def claims(self, states: States) -> list[Claim]:
        is_current = bool(self._table and self._table.has_watched) and self.problems().keys() <= {"nodes"}
        return claims_to_list(states, self._known.claims(), is_current)

    def problems(self) -> dict[str, str]:
        found = {
            "nodes": self._nodes and self._nodes.problem,
            "watch": self._table and self._table.watch_problem,
            "table": self._table and self._table.table_problem,
            "publishing": self._publisher and self._publisher.problem,
        }
        return {part: problem.text for part, problem in found.items() if problem and problem.text}

    def tokens_in_use(self) -> tuple[int, int]:
        """Return what stands for the token by which it has watched the Nodes, and for the table's."""
        has_table = self._for_table if self._table and self._table.has_watched else None
        has_nodes = self._nodes and self._nodes.has_watched
        return checksum(self._for_nodes[1]) if has_nodes else 0, has_table.fingerprint() if has_table else 0


def _late(module: str) -> Any:
    """TLS and HTTP take a fifth of the guard's memory, which a node without a token is spared."""
    return importlib.import_module(f".{module}", __package__)


class Guard:
    """`root` is where the node's own files are: / outside tests."""

    def __init__(self, store: Store, root: str = "/", pause: float = PAUSE) -> None:
        self._store, self._files, self._backoff = store, FileWatch(), Backoff(pause)
        self._keeper = FileKeeper(store, root, self._backoff)
        self._pods, self._status_files = PodRefresher(self._files.wake), StatusFiles(store)
        self._file_problem, self._inotify_problem = Problem(ERROR), Problem(WARNING)
        self._path = ""
        self._settings = self._keeper.status.settings
        self._api = _ApiThreads(store, self._files.wake)
        self._root, self._template_problem = root, Problem(ERROR)
        # The block that cloud-init's template was last given.
        self._in_template: GuardedBlock | None = None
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
        self._api.stop()

    def _look(self, since: float) -> bool:
        """Return whether to try again without waiting for a change."""
        right: RightFile | None = None
        # Read before the Nodes and the table, which then are at least as new as what these tokens brought.
        retry, states, tokens = False, self._read_states(), self._api.tokens_in_use()
        states = self._api.update(states, self._keeper.last_good.content)
        try:
            right = self._keeper.look(self._path, states, self._api.claims(states), since)
            self._file_problem.set("")
        except (Error, OSError) as error:
            self._file_problem.set(f"The guard is not writing the hosts file: {str(error).rstrip('.')}.")
            retry = isinstance(error, (FileError, OSError))
        has_pods = self._path == SYSTEM_PATH and any(block.system for block in states.blocks.values())
        self._pods.offer(right if has_pods else None)
        if right:
            self._update_template(states, right)
        self._write_status(states, tokens, has_pods)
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
        self._files.set_paths([*map(self._store.path, (STATES, ACCESS, TABLE_ACCESS)), *filter(None, [self._path])])
        cause = self._files.problem
        self._inotify_problem.set(
            cause and f"inotify is not available ({cause}), so the guard polls. See sysctl fs.inotify."
        )

    def _update_template(self, states: States, right: RightFile) -> None:
        """Only the cluster's table changes a block between runs."""
        follower = states.follower()
        block = follower[1]._replace(following=None) if follower else None
        if block and block.system and (block != self._in_template or self._template_problem.text):
            findings = HostsFile(block.desired(), root=self._root).update_template(right.content)
            failures = (one for one in findings if one.detail.endswith("could not be changed"))
            self._template_problem.set(" ".join(f"{one.detail}. {one.fix}" for one in failures))
        self._in_template = block

    def _write_status(self, states: States, tokens: tuple[int, int], has_pods: bool) -> None:
        follower = states.follower()
        if not follower or self._keeper.status.file_right:
            own = follower[2] if follower else Following()
            self._keeper.status = self._keeper.status._replace(
                revision=own.revision, followed_revision=own.followed_at[1]
            )
        # Read before the problem, which then is at least as new as that look.
        looked_at_pods = self._pods.has_looked or not has_pods
        problems = {
            "file": self._file_problem.text,
            "pods": self._pods.problem.text,
            "storage": self._keeper.storage_problem.text or self._template_problem.text,
            **self._api.problems(),
        }
        status = self._keeper.status._replace(
            pid=os.getpid(),
            settings=self._settings,
            looked_with=checksum(states) if self._keeper.waits_until == math.inf else 0,
            looked_at_pods=looked_at_pods,
            problems={part: text for part, text in problems.items() if text},
            stale_pods=self._pods.stale,
            listed_with=tokens[0],
            watches_table_with=tokens[1],
        )
        self._status_files.write(status)
