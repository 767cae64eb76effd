# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring a node's hosts file and cloud-init's template to what is desired, or say how they differ from it."""

from __future__ import annotations

import functools
import os
from typing import Callable, Iterator, NamedTuple, Sequence

from .._base.errors import Error
from .._base.finding import Finding
from .._base.records import packed
from .._hosts.block import Block, checksum_of_blocks, find_blocks, make_adopted_marker, make_marker
from .._hosts.conflicts import refusal
from .._hosts.defaults import KUBESPRAY_MARKER
from .._hosts.followed import followed_entries, followed_text, with_followed, without_followed
from .._hosts.hold import held_entries, usable_entries
from .._hosts.loss import loss_limit, refuse_loss
from .._hosts.splice import BlockSpec, Splice
from .._hosts.syntax import lines_naming, mapping_digest, pairs, text_of
from .._hosts.table import Applied, Lines, lines_for
from .._owners import owners
from .._safefile.rewrite import FileError, Method, Rewrite, Rewritten, diff
from .._safefile.update import update
from .._system import identity
from .findings import about_content, about_file
from .ownership import refuse_another_clusters_block, with_chosen_marker
from .records import Desired, FileResult, Witness


class Outcome(NamedTuple):
    """What becomes of one content of the file."""

    applied: Applied
    splice: Splice


class HostsFile:
    """An audit writes nothing. `root` is where the node's own files are: / outside tests."""

    splice: Splice

    def __init__(self, desired: Desired, check_mode: bool = False, audit: bool = False, root: str = "/") -> None:
        self.desired = desired
        self.check_mode = check_mode
        self._audit = audit
        self._root = root
        self._dry = check_mode or audit
        self._rewritten: dict[str, Rewritten] = {}
        marker = make_marker(desired.marker)
        self.markers = list(dict.fromkeys([marker, *map(make_adopted_marker, [KUBESPRAY_MARKER, *desired.adopt])]))
        own_names = {*desired.own_names, *([identity.host_name()] if desired.system else [])}
        self._spec = BlockSpec(
            marker,
            lambda _blocks: [],
            adopt=self.markers[1:] if desired.present else [],
            remove_conflicts=desired.on_conflict == "remove",
            is_own=lambda name, _entry: name in own_names,
            remove_own_loopback=desired.on_own_loopback == "remove",
            restore_localhost=desired.present,
        )
        self._rewrite = Rewrite(self.edit, marker.begin, desired.lock_timeout, self._wants_backup)
        self._apply: Callable[[Lines], Applied] = self._apply_table
        self._writes_followed = False
        self._template_failure: Finding | None = None
        self._outcomes: dict[bytes | None, Outcome] = {}

    def take_lines_from(self, apply: Callable[[Lines], Applied], writes_followed: bool) -> None:
        """Have `apply` give the new lines from those in the file, as on a node whose guard has a state of its own.

        Without `writes_followed`, the block of followed Nodes is another block's business.
        """
        self._apply = apply
        self._writes_followed = writes_followed
        self.forget()

    def forget(self) -> None:
        """Free what was worked out so far, which is several times the size of the file."""
        self._outcomes.clear()

    def _apply_table(self, in_file: Lines) -> Applied:
        return lines_for(self.desired.table, self.desired.wants, in_file, self.desired.hold)

    def splice_of(self, data: bytes | None) -> Splice:
        return self.outcome_of(data).splice

    def outcome_of(self, data: bytes | None) -> Outcome:
        if data not in self._outcomes:
            self._outcomes[data] = self._outcome(data)
        return self._outcomes[data]

    def _outcome(self, data: bytes | None) -> Outcome:
        content = with_chosen_marker(data or b"", self._spec.marker, self.desired)
        applied = self._apply(self.lines_in(data)) if self.desired.present else Applied(Lines())
        followed = applied.lines.followed
        if self._writes_followed and followed_entries(content):
            # First, so that a Node which the table takes over is no conflict.
            content = with_followed(content, followed)[0] if followed else without_followed(content)
        lines = applied.lines.block.encode().splitlines()
        splice = Splice(content, self._spec._replace(lines=lambda _blocks: lines))
        if self._writes_followed:
            splice.data = with_followed(splice.data, followed)[0]
        return Outcome(applied, splice)

    def lines_in(self, data: bytes | None) -> Lines:
        """Return what the file has of ours."""
        content = with_chosen_marker(data or b"", self._spec.marker, self.desired)
        our_lines = _text_of(find_blocks(content, self._spec.marker)[0])
        adopted = _text_of([block for marker in self._spec.adopt for block in find_blocks(content, marker)[0]])
        if adopted:
            # Its other names are not ours to hold or to drop. They stay as plain lines.
            known = {*self.desired.table.block().split(), *self.desired.hold.words} - set(our_lines.split())
            our_lines += text_of(entry for entry in usable_entries(adopted) if not known.isdisjoint(entry.names))
        return Lines(our_lines, followed_text(content) if self._writes_followed else "")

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

    @property
    def changed(self) -> bool:
        return any(rewritten.changed for rewritten in self._rewritten.values())

    @property
    def created(self) -> bool:
        return self._rewritten[self.desired.path].method is Method.CREATE

    def diffs(self) -> list[dict[str, str]]:
        return [diff(path, rewritten) for path, rewritten in self._rewritten.items()]

    def update(self, write: Callable[[str, Rewrite, bool], Rewritten] = update) -> None:
        """Write the file, unless this is a dry run. A refusal comes before any write."""
        path = self.desired.path
        try:
            rewritten = write(path, self._rewrite, self._dry)
        except FileError as error:
            other_owners = owners.other_owners(owners.OwnedFile(self._root, self._real_path(), b""))
            notes = "".join(f" Note that {owner.detail}." for owner in other_owners) if self.desired.system else ""
            raise Error(f"{error}{notes}") from error
        self._rewritten[path] = rewritten
        self.splice = self.splice_of(rewritten.before)
        if self.splice.conflicts and rewritten.method is not Method.NONE:
            self.splice.renumber(self.splice_of(rewritten.after))

    def result(self) -> FileResult:
        """Keep the template in step with the file, and say what is worth knowing about both."""
        desired = self.desired
        splice = self.splice
        rewritten = self._rewritten[self.desired.path]
        on_disk = (rewritten.before if self._dry else rewritten.after) or b""
        findings = [
            *about_content(splice, desired, on_disk if self._audit else splice.data, self._audit),
            *about_file(desired.path, rewritten),
        ]
        if self.takes_over_default_marker:
            findings.append(Finding("stray_marker", "this cluster's block still had the default marker"))
        if desired.system:
            findings += self._cloud_init()
        if desired.system and desired.present:
            findings += self._about_system(on_disk, just_changed=rewritten.method is not Method.NONE)
        added, removed = self.changes(rewritten.before)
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
            Witness(self.outcome_of(rewritten.before).applied.held, has_block=bool(splice.old_blocks)),
            checksum_of_blocks(splice.data, self._spec.marker),
        )

    def changes(self, data: bytes | None) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
        """Return the (name, address) pairs that our two blocks together gain, and those that they lose."""
        splice = self.splice_of(data)
        added, removed = map(set, splice.changes())
        followed_before = pairs(followed_entries(data or b""))
        followed_after = pairs(followed_entries(splice.data))
        added |= followed_after - followed_before
        removed |= followed_before - followed_after
        return sorted(added - removed), sorted(removed - added)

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
        percent = loss_limit(desired.max_loss, "etchosts_max_loss")
        if desired.present and percent < 100 and not (splice.same_entries or desired.has_passed_max_loss):
            staying = [*splice.entries, *splice.kept, *followed_entries(splice.data)]
            place = f"the block of {desired.path}"
            refuse_loss(splice.old_entries(), staying, place, percent, exempt=desired.exempt_from_max_loss)

    def _on_node(self, path: str) -> str:
        return "/" + os.path.relpath(path, self._root)

    def _real_path(self) -> str:
        return self._on_node(os.path.realpath(self.desired.path))

    def update_template(self, data: bytes) -> Finding | None:
        """Keep cloud-init's template in step with a file that is right already. Return why that failed, if it did."""
        self.splice = self.splice_of(data)
        self._cloud_init()
        return self._template_failure

    def _cloud_init(self) -> list[Finding]:
        if not os.path.isdir(os.path.join(self._root, "etc/cloud")):
            return []
        from .._owners.template import Templates

        marker = self._spec.marker
        job = self._rewrite._replace(backup=lambda _old: self.desired.backup)
        templates = Templates(self._root, job, self._dry, lambda data: with_chosen_marker(data, marker, self.desired))
        spec = BlockSpec(marker, self._template_lines, self._spec.adopt)
        if self.desired.present:
            text = b"\n".join([*marker, self.block])
            findings = list(templates.keep_in_step(spec, text, self.desired.cloud_init, self._audit))
            if self._spec.remove_own_loopback:
                findings += templates.own_loopback()
        else:
            findings = list(templates.remove(spec))
        self._rewritten.update(templates.outcomes)
        self._template_failure = templates.failure
        return findings

    def _template_lines(self, blocks: Sequence[Block]) -> Sequence[bytes]:
        """Return the file's block, and any held line that only the template still has, as after a wipe."""
        block = self.block.decode()
        if not self.desired.present:
            return []
        names_in_file = set(block.split())
        only_here = text_of(
            entry for entry in usable_entries(_text_of(blocks)) if names_in_file.isdisjoint(entry.names)
        )
        hold = self.desired.hold._replace(everything=False)
        return (block + text_of(held_entries(only_here, block, hold))).encode().splitlines()

    def _about_system(self, on_disk: bytes, just_changed: bool) -> Iterator[Finding]:
        from .._system import resolver

        if self._owner:
            yield self._owner
        yield from owners.other_owners(owners.OwnedFile(self._root, self._real_path(), self.splice.outside))
        yield from owners.other_blocks(without_followed(self.splice.outside))
        yield from identity.check(self._root, self.desired.own_names, self.desired.own_address)
        if self._audit or not resolver.reads_file_first(self._root):
            yield from resolver.check(on_disk, self.splice.wanted.keys(), just_changed)


def _text_of(blocks: Sequence[Block]) -> str:
    return "".join(block.body.decode("latin-1") for block in blocks)


def _unresolved(data: bytes, names: set[str]) -> list[str]:
    return sorted(names - {name for line in lines_naming(data, names) for name in line.entry.names})
