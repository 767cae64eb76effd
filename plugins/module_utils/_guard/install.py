# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's part in a visit: keep its state in step with the file, and install or remove it."""

from __future__ import annotations

import contextlib
import os
import zlib
from typing import Any, Iterator

from .._base.errors import Error
from .._base.finding import Finding
from .._hosts.block import find_blocks, make_marker
from .._hosts.followed import followed_entries, followed_names
from .._hosts.loss import loss_limit
from .._nodefile.hosts_file import HostsFile
from .._safefile.rewrite import Rewrite, Rewritten
from .._safefile.update import update
from . import health, unit
from .state import (
    ACCESS,
    CLOCK_TOLERANCE,
    POLICIES,
    PROGRAM,
    STATE,
    STATES,
    TABLE_ACCESS,
    Following,
    GuardedBlock,
    GuardResult,
    Settings,
    Status,
    Store,
)

_OTHER_SETTINGS = "the guard has another etchosts_follow_nodes, etchosts_follow_cluster or etchosts_guard_metrics."


class GuardVisit:
    """One guard serves every block that has asked for it. `program` is the zipapp, if it is to be installed."""

    def __init__(self, hosts: HostsFile, program: bytes = b"", store: Store | None = None) -> None:
        self._hosts, self._program, self._store = hosts, program, store or Store()
        self._wanted = hosts.desired.guard if hosts.desired.present else False
        self._found = unit.is_installed() or os.path.isdir(self._store.folder)
        self._had_access = os.path.exists(self._store.path(ACCESS))
        self._status = self._store.status()
        # By the name of the state file: the blocks that were guarded before this visit, and those that are after it.
        self._before = self._stored_settings() if self._found else {}
        self._after = dict(self._before)
        self._done = ""
        self._state_changed = False
        own = self._own_settings(self._earlier())
        others = [one for one in self._before.values() if not self._is_own(one)]
        # The followed Nodes are not this run's to remove if they are another block's, or come from the cluster.
        if (own and own.follow_cluster) or any(one.follow_nodes or one.follow_cluster for one in others):
            hosts.set_followed_nodes(stay=True)
        elif any(one.follow_cluster for one in self._before.values()) and not self._had_access:
            hosts.set_followed_nodes(stay=False)

    def _stored_settings(self) -> dict[str, Settings]:
        states, own = self._store.states(), Settings(self._hosts.desired.marker)
        found = {name: block.settings for name, block in states.blocks.items()}
        for name in states.unusable:
            # Of a damaged file, the guard remembers the settings. Format 1 does not say whose they are.
            remembered = self._status.settings.get(name, own if name == STATE else None)
            if remembered:
                found[name] = remembered if remembered.marker else remembered._replace(marker=own.marker)
        return found

    def _is_own(self, settings: Settings) -> bool:
        return make_marker(settings.marker) == self._hosts.markers[0]

    def _own_settings(self, earlier: Settings | None) -> Settings | None:
        """Return None if this run's block is not to be guarded."""
        desired = self._hosts.desired
        if not (self._wanted or (earlier and self._wanted is None)):
            return None
        earlier = earlier or Settings()
        return Settings(
            desired.marker,
            earlier.follow_nodes if desired.follow_nodes is None else tuple(desired.follow_nodes),
            earlier.metrics_folder if desired.guard_metrics is None else desired.guard_metrics,
            earlier.follow_cluster if desired.follow_cluster is None else desired.follow_cluster,
        )

    def write(self) -> None:
        """Write the file, with all that this means for the guard."""
        if self._wanted and not unit.has_systemd():
            raise Error(
                "etchosts_guard is true, but this node does not run systemd, which the guard needs."
                " Set it to false for this node. Nothing was written."
            )
        if not (self._wanted or self._found):
            self._hosts.update()
            return
        self._hosts.update(self._update_with_state)
        dry, folders = self._hosts.check_mode, metrics_folders(self._after)
        try:
            for folder in () if dry else folders:
                os.makedirs(folder, exist_ok=True)
            if not (dry or any(one.follow_cluster for one in self._after.values())):
                self._store.write(TABLE_ACCESS, None)
            if self._wanted:
                self._done = unit.install(self._store, self._program, folders, dry)
            elif not self._after:
                self._done = "removed"
                if not dry:
                    unit.uninstall(self._store, metrics_folders(self._before))
        except OSError as error:
            raise Error(f"Could not {'install' if self._after else 'remove'} the guard: {error}.") from None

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
                if not self._found:
                    with contextlib.suppress(OSError):
                        os.rmdir(self._store.folder)

        def edit(data: bytes | None) -> bytes | None:
            new = job.edit(data)
            for name, state in self._states(data, new).items():
                stored = self._store.read(name)
                self._state_changed |= state != stored
                if locked and state != stored:
                    written[name] = written.get(name, (stored,))[0], state
                    self._store.write(name, state)
            return new

        storing = job._replace(edit=edit, locked=transaction)
        rewritten = update(path, storing, dry)
        # A file that is right already is not locked unless the state has to change.
        return update(path, storing, lock=True) if self._state_changed and not (dry or written) else rewritten

    def _states(self, old: bytes | None, new: bytes | None) -> dict[str, bytes | None]:
        """Return what becomes of the state files that this run has a say in."""
        stored = self._stored_settings() if self._found or self._store.names(STATES) else {}

        def is_taken_over(settings: Settings) -> bool:
            marker = make_marker(settings.marker)
            return bool(find_blocks(old or b"", marker)[0]) and not find_blocks(new or b"", marker)[0]

        # A block that this run takes over hands its guarding on.
        ours = [name for name, one in stored.items() if self._is_own(one)]
        ours += [name for name, one in stored.items() if name not in ours and is_taken_over(one)]
        settings = self._own_settings(stored[ours[0]] if ours else None)
        self._after = {name: one for name, one in stored.items() if name not in ours}
        states: dict[str, bytes | None] = dict.fromkeys(ours)
        if settings:
            further = f"state-{zlib.crc32(self._hosts.markers[0].begin):08x}.json"
            name = ours[0] if ours else further if stored else STATE
            follower = next((one for one in self._after.values() if one.follow_cluster), None)
            if follower and settings.follow_cluster:
                raise Error(
                    f"The block {follower.marker!a} follows a cluster's table already, and only one on a node can."
                    " Set etchosts_follow_cluster to false for this node in one inventory. Nothing was written."
                )
            block = self._block(settings, old, self._store.states().blocks.get(name))
            self._after[name], states[name] = settings, block.encoded()
        return states

    def _block(self, settings: Settings, data: bytes | None, stored: GuardedBlock | None) -> GuardedBlock:
        desired = self._hosts.desired
        lines = b"".join(line + b"\n" for line in self._hosts.splice_of(data).lines).decode()
        block = GuardedBlock(settings, lines, **{name: getattr(desired, name) for name in POLICIES})
        if not settings.follow_cluster:
            return block
        earlier = (stored and stored.following) or Following(followed=_followed_text(data))
        # New lines are ahead of the cluster's table until this run stores that, and the guard must not put them back.
        is_same = stored is not None and stored.lines == lines
        is_current = is_same and 0 < earlier.revision <= desired.run + CLOCK_TOLERANCE
        following = earlier._replace(
            revision=earlier.revision if is_current else desired.run,
            # 100% confirms one run's loss. It must not leave the guard without a limit.
            max_loss=earlier.max_loss if loss_limit(desired.max_loss, "etchosts_max_loss") == 100 else desired.max_loss,
            wants_nodes=desired.wants_nodes,
            load_balancer=desired.load_balancer,
            extra=desired.extra[len(desired.load_balancer or "") :],
        )
        return block._replace(following=following)

    def result(self, writes: bool) -> GuardResult | None:
        """Return None where there is no guard, and none is asked for."""
        if not (self._wanted or self._found):
            return None
        stays, earlier = bool(self._after or self._wanted), self._earlier()
        wanted = [*self._after.values()]
        if not writes:
            wanted = [one for one in wanted if not self._is_own(one)]
            wanted += filter(None, [self._own_settings(earlier)])
        return GuardResult(
            changed=bool(self._done) or self._state_changed,
            active=stays and (bool(unit.running(self._store)) or bool(writes and self._wanted)),
            program=0 if writes and (self._wanted or not stays) else zlib.crc32(self._program_on_node()),
            needs_program=writes and self._needs_program(),
            follows=any(one.follow_nodes for one in wanted),
            had_access=self._had_access,
            followed=followed_names(self._hosts.splice.data),
            follows_cluster=any(one.follow_cluster and self._is_own(one) for one in wanted),
            needs_table=any(one.follow_cluster for one in wanted),
            had_table=bool(earlier and earlier.follow_cluster and self._hosts.desired.wants_nodes),
            **self._about_table(),
        )

    def _about_table(self) -> dict[str, Any]:
        status = self._store.status() if any(one.follow_cluster for one in self._after.values()) else Status()
        is_watching = "watch" not in status.problems and bool(unit.running(self._store))
        return {"revision": status.revision, "table_token": status.watches_table_with * is_watching}

    def _earlier(self) -> Settings | None:
        return next(filter(self._is_own, self._before.values()), None)

    def _needs_program(self) -> bool:
        is_guarded = any(map(self._is_own, self._after.values()))
        return self._wanted is None and is_guarded and self._store.has_status_of_format_1()

    def findings(self, writes: bool) -> Iterator[Finding]:
        earlier, dry = self._earlier(), self._hosts.check_mode
        if self._done:
            yield Finding("guard_changed", f"the guard is {self._done}.")
        if not writes:
            yield from self._about_settings(earlier)
        if not any(map(self._is_own, self._after.values())) or (writes and self._needs_program()):
            return
        if not (dry and self._done):
            yield from health.about_health(self._store, after_write=writes and not dry, audit=not writes)
        yield from health.about_repairs(self._store, self._hosts, acknowledge=writes and not dry)

    def _about_settings(self, earlier: Settings | None) -> Iterator[Finding]:
        wanted = self._own_settings(earlier)
        if wanted and not earlier:
            what = "does not guard this block" if self._found else "is not installed"
            yield Finding("guard_stopped", f"the guard {what}, though etchosts_guard is true.")
        elif earlier and not wanted:
            yield Finding("guard_outdated", "the guard is installed, though etchosts_guard is false.")
        elif earlier and wanted and wanted != earlier._replace(marker=wanted.marker):
            yield Finding("guard_outdated", _OTHER_SETTINGS)

    def _program_on_node(self) -> bytes:
        with contextlib.suppress(OSError):
            return self._store.read(PROGRAM) or b""
        return b""


def _followed_text(data: bytes | None) -> str:
    return "".join(f"{address} {names[0]}\n" for address, names in followed_entries(data or b""))


def metrics_folders(settings: dict[str, Settings]) -> list[str]:
    return sorted({one.metrics_folder for one in settings.values()} - {""})


def replace_program(store: Store, program: bytes, check_mode: bool) -> list[Finding]:
    """Replace a guard that can't read its state any more. One that the operator has stopped stays stopped."""
    folders = metrics_folders({name: block.settings for name, block in store.states().blocks.items()})
    try:
        done = unit.install(store, program, folders, check_mode, starts=bool(unit.running(store)))
    except OSError as error:
        raise Error(f"Could not replace the guard: {error}.") from None
    findings = [Finding("guard_changed", "the guard is replaced, since it was of an earlier release.")] if done else []
    return findings if check_mode else [*findings, *health.about_health(store, after_write=True)]
