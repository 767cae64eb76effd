# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's part in a visit: keep its state in step with the file, install or remove it, and say how it is doing."""

from __future__ import annotations

import contextlib
import os
import time
import zlib
from typing import Iterator

from .._base.errors import Error
from .._base.finding import Finding
from .._hosts.followed import followed_names
from .._nodefile.hosts_file import HostsFile
from .._nodefile.records import Desired
from .._safefile.rewrite import Rewrite, Rewritten
from .._safefile.update import update
from . import unit
from .state import ACCESS, PROGRAM, SEEN, STATE, GuardResult, Store, encoded


class GuardVisit:
    """`program` is the zipapp, if the guard is to be installed."""

    def __init__(self, hosts: HostsFile, program: bytes = b"", store: Store | None = None) -> None:
        self._hosts, self._program, self._store = hosts, program, store or Store()
        desired = hosts.desired
        self._wanted = desired.guard if desired.present else False
        self._found = unit.is_installed() or os.path.isdir(self._store.folder)
        self._stays = self._found if self._wanted is None else self._wanted
        self._had_access = os.path.exists(self._store.path(ACCESS))
        self._status = self._store.status()
        self._earlier = Desired(follow_nodes=self._status.follow_nodes, guard_metrics=self._status.guard_metrics)
        with contextlib.suppress(Error):
            self._earlier = Desired.from_wire(self._store.load(STATE))
        self._follow = list(self._earlier.follow_nodes or () if desired.follow_nodes is None else desired.follow_nodes)
        self._metrics = (self._earlier.guard_metrics if desired.guard_metrics is None else desired.guard_metrics) or ""
        self._done = ""
        self._state_changed = False

    def write(self) -> None:
        """Write the file, with all that this means for the guard."""
        if self._stays:
            self._write_guarded()
        elif self._found:
            self._write_and_remove()
        else:
            self._hosts.update()

    def _write_guarded(self) -> None:
        dry = self._hosts.check_mode
        if self._wanted and not unit.has_systemd():
            raise Error(
                "etchosts_guard is true, but this node does not run systemd, which the guard needs."
                " Set it to false for this node. Nothing was written."
            )
        self._hosts.update(self.update_with_state)
        try:
            if self._metrics and not dry:
                os.makedirs(self._metrics, exist_ok=True)
            if self._wanted:
                self._done = unit.install(self._store, self._program, self._metrics, dry)
        except OSError as error:
            raise Error(f"Could not install the guard: {error}.") from None

    def update_with_state(self, path: str, job: Rewrite, dry: bool) -> Rewritten:
        """Under the file's lock, store what has passed every refusal before it is written. A failure takes it back."""
        before: list[bytes | None] = []
        stored: set[bytes] = set()
        locked = False

        @contextlib.contextmanager
        def transaction() -> Iterator[None]:
            nonlocal locked
            before[:] = before or [self._store.read(STATE)]
            locked = True
            try:
                yield
            except BaseException:
                # Between our turns at the lock, a later run may have stored its own.
                if self._store.read(STATE) in stored:
                    self._store.write(STATE, before[0])
                if not self._found:
                    with contextlib.suppress(OSError):
                        os.rmdir(self._store.folder)
                raise
            finally:
                locked = False

        def edit(data: bytes | None) -> bytes | None:
            new, state = job.edit(data), self._state(data)
            self._state_changed |= state != self._store.read(STATE)
            if locked:
                stored.add(state)
                self._store.write(STATE, state)
            return new

        storing = job._replace(edit=edit, locked=transaction)
        rewritten = update(path, storing, dry)
        # A file that is right already is not locked unless the state has to change.
        return update(path, storing, lock=True) if self._state_changed and not (dry or before) else rewritten

    def _state(self, data: bytes | None) -> bytes:
        lines = b"".join(line + b"\n" for line in self._hosts.splice_of(data).lines)
        # The loss guard has judged this table. An old copy of the file must not make it refuse.
        final = Desired(table=lines.decode(), max_loss="100%", follow_nodes=self._follow, guard_metrics=self._metrics)
        kept = "path marker own_names adopt on_conflict on_own_loopback exempt_from_max_loss override_machine_config"
        kept += " system"
        return encoded(final._replace(**{name: getattr(self._hosts.desired, name) for name in kept.split()}))

    def _write_and_remove(self) -> None:
        self._done = "removed"
        if self._hosts.check_mode:
            self._hosts.update()
            return
        was_running = bool(unit.running(self._store))
        if unit.has_systemd() and (was_running or unit.is_installed()):
            unit.control("stop")
        try:
            self._hosts.update()
        except Error:
            if was_running:
                unit.control("start")
            raise
        try:
            unit.uninstall(self._store, self._earlier.guard_metrics or "")
        except OSError as error:
            raise Error(f"Could not remove the guard: {error}.") from None

    def result(self, writes: bool) -> GuardResult | None:
        """Return None where there is no guard, and none is asked for."""
        if not (self._stays or self._found):
            return None
        runs = bool(unit.running(self._store)) or bool(writes and self._wanted)
        return GuardResult(
            changed=bool(self._done) or self._state_changed,
            active=self._stays and runs,
            program=0 if writes and self._wanted is not None else zlib.crc32(self._read(PROGRAM)),
            follows=self._stays and bool(self._follow),
            had_access=self._had_access,
            followed=followed_names(self._hosts.splice.data),
        )

    def findings(self, writes: bool) -> Iterator[Finding]:
        if self._done:
            yield Finding("guard_changed", f"the guard is {self._done}.")
        if not self._found:
            if self._stays and not writes:
                yield Finding("guard_stopped", "the guard is not installed, though etchosts_guard is true.")
        elif self._stays:
            yield from self._about_health(writes)
            yield from self._about_repairs(writes and not self._hosts.check_mode)
        elif not writes:
            yield Finding("guard_outdated", "the guard is installed, though etchosts_guard is false.")

    def _about_health(self, writes: bool) -> Iterator[Finding]:
        status, settings = self._status, (list(self._earlier.follow_nodes or ()), self._earlier.guard_metrics or "")
        if not writes and settings != (self._follow, self._metrics):
            yield Finding("guard_outdated", "the guard has another etchosts_follow_nodes or etchosts_guard_metrics.")
        if self._done:
            return
        if not unit.running(self._store):
            yield Finding("guard_stopped", "the guard is not running.")
        elif not unit.is_enabled():
            yield Finding("guard_stopped", "the guard will not start at the next boot.")
        elif status.rival:
            detail = "the guard is in a fight: another program undoes every repair, so it makes only one a minute."
            yield Finding("guard_backing_off", f"{detail} {status.rival}.")
        elif status.problem and not writes:
            yield Finding("guard_refusing", status.problem)

    def _about_repairs(self, acknowledge: bool) -> Iterator[Finding]:
        status, seen = self._status, 0
        with contextlib.suppress(Error):
            seen = self._store.load(SEEN)
        seen = seen if seen <= status.repairs else 0
        if status.repairs == seen:
            return
        number, when = status.repairs - seen, time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(status.last_repair_at))
        yield Finding(
            "guard_repairs",
            f"the guard has made {number} repair{'s' * (number > 1)} since the last run."
            f" At the latest, on {when} UTC, {status.last_repair}.",
        )
        if status.saved_by > seen:
            yield Finding("guard_saw_loss", f"lines that others wrote were destroyed. They are in {status.saved_copy}")
        if acknowledge:
            with contextlib.suppress(OSError):  # They are then reported once more.
                self._store.write(SEEN, encoded(status.repairs))

    def _read(self, name: str) -> bytes:
        with contextlib.suppress(OSError):
            return self._store.read(name) or b""
        return b""
