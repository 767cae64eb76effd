# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run has to say about the guard on this node: what it can't do, and what it has repaired."""

from __future__ import annotations

import contextlib
import itertools
import time
from typing import Iterator

from .._base.finding import Finding
from .._hosts.block import make_marker, without_blocks
from .._hosts.claims import harmless
from .._hosts.followed import FOLLOWED
from .._hosts.syntax import MAX_LINE
from .._hosts.table import Revision
from .._nodefile.hosts_file import HostsFile
from .._system.processes import wait_until_clear
from . import unit
from .copies import missing_entries, saved_copies, unreported_copies
from .state import REPORTED_COPIES, REPORTED_REPAIRS, GuardedBlock, Status, Store, checksum, encoded

# For a guard to look at the file and the pods.
_LOOK_SECONDS = 30
# For a problem that the run has just mended to leave its status.
_RECOVERY_SECONDS = 3
# For a guard to reach the API, and to apply a table.
_WATCH_SECONDS = 15
_LINES_SHOWN = 50


def about_health(store: Store, after_write: bool, audit: bool = False, is_stored: bool = False) -> Iterator[Finding]:
    """Yield what is wrong with the guard. After a write, wait for it to have tried its work with the new state.

    `is_stored` says that the cluster has a table for it to follow.
    """
    if not unit.running(store) and not (after_write and unit.is_active()):
        yield Finding("guard_stopped", "the guard is not running.")
        return
    if not unit.is_enabled():
        yield Finding("guard_stopped", "the guard will not start at the next boot.")
    if after_write:
        lacking = wait_until_clear(lambda: _not_yet_done(store), _LOOK_SECONDS, interval=0.02)
        wait_until_clear(lambda: store.status().problems.get("file", ""), _RECOVERY_SECONDS)
        if lacking:
            yield Finding("guard_failing", f"the guard has not {lacking} within {_LOOK_SECONDS} s.")
        if is_stored and store.states().follower() and (cause := wait_for_table(store, Revision())):
            yield Finding("node_behind", f"it will miss changes between runs: {cause}")
    yield from about_status(store.status(), after_write, audit)


def wait_for_table(store: Store, revision: Revision) -> str:
    """Return why the guard is not following the cluster's table, with its file at that revision at least."""

    def problem() -> str:
        status = store.status()
        causes = (status.problems.get(part, "") for part in ("watch", "table"))
        if cause := next(filter(None, causes), ""):
            return cause
        if status.revision < revision.number:
            if status.awaits_credentials:
                return "it has no kubelet with credentials, so only runs bring it the table."
            return status.problems.get("file", f"its guard is still at the revision {status.revision}.")
        return "" if status.watches_table or status.awaits_credentials else "its guard has not reached the API yet."

    if "watch" in store.status().problems:
        unit.wake(store)
    return wait_until_clear(problem, _WATCH_SECONDS, interval=0.05)


def about_revision(status: Status, block: GuardedBlock, stored: Revision) -> Iterator[Finding]:
    """Tell an audit of a guard that should have the stored table, and has neither that nor said why."""
    if not (block.following and stored.number) or status.awaits_credentials or {"watch", "table"} & {*status.problems}:
        return
    number = block.following.revision.number
    if number < stored.number:
        yield Finding(
            "node_behind", f"its file has the revision {number}, and the cluster's table has {stored.number}."
        )
    elif not status.watches_table:
        yield Finding("node_behind", "its guard is not watching the cluster's table.")


def _not_yet_done(store: Store) -> str:
    status = store.status()
    if not unit.running(store):
        return f"written its status in {store.folder}"
    if status.looked_with != checksum(store.states()) and not status.other_writer:
        return "looked at the hosts file"
    return "" if status.looked_at_pods or not status.file_right else "looked at the pods"


def about_status(status: Status, after_write: bool, audit: bool) -> Iterator[Finding]:
    if status.other_writer:
        detail = "the guard is in a fight: another program undoes every repair, so it makes only one a minute."
        yield Finding("guard_backing_off", f"{detail} {status.other_writer}.")
    # A dry run can't tell whether the real one would mend what keeps the guard from the file.
    if "file" in status.problems and (audit or after_write):
        yield Finding("guard_refusing", status.problems["file"])
    yield from (
        Finding("guard_failing", status.problems[part]) for part in ("pods", "storage") if part in status.problems
    )
    if "publishing" in status.problems and audit:
        yield Finding("guard_failing", status.problems["publishing"])
    yield from (
        Finding("node_behind", status.problems[part])
        for part in ("watch", "table")
        if part in status.problems and audit
    )


def about_repairs(store: Store, hosts: HostsFile, acknowledge: bool) -> Iterator[Finding]:
    status = store.status()
    reported = store.load_or(REPORTED_REPAIRS, 0)
    number = status.repairs - (reported if reported <= status.repairs else 0)
    if number:
        repairs = "1 repair" if number == 1 else f"{number} repairs"
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(status.last_repair_at))
        yield Finding(
            "guard_repairs",
            f"the guard has made {repairs} since the last run. At the latest, on {when} UTC, {status.last_repair}.",
        )
    copies = saved_copies(store)
    unreported = unreported_copies(store)
    yield from _about_destroyed_entries(store, hosts, unreported)
    with contextlib.suppress(OSError):  # They are then reported once more.
        if acknowledge and number:
            store.write(REPORTED_REPAIRS, encoded(status.repairs))
        if acknowledge and unreported:
            store.write(REPORTED_COPIES, encoded(copies))


def _about_destroyed_entries(store: Store, hosts: HostsFile, copies: list[str]) -> Iterator[Finding]:
    markers = [
        *hosts.markers,
        FOLLOWED,
        *(make_marker(block.settings.marker) for block in store.states().blocks.values()),
    ]
    known = hosts.splice.data
    for name in copies:
        theirs = without_blocks(store.read(name) or b"", dict.fromkeys(markers))
        lines = list(itertools.islice(missing_entries(theirs, known), _LINES_SHOWN + 1))
        known = b"\n".join([known, *lines[:_LINES_SHOWN], b""])
        if lines:
            shown = [harmless(line.decode("latin-1"), MAX_LINE) for line in lines[:_LINES_SHOWN]]
            quoted = ", ".join(f'"{line}"' for line in shown)
            more = ", and more" if len(lines) > _LINES_SHOWN else ""
            detail = f"lines that others wrote were destroyed: {quoted}{more}. They are in {store.path(name)}"
            yield Finding("guard_saw_loss", detail)
