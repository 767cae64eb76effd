# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's part in a visit: keep its state in step with the file, and install or remove it."""

from __future__ import annotations

import contextlib
import os
import zlib
from typing import Iterator

from .._base.errors import Error
from .._base.finding import Finding
from .._base.release import later_release, refuse_later_release
from .._hosts.block import find_blocks, make_marker
from .._hosts.followed import followed_names
from .._hosts.table import Applied, Lines
from .._nodefile.hosts_file import HostsFile
from .._nodefile.records import Witness
from .._safefile.rewrite import Rewrite, Rewritten
from .._safefile.update import update
from . import health, places, unit
from .applying import settings_after, visited
from .state import ACCESS, PROGRAM, STATE, STATES, GuardedBlock, GuardResult, Settings, States, Store

_OTHER_SETTINGS = "the guard has another etchosts_follow_nodes, etchosts_follow_cluster or etchosts_guard_metrics."
# Release 2.0 kept a token for the cluster's table in this file.
_OLD_TOKEN = "access-table.json"


class GuardVisit:
    """One guard serves every block that has asked for it. `checksum` is that of this release's program."""

    def __init__(self, hosts: HostsFile, checksum: int = 0, store: Store | None = None) -> None:
        self._hosts = hosts
        self._desired = hosts.desired
        self._checksum = checksum
        self._store = store or Store()
        self._is_present = places.is_present(self._store.folder)
        self._had_access = os.path.exists(self._store.path(ACCESS))
        self._status = self._store.status()
        self._states = self._store.states() if self._is_present else States({}, {})
        # By the name of the state file: the blocks that were guarded before this visit, and those that are after it.
        self._before = self._settings_in(self._states)
        self._after = dict(self._before)
        self._earlier: GuardedBlock | None = None
        self._settings: Settings | None = None
        self._done = ""
        self._state_changed = False
        if self._is_present or self._desired.guard:
            self._start_from(self._states, self._own_files(self._before))

    def _settings_in(self, states: States) -> dict[str, Settings]:
        settings = {name: block.settings for name, block in states.blocks.items()}
        if not self._is_present:
            return settings
        for name in states.unusable:
            # Of a damaged file, the guard remembers the settings. Format 1 does not say whose they are.
            remembered = self._status.settings.get(name, Settings("") if name == STATE else None)
            if remembered:
                settings[name] = remembered._replace(marker=remembered.marker or self._desired.marker)
        return settings

    def _is_own(self, settings: Settings) -> bool:
        return make_marker(settings.marker) == self._hosts.markers[0]

    def _own_files(self, settings: dict[str, Settings]) -> list[str]:
        return [name for name in settings if self._is_own(settings[name])]

    def _start_from(self, states: States, own_files: list[str]) -> None:
        """Have the file's new lines come from the state in the first of these files, and from the run's table."""
        own_file = own_files[0] if own_files else ""
        earlier = states.blocks.get(own_file)
        self._earlier = earlier
        settings = settings_after(self._desired, self._settings_in(states).get(own_file))
        self._settings = settings

        def apply(in_file: Lines) -> Applied:
            _block, applied = visited(self._desired, settings, earlier, in_file)
            return applied

        self._hosts.take_lines_from(apply, writes_followed=states.owner_of_followed() in (None, *own_files))

    def write(self, needs_running_systemd: bool = True) -> None:
        """Write the file, with all that this means for the guard. An image may be built in a chroot."""
        has_systemd = unit.has_systemd() or (unit.boots_systemd() and not needs_running_systemd)
        if self._desired.guard and self._desired.present and not has_systemd:
            raise Error(
                "etchosts_guard is true, but this node does not run systemd, which the guard needs."
                " Set it to false for this node. Nothing was written."
            )
        if not (self._is_present or (self._desired.guard and self._desired.present)):
            self._hosts.update()
            return
        self._refuse_later_release()
        self._hosts.update(self._update_with_state)
        try:
            self._see_to_the_service()
        except OSError as error:
            raise Error(f"Could not {'install' if self._after else 'remove'} the guard: {error}.") from None

    def _refuse_later_release(self) -> None:
        if self._states.of_later_format:
            raise later_release(self._states.unusable[self._states.of_later_format[0]])
        for block in self._states.blocks.values():
            refuse_later_release(block.release, "The guard on this node")

    def _see_to_the_service(self) -> None:
        dry = self._hosts.check_mode
        folders = metrics_folders(self._after)
        if not self._after:
            self._done = "removed"
            if not dry:
                unit.uninstall(self._store, metrics_folders(self._before))
            return
        if not dry:
            for folder in folders:
                os.makedirs(folder, exist_ok=True)
        if self._needs_program():
            self._done = "replaced" if unit.is_installed() else "installed"
        elif self._desired.guard and self._settings and unit.has_systemd():
            self._done = unit.install(self._store, self._program(), folders, dry)

    def _update_with_state(self, path: str, job: Rewrite, dry: bool) -> Rewritten:
        """Under the file's lock, store what has passed every refusal before it is written. A failure takes it back."""
        written: dict[str, tuple[bytes | None, bytes | None]] = {}
        locked = False

        @contextlib.contextmanager
        def transaction() -> Iterator[None]:
            nonlocal locked
            locked = True
            try:
                with self._store.undone_on_failure(written):
                    yield
            finally:
                locked = False
                if not self._is_present:
                    with contextlib.suppress(OSError):
                        os.rmdir(self._store.folder)

        def edit(data: bytes | None) -> bytes | None:
            new_states = self._new_states(data)
            new_data = job.edit(data)
            for name, state in new_states.items():
                stored = self._store.read(name)
                self._state_changed |= state != stored
                if locked and state != stored:
                    written[name] = written.get(name, (stored,))[0], state
                    self._store.write(name, state)
            return new_data

        storing = job._replace(edit=edit, locked=transaction)
        rewritten = update(path, storing, dry)
        # A file that is right already is not locked unless the state has to change.
        return update(path, storing, lock=True) if self._state_changed and not (dry or written) else rewritten

    def _new_states(self, data: bytes | None) -> dict[str, bytes | None]:
        """Return what becomes of the state files that this run has a say in. The guard may just have written one."""
        states = self._store.states() if self._store.names(STATES) else self._states
        stored = self._settings_in(states)
        own_files = self._own_files(stored)
        # A block that this run takes over hands its guarding on.
        own_files += [name for name in stored if name not in own_files and self._takes_over(stored[name], data)]
        self._start_from(states, own_files)
        self._after = {name: settings for name, settings in stored.items() if name not in own_files}
        new_states: dict[str, bytes | None] = dict.fromkeys(own_files)
        if not self._settings:
            return new_states

        follower = next((other for other in self._after.values() if other.follow_cluster), None)
        if follower and self._settings.follow_cluster:
            raise Error(
                f"The block {follower.marker!a} follows a cluster's table already, and only one on a node can."
                " Set etchosts_follow_cluster to false for this node in one inventory. Nothing was written."
            )
        if own_files:
            name = own_files[0]
        else:
            name = f"state-{zlib.crc32(self._hosts.markers[0].begin):08x}.json" if stored else STATE
        self._after[name] = self._settings
        block, _applied = visited(self._desired, self._settings, self._earlier, self._hosts.lines_in(data))
        new_states[name] = block.encoded() if block else None
        return new_states

    def _takes_over(self, settings: Settings, data: bytes | None) -> bool:
        marker = make_marker(settings.marker)
        has_block = bool(find_blocks(data or b"", marker)[0])
        return has_block and not find_blocks(self._hosts.splice_of(data).data, marker)[0]

    def witness(self, held: Witness) -> Witness:
        """Return the file's testimony with what the guard's state adds to it."""
        earlier = self._earlier.witness() if self._earlier else held
        follows_cluster = bool(self._settings and self._settings.follow_cluster)
        return earlier._replace(lines=held.lines, followed="", follows_cluster=follows_cluster)

    @property
    def _is_involved(self) -> bool:
        return self._is_present or bool(self._desired.guard)

    def result(self, writes: bool) -> GuardResult | None:
        """Return None where there is no guard, and none is asked for."""
        if not self._is_involved or not (self._is_present or self._desired.present):
            return None
        others = [settings for settings in self._after.values() if not self._is_own(settings)]
        wanted = [*others, *filter(None, [self._settings])]
        is_started = bool(writes and self._desired.guard and self._settings)
        earlier = self._earlier_settings()
        return GuardResult(
            changed=bool(self._done) or self._state_changed,
            active=bool(wanted) and (is_started or bool(unit.running(self._store))),
            is_outdated=not writes and bool(earlier) and self._has_other_program(),
            needs_program=writes and self._needs_program(),
            follows=any(settings.follow_nodes for settings in wanted),
            had_access=self._had_access,
            followed=followed_names(self._hosts.splice.data),
            follows_cluster=bool(self._settings and self._settings.follow_cluster),
            followed_cluster=bool(earlier and earlier.follow_cluster),
            needs_table=any(settings.follow_cluster for settings in wanted),
        )

    def _earlier_settings(self) -> Settings | None:
        return next(filter(self._is_own, self._before.values()), None)

    def _needs_program(self) -> bool:
        """Whether this release's guard has to be installed.

        An earlier release's guard may be unable to read the state that this run stores.
        """
        return any(map(self._is_own, self._after.values())) and self._has_other_program()

    def _has_other_program(self) -> bool:
        return zlib.crc32(self._program()) != self._checksum

    def _program(self) -> bytes:
        with contextlib.suppress(OSError):
            return self._store.read(PROGRAM) or b""
        return b""

    def findings(self, writes: bool) -> Iterator[Finding]:
        dry = self._hosts.check_mode
        if self._done:
            yield Finding("guard_changed", f"the guard is {self._done}.")
        if not writes and self._is_involved:
            yield from self._about_settings()
        if not any(map(self._is_own, self._after.values())):
            return
        if not (writes and self._needs_program()) and not (dry and self._done):
            is_stored = bool(self._desired.revision.number)
            yield from health.about_health(self._store, writes and not dry, audit=not writes, is_stored=is_stored)
        if not writes and self._earlier:
            yield from health.about_revision(self._store.status(), self._earlier, self._desired.revision)
        yield from health.about_repairs(self._store, self._hosts, acknowledge=writes and not dry)

    def _about_settings(self) -> Iterator[Finding]:
        earlier = self._earlier_settings()
        wanted = self._settings
        if wanted and not earlier:
            what = "does not guard this block" if self._is_present else "is not installed"
            yield Finding("guard_stopped", f"the guard {what}, though etchosts_guard is true.")
        elif earlier and not wanted:
            yield Finding("guard_outdated", "the guard is installed, though etchosts_guard is false.")
        elif earlier and wanted and wanted != earlier._replace(marker=wanted.marker):
            yield Finding("guard_outdated", _OTHER_SETTINGS)


def metrics_folders(settings: dict[str, Settings]) -> list[str]:
    return sorted({block_settings.metrics_folder for block_settings in settings.values()} - {""})


def install_program(store: Store, program: bytes, starts: bool, is_stored: bool) -> list[Finding]:
    """Install this release's guard for the state that a visit has stored, and return what is wrong with it then.

    Without `starts`, one that the operator has stopped stays stopped.
    """
    folders = metrics_folders({name: block.settings for name, block in store.states().blocks.items()})
    try:
        unit.install(store, program, folders, check_mode=False, starts=starts or bool(unit.running(store)))
        store.write(_OLD_TOKEN, None)
        if not unit.has_systemd():
            return []
    except OSError as error:
        raise Error(f"Could not install the guard: {error}.") from None
    return list(health.about_health(store, after_write=True, is_stored=is_stored))
