# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How the guard is doing, for the journal, for `audit` and for node_exporter's textfile collector."""

from __future__ import annotations

import contextlib
import os
import re
import time

from ..._hosts.claims import harmless
from ..._safefile.disk import opened, remove, replace_file, rewrite_in_place
from ..places import METRICS
from ..state import STATUS, Status, Store

# The journal takes a line's priority from its prefix.
ERROR = 3
WARNING = 4
INFO = 6
_PREFIX = "kubehosts_guard_"
_RENEW_SECONDS = 15.0


def log(priority: int, text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"<{priority}>{printable(text)}\n".encode())


def printable(text: str) -> str:
    """Make a message safe to show. Its names come from a file that others write, from processes and from the API."""
    return harmless(text, limit=2000)


class Problem:
    """It is logged when it begins or changes, and not each time that it is met."""

    def __init__(self, priority: int) -> None:
        self._priority = priority
        self.text = ""

    def set(self, text: str) -> bool:
        """Return whether that is news."""
        text = printable(text)
        earlier = self.text
        if text and text != earlier:
            log(self._priority, text)
        self.text = text
        return text != earlier


def render_metrics(status: Status, now: float) -> bytes:
    follows = bool(status.listed_with) and "nodes" not in status.problems
    has_table = status.watches_table and {"watch", "table", "file"}.isdisjoint(status.problems)
    metrics = (
        ("file_right", "gauge", "Whether the file has the block and localhost.", int(status.file_right)),
        ("last_look_timestamp_seconds", "gauge", "When the guard last looked at the file.", int(now)),
        ("repairs_total", "counter", "Repairs since the guard was installed.", status.repairs),
        ("last_repair_timestamp_seconds", "gauge", "When the last repair was made.", int(status.last_repair_at)),
        ("last_repair_duration_seconds", "gauge", "From the damage to the last repair.", status.last_repair_seconds),
        ("backing_off", "gauge", "Whether another program undoes every repair.", int(bool(status.other_writer))),
        ("following", "gauge", "Whether the guard is watching the API's Nodes.", int(follows)),
        ("followed_nodes", "gauge", "Nodes that have a line and are not in the inventory.", status.followed),
        ("following_cluster", "gauge", "Whether the guard is in step with the cluster's table.", int(has_table)),
        ("table_revision", "gauge", "The revision of the cluster's table that the file has.", status.revision),
        ("followed_revision", "gauge", "The changes of followed Nodes since that revision.", status.followed_revision),
        ("stale_pods", "gauge", "Host-network pods that the guard could not bring up to date.", status.stale_pods),
        ("problems", "gauge", "Parts of its work that the guard can't do.", len(status.problems)),
    )
    lines = []
    for name, kind, meaning, value in metrics:
        lines += [f"# HELP {_PREFIX}{name} {meaning}", f"# TYPE {_PREFIX}{name} {kind}", f"{_PREFIX}{name} {value}"]
    lines += [f"# HELP {_PREFIX}problem The cause of each problem.", f"# TYPE {_PREFIX}problem gauge"]
    for part, cause in sorted(status.problems.items()):
        escaped = re.sub(r'["\\]', r"\\\g<0>", cause[:400])
        lines.append(f'{_PREFIX}problem{{part="{part}",cause="{escaped}"}} 1')
    return "".join(f"{line}\n" for line in lines).encode()


class StatusFiles:
    """Neither the status nor a metrics file may go on saying that all is well because another can't be written."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._problem = Problem(WARNING)
        self._written: Status | None = None
        self._written_at = 0.0
        self._folders: set[str] = set()

    def write(self, status: Status) -> None:
        now = time.monotonic()
        if status == self._written and now - self._written_at < _RENEW_SECONDS and not self._problem.text:
            return
        earlier = self._problem.text
        self._problem.set(self._write_all(status))
        if self._problem.text != earlier:
            self._write_all(status)
        self._written = status
        self._written_at = now

    def _write_all(self, status: Status) -> str:
        """Return what went wrong."""
        is_news = status != self._written or bool(self._problem.text) or not os.path.exists(self._store.path(STATUS))
        if self._problem.text:
            status = status._replace(problems={"storage": self._problem.text, **status.problems})
        folders = {settings.metrics_folder for settings in status.settings.values()} - {""}
        for folder in self._folders - folders:
            with contextlib.suppress(OSError):
                remove(os.path.join(folder, METRICS))
        self._folders = folders
        files = {os.path.join(folder, METRICS): (render_metrics(status, time.time()), 0o644) for folder in folders}
        if is_news or self._store.status().problems != status.problems:
            files[self._store.path(STATUS)] = status.encoded(), 0o600
        return " ".join(filter(None, (_write(path, *files[path]) for path in sorted(files))))


def _write(path: str, content: bytes, mode: int) -> str:
    try:
        # It is not worth an fsync on a disk that etcd may share.
        replace_file(path, content, mode, durable=False)
    except OSError as error:
        try:
            # On a full disk, the file still has the block that it is in.
            with opened(path, os.O_RDWR) as fd:
                rewrite_in_place(fd, lambda _old: content)
        except OSError:
            if path.endswith(METRICS):
                with contextlib.suppress(OSError):
                    remove(path)
        return f"The guard cannot write {path}: {error.strerror}."
    return ""
