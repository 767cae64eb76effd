# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One node's part in a run of the role `etchosts`.

Most runs change nothing, and a node compiles all that is imported afresh each time. Hence the imports in functions.
"""

from __future__ import annotations

import functools
import json
import os
import re
from typing import Any, Iterator, Sequence

from .._base.errors import Error
from .._base.finding import Finding
from .._base.packing import pack, unpack
from .._hosts.block import Block, find_blocks, make_marker
from .._hosts.splice import BlockSpec, Splice, loss_limit
from .._hosts.syntax import lines_naming, mapping_digest, pairs
from .._safefile.rewrite import FileError, Rewrite, Rewritten
from .._safefile.update import update
from .._system.proc import read_system_file
from .findings import about_content

KUBESPRAY = "# Ansible inventory hosts {mark}"


class Node:
    """`params` are the options of the module `etchosts_node`. `root` is where the node's own files are."""

    def __init__(self, params: dict[str, Any], check_mode: bool = False, root: str = "/") -> None:
        self.params = params
        self.root = root
        self.path = params["path"]
        self.present = params["state"] == "present"
        self.audit = params["audit"]
        self.check_mode = check_mode or self.audit
        self.percent = loss_limit(params["max_loss"], "etchosts_max_loss")
        try:
            self.table = unpack(params["table"]).encode().splitlines() if params["table"] else []
        except ValueError:
            raise Error("The table is not packed text. Use this module through the role etchosts.") from None
        self.extra = params["extra"].encode().splitlines()
        self.owner: Finding | None = None
        self.outcomes: dict[str, Rewritten] = {}

        marker = make_marker(params["marker"])
        own = {*params["own_names"], *([os.uname().nodename.lower()] if params["system"] else [])}
        self.spec = BlockSpec(
            marker,
            lambda blocks: self._fill(blocks)[0],
            adopt=list({make_marker(KUBESPRAY)} - {marker}) if self.present else [],
            remove_conflicts=params["on_conflict"] == "remove",
            is_own=lambda name, _entry: name in own,
            restore_localhost=self.present,
        )
        self._splice = functools.lru_cache(maxsize=2)(lambda data: Splice(data or b"", self.spec))
        self.job = Rewrite(self._edit, marker.begin, params["lock_timeout"], params["backup"])

    def _fill(self, blocks: Sequence[Block]) -> tuple[list[bytes], list[list[str]]]:
        if not self.present:
            return [], []
        if not any(line.startswith(b"#keep ") for line in self.table):
            return self.table + self.extra, []
        from .._hosts.keep import fill

        return fill(self.table, self.extra, blocks)

    def _edit(self, data: bytes | None) -> bytes | None:
        if data is None and not self.present:
            return None
        splice = self._splice(data)
        if not self.audit:
            self._refuse(splice, splice.data != data)
        return splice.data

    def _refuse(self, splice: Splice, writes: bool) -> None:
        owned = self.owner and self.owner.kind == "machine_config_owned"
        if self.owner and owned and writes and not self.params["override_machine_config"]:
            raise Error(f"Nothing was written: {self.owner.detail}. {self.owner.fix}", "machine_config_owned")
        if splice.conflicts and self.params["on_conflict"] == "fail":
            from .._hosts.conflicts import refusal

            raise refusal(self.path, splice.conflicts, "etchosts_on_conflict")
        if self.present and not splice.same_entries:
            from .._hosts.loss import refuse_loss

            released = {word.lower() for word in self.params["released"]}
            refuse_loss(splice, self.path, self.percent, "-e etchosts_max_loss=100%", released)

    def _as_seen_by_node(self, path: str) -> str:
        return "/" + os.path.relpath(path, self.root)

    def run(self, with_diff: bool = False) -> dict[str, Any]:
        outcome = self._update()
        splice = self._splice(outcome.before)
        if splice.conflicts and outcome.method != "none":
            splice.renumber(self._splice(outcome.after))
        findings = list(self._about_file(splice, outcome))
        if self.params["system"]:
            findings += self._cloud_init(splice)
            if self.present:
                findings += self._about_system(splice, outcome)

        result = {
            "changed": any(outcome.changed for outcome in self.outcomes.values()),
            "findings": [found._asdict() for found in findings],
        }
        added, removed = splice.changes()
        if self.audit and added:
            # A name resolves whoever wrote its line.
            present = pairs(line.entry for line in lines_naming(splice.outside, splice.wanted.keys()))
            added = [pair for pair in added if pair not in present]
        if added or removed:
            result["changes"] = pack(json.dumps({"added": added, "removed": removed}))
        if not self.present:
            names = {name for name, _address in removed}
            names -= {name for line in lines_naming(splice.data, names) for name in line.entry.names}
            result["unresolved"] = pack(json.dumps(sorted(names)))
        if self.check_mode:
            result["digest"] = mapping_digest(splice.data)
        if with_diff:
            from .._safefile.diff import diff

            result["diff"] = [diff(path, outcome) for path, outcome in self.outcomes.items()]
        return result

    def _update(self) -> Rewritten:
        if not self.params["system"]:
            outcome = update(self.path, self.job, self.check_mode)
        else:
            from .._owners.owners import HostsFile, machine_config, other_owners

            real = self._as_seen_by_node(os.path.realpath(self.path))
            self.owner = machine_config(self.root, {self._as_seen_by_node(self.path), real})
            try:
                outcome = update(self.path, self.job, self.check_mode)
            except FileError as error:
                owners = other_owners(HostsFile(self.root, real, b""))
                raise Error(str(error) + "".join(f" Note that {owner.detail}." for owner in owners)) from error
        self.outcomes[self.path] = outcome
        return outcome

    def _about_file(self, splice: Splice, outcome: Rewritten) -> Iterator[Finding]:
        yield from about_content(splice, self.audit)
        for words in self._fill(splice.old_blocks)[1]:
            yield Finding("entry_missing", f"the file has no entry to keep for {' '.join(words)}")
        if outcome.fallback:
            detail = f"the file was written by the fallback method {outcome.method}, because {outcome.fallback}"
            yield Finding("write_fallback", detail)
        mode = os.stat(self.path).st_mode & 0o7777 if os.path.exists(self.path) else 0o644
        if not mode & 0o004:
            detail = f"the file has mode {mode:04o}, so names resolve for some users only"
            yield Finding("file_mode", detail)

    def _cloud_init(self, splice: Splice) -> list[Finding]:
        if not os.path.isdir(os.path.join(self.root, "etc/cloud")):
            return []
        from .._owners.template import Templates

        templates = Templates(self.root, self.job, self.check_mode)
        # The template gets the file's block, unless it alone still has an entry that is to be kept.
        written = find_blocks(splice.data, self.spec.marker)[0]
        spec = BlockSpec(self.spec.marker, lambda own: self._fill([*written, *own])[0], self.spec.adopt)
        if self.present:
            text = b"\n".join([*self.spec.marker, *splice.lines])
            findings = list(templates.keep_in_step(spec, text, self.params["cloud_init"], self.audit))
        else:
            findings = list(templates.remove(spec))
        self.outcomes.update(templates.outcomes)
        return findings

    def _about_system(self, splice: Splice, outcome: Rewritten) -> Iterator[Finding]:
        from .._owners import owners
        from .._system import identity

        if self.owner:
            yield self.owner
        real = self._as_seen_by_node(os.path.realpath(self.path))
        yield from owners.other_owners(owners.HostsFile(self.root, real, splice.outside))
        yield from owners.other_blocks(splice.outside)
        yield from identity.check(self.root, self.params["own_names"], self.params["own_address"])
        switch = read_system_file(self.root, "/etc/nsswitch.conf")
        # Of several hosts lines, glibc goes by the last.
        if self.audit or re.findall(rb"(?m)^[ \t]*hosts[ \t]*:[ \t]*(\w*)", switch)[-1:] != [b"files"]:
            from .._system.resolver import check

            on_disk = outcome.before if self.check_mode else outcome.after
            yield from check(on_disk or b"", splice.wanted.keys(), outcome.method != "none")
