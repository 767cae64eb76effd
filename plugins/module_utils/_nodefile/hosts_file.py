# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring a node's hosts file and cloud-init's template to what is desired, or say how they differ from it."""

from __future__ import annotations

import functools
import os
from typing import Callable, Iterator, Sequence

from .._base.errors import Error
from .._base.finding import Finding
from .._base.records import packed
from .._hosts.block import Block, find_blocks, make_adopted_marker, make_marker
from .._hosts.conflicts import refusal
from .._hosts.defaults import KUBESPRAY_MARKER
from .._hosts.followed import without_followed
from .._hosts.keep import Filled, fill
from .._hosts.loss import loss_limit, refuse_loss
from .._hosts.splice import BlockSpec, Splice
from .._hosts.syntax import lines_naming, mapping_digest, pairs
from .._owners import owners
from .._owners.template import Templates
from .._safefile.rewrite import FileError, Rewrite, Rewritten, diff
from .._safefile.update import update
from .._system import identity, resolver
from .findings import about_content, about_file
from .ownership import refuse_another_clusters_block, with_chosen_marker
from .records import Desired, FileResult


class HostsFile:
    """An audit writes nothing. `root` is where the node's own files are: / outside tests."""

    splice: Splice

    def __init__(self, desired: Desired, check_mode: bool = False, audit: bool = False, root: str = "/") -> None:
        self.desired, self.check_mode, self._audit, self._root = desired, check_mode, audit, root
        self._dry = check_mode or audit
        self._rewritten: dict[str, Rewritten] = {}
        marker = make_marker(desired.marker)
        self.markers = list(dict.fromkeys([marker, *map(make_adopted_marker, [KUBESPRAY_MARKER, *desired.adopt])]))
        own = {*desired.own_names, *([identity.host_name()] if desired.system else [])}
        self._spec = BlockSpec(
            marker,
            lambda blocks: self._fill(blocks).lines,
            adopt=self.markers[1:] if desired.present else [],
            remove_conflicts=desired.on_conflict == "remove",
            is_own=lambda name, _entry: name in own,
            remove_own_loopback=desired.on_own_loopback == "remove",
            restore_localhost=desired.present,
        )
        # A followed Node's line goes when the inventory takes it over, and every one when following ends.
        follows = desired.present and desired.guard is not False and desired.follow_nodes != []
        self._table_text = (desired.table + desired.extra).encode() if follows else None
        self.splice_of = functools.lru_cache(maxsize=2)(self._splice)
        self._rewrite = Rewrite(self.edit, marker.begin, desired.lock_timeout, self._wants_backup)

    def _splice(self, data: bytes | None) -> Splice:
        content = with_chosen_marker(data or b"", self._spec.marker, self.desired)
        return Splice(without_followed(content, self._table_text), self._spec)

    def _wants_backup(self, old: bytes) -> bool:
        return self.desired.backup or self.splice_of(old).edits_others_lines

    @property
    def takes_over_default_marker(self) -> bool:
        """Whether the file had this cluster's block under the default marker, and now has another."""
        before = self._rewritten[self.desired.path].before or b""
        return with_chosen_marker(before, self._spec.marker, self.desired) != before

    @property
    def block(self) -> bytes:
        """The lines that the block should have."""
        return b"".join(line + b"\n" for line in self.splice.lines)

    def set_followed_nodes(self, stay: bool) -> None:
        """Overrule what this block's own settings say about the followed Nodes' lines. Call this before `update`."""
        table = self.desired.table + self.desired.extra if self.desired.present else ""
        self._table_text = table.encode() if stay else None

    @property
    def changed(self) -> bool:
        return any(rewritten.changed for rewritten in self._rewritten.values())

    @property
    def created(self) -> bool:
        return self._rewritten[self.desired.path].method == "create"

    def diffs(self) -> list[dict[str, str]]:
        return [diff(path, rewritten) for path, rewritten in self._rewritten.items()]

    def update(self, write: Callable[[str, Rewrite, bool], Rewritten] = update) -> None:
        """Write the file, unless this is a dry run. A refusal comes before any write."""
        path = self.desired.path
        try:
            rewritten = self._rewritten[path] = write(path, self._rewrite, self._dry)
        except FileError as error:
            found = owners.other_owners(owners.OwnedFile(self._root, self._real_path(), b""))
            notes = "".join(f" Note that {owner.detail}." for owner in found) if self.desired.system else ""
            raise Error(f"{error}{notes}") from error
        self.splice = self.splice_of(rewritten.before)
        if self.splice.conflicts and rewritten.method != "none":
            self.splice.renumber(self.splice_of(rewritten.after))

    def result(self) -> FileResult:
        """Keep the template in step with the file, and say what is worth knowing about both."""
        desired, splice, rewritten = self.desired, self.splice, self._rewritten[self.desired.path]
        on_disk = (rewritten.before if self._dry else rewritten.after) or b""
        findings = [
            *about_content(splice, desired, on_disk if self._audit else splice.data, self._audit),
            *(Finding("entry_missing", keep.lack()) for keep in self._fill(splice.old_blocks).missing),
            *about_file(desired.path, rewritten),
        ]
        if self.takes_over_default_marker:
            findings.append(Finding("stray_marker", "this cluster's block still had the default marker"))
        if desired.system:
            findings += self._cloud_init()
            findings += self._about_system(on_disk, rewritten.method != "none") if desired.present else []
        added, removed = splice.changes()
        own_present = []
        if self._audit and added:
            # A name resolves whoever wrote its line. The node's own are told apart, so that nodes can be alike.
            present = pairs(line.entry for line in lines_naming(splice.outside, splice.wanted.keys()))
            own_present = [pair for pair in added if pair in present and pair[0] in desired.own_names]
            added = [pair for pair in added if pair not in present or pair in own_present]
        return FileResult(
            self.changed,
            findings,
            splice.conflicts,
            packed({"added": added, "removed": removed}) if added != own_present or removed else "",
            own_present,
            "" if desired.present else packed(_unresolved(splice.data, {name for name, _address in removed})),
            mapping_digest(splice.data) if self.check_mode else None,
        )

    def _fill(self, blocks: Sequence[Block]) -> Filled:
        desired = self.desired
        if not desired.present:
            return Filled([], [])
        table, extra = desired.table.encode().splitlines(), desired.extra.encode().splitlines()
        return fill(table, desired.keeps, extra, blocks, set(desired.exempt_from_max_loss))

    def edit(self, data: bytes | None) -> bytes | None:
        if data is None and not self.desired.present:
            return None
        splice = self.splice_of(data)
        if not splice.same_entries:
            # An audit too, which would otherwise advise a run that replaces that block.
            refuse_another_clusters_block(data or b"", self._spec.marker, self.desired)
        if not self._audit:
            self._refuse(splice, splice.data != data)
        return splice.data

    @functools.cached_property
    def _owner(self) -> Finding | None:
        paths = {self._on_node(self.desired.path), self._real_path()}
        return owners.machine_config(self._root, paths) if self.desired.system else None

    def refuse_if_owned(self) -> None:
        owner = self._owner
        if owner and owner.kind == "machine_config_owned" and not self.desired.override_machine_config:
            raise Error(f"Nothing was written: {owner.detail}. {owner.fix}", owner.kind)

    def _refuse(self, splice: Splice, writes: bool) -> None:
        desired = self.desired
        if writes:
            self.refuse_if_owned()
        if splice.conflicts and desired.on_conflict == "fail":
            raise refusal(desired.path, splice.conflicts, "etchosts_on_conflict")
        if desired.present and not splice.same_entries:
            percent = loss_limit(desired.max_loss, "etchosts_max_loss")
            refuse_loss(splice, desired.path, percent, "-e etchosts_max_loss=100%", set(desired.exempt_from_max_loss))

    def _on_node(self, path: str) -> str:
        return "/" + os.path.relpath(path, self._root)

    def _real_path(self) -> str:
        return self._on_node(os.path.realpath(self.desired.path))

    def update_template(self, data: bytes) -> list[Finding]:
        """Keep cloud-init's template in step with a file that is right already."""
        self.splice = self.splice_of(data)
        return self._cloud_init()

    def _cloud_init(self) -> list[Finding]:
        if not os.path.isdir(os.path.join(self._root, "etc/cloud")):
            return []
        marker, job = self._spec.marker, self._rewrite._replace(backup=lambda _old: self.desired.backup)
        templates = Templates(self._root, job, self._dry, lambda data: with_chosen_marker(data, marker, self.desired))
        # The template gets the file's block, unless it alone still has an entry that is to be kept.
        written = find_blocks(self.splice.data, marker)[0]
        spec = BlockSpec(marker, lambda own: self._fill([*written, *own]).lines, self._spec.adopt)
        if self.desired.present:
            text = b"\n".join([*marker, self.block])
            findings = list(templates.keep_in_step(spec, text, self.desired.cloud_init, self._audit))
            findings += templates.own_loopback() if self._spec.remove_own_loopback else []
        else:
            findings = list(templates.remove(spec))
        self._rewritten.update(templates.outcomes)
        return findings

    def _about_system(self, on_disk: bytes, just_changed: bool) -> Iterator[Finding]:
        if self._owner:
            yield self._owner
        yield from owners.other_owners(owners.OwnedFile(self._root, self._real_path(), self.splice.outside))
        yield from owners.other_blocks(without_followed(self.splice.outside))
        yield from identity.check(self._root, self.desired.own_names, self.desired.own_address)
        if self._audit or not resolver.reads_file_first(self._root):
            yield from resolver.check(on_disk, self.splice.wanted.keys(), just_changed)


def _unresolved(data: bytes, names: set[str]) -> list[str]:
    return sorted(names - {name for line in lines_naming(data, names) for name in line.entry.names})
