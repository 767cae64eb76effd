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

from ._block import Block, find_blocks, make_marker
from ._errors import Error
from ._file import FileError, Job, Outcome, update
from ._findings import Finding, about_content, finding
from ._packing import pack, unpack
from ._plan import Plan, Request, loss_limit
from ._syntax import lines_naming, mapping_digest, pairs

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
        self.outcomes: dict[str, Outcome] = {}

        marker = make_marker(params["marker"])
        own = {*params["own_names"], *([os.uname().nodename.lower()] if params["system"] else [])}
        self.request = Request(
            marker,
            lambda blocks: self._fill(blocks)[0],
            adopt=list({make_marker(KUBESPRAY)} - {marker}) if self.present else [],
            remove_conflicts=params["on_conflict"] == "remove",
            is_own=lambda name, _entry: name in own,
            restore_localhost=self.present,
        )
        self._plan = functools.lru_cache(maxsize=2)(lambda data: Plan(data or b"", self.request))
        self.job = Job(self._edit, marker.begin, params["lock_timeout"], params["backup"])

    def _fill(self, blocks: Sequence[Block]) -> tuple[list[bytes], list[list[str]]]:
        if not self.present:
            return [], []
        if not any(line.startswith(b"#keep ") for line in self.table):
            return self.table + self.extra, []
        from ._keep import fill

        return fill(self.table, self.extra, blocks)

    def _edit(self, data: bytes | None) -> bytes | None:
        if data is None and not self.present:
            return None
        plan = self._plan(data)
        if not self.audit:
            self._refuse(plan, plan.data != data)
        return plan.data

    def _refuse(self, plan: Plan, writes: bool) -> None:
        owned = self.owner and self.owner["kind"] == "machine_config_owned"
        if self.owner and owned and writes and not self.params["override_machine_config"]:
            raise Error(f"Nothing was written: {self.owner['detail']}. {self.owner['fix']}", "machine_config_owned")
        if plan.conflicts and self.params["on_conflict"] == "fail":
            from ._conflicts import refusal

            raise refusal(self.path, plan.conflicts, "etchosts_on_conflict")
        if self.present and not plan.same_entries:
            from ._loss import guard

            released = {word.lower() for word in self.params["released"]}
            guard(plan, self.path, self.percent, "-e etchosts_max_loss=100%", released)

    def _as_seen_by_node(self, path: str) -> str:
        return "/" + os.path.relpath(path, self.root)

    def run(self, with_diff: bool = False) -> dict[str, Any]:
        outcome = self._update()
        plan = self._plan(outcome.before)
        if plan.conflicts and outcome.method != "none":
            plan.renumber(self._plan(outcome.after))
        findings = list(self._about_file(plan, outcome))
        if self.params["system"]:
            findings += self._cloud_init(plan)
            if self.present:
                findings += self._about_system(plan, outcome)

        result = {"changed": any(outcome.changed for outcome in self.outcomes.values()), "findings": findings}
        added, removed = plan.changes()
        if self.audit and added:
            # A name resolves whoever wrote its line.
            present = pairs(line.entry for line in lines_naming(plan.outside, plan.wanted.keys()))
            added = [pair for pair in added if pair not in present]
        if added or removed:
            result["changes"] = pack(json.dumps({"added": added, "removed": removed}))
        if not self.present:
            names = {name for name, _address in removed}
            names -= {name for line in lines_naming(plan.data, names) for name in line.entry.names}
            result["unresolved"] = pack(json.dumps(sorted(names)))
        if self.check_mode:
            result["digest"] = mapping_digest(plan.data)
        if with_diff:
            from ._diff import diff

            result["diff"] = [diff(path, outcome) for path, outcome in self.outcomes.items()]
        return result

    def _update(self) -> Outcome:
        if not self.params["system"]:
            outcome = update(self.path, self.job, self.check_mode)
        else:
            from ._owners import HostsFile, machine_config, other_owners

            real = self._as_seen_by_node(os.path.realpath(self.path))
            self.owner = machine_config(self.root, {self._as_seen_by_node(self.path), real})
            try:
                outcome = update(self.path, self.job, self.check_mode)
            except FileError as error:
                owners = other_owners(HostsFile(self.root, real, b""))
                raise Error(str(error) + "".join(f" Note that {owner['detail']}." for owner in owners)) from error
        self.outcomes[self.path] = outcome
        return outcome

    def _about_file(self, plan: Plan, outcome: Outcome) -> Iterator[Finding]:
        yield from about_content(plan, self.audit)
        for words in self._fill(plan.old_blocks)[1]:
            yield finding("entry_missing", f"the file has no entry to keep for {' '.join(words)}", words=words)
        if outcome.fallback:
            detail = f"the file was written by the fallback method {outcome.method}, because {outcome.fallback}"
            yield finding("write_fallback", detail, write_method=outcome.method)
        mode = os.stat(self.path).st_mode & 0o7777 if os.path.exists(self.path) else 0o644
        if not mode & 0o004:
            detail = f"the file has mode {mode:04o}, so names resolve for some users only"
            yield finding("file_mode", detail)

    def _cloud_init(self, plan: Plan) -> list[Finding]:
        if not os.path.isdir(os.path.join(self.root, "etc/cloud")):
            return []
        from ._template import Templates

        templates = Templates(self.root, self.job, self.check_mode)
        # The template gets the file's block, unless it alone still has an entry that is to be kept.
        written = find_blocks(plan.data, self.request.marker)[0]
        request = Request(self.request.marker, lambda own: self._fill([*written, *own])[0], self.request.adopt)
        if self.present:
            text = b"\n".join([*self.request.marker, *plan.lines])
            findings = list(templates.keep_in_step(request, text, self.params["cloud_init"], self.audit))
        else:
            findings = list(templates.remove(request))
        self.outcomes.update(templates.outcomes)
        return findings

    def _about_system(self, plan: Plan, outcome: Outcome) -> Iterator[Finding]:
        from . import _identity, _owners

        if self.owner:
            yield self.owner
        real = self._as_seen_by_node(os.path.realpath(self.path))
        yield from _owners.other_owners(_owners.HostsFile(self.root, real, plan.outside))
        yield from _owners.other_blocks(plan.outside)
        yield from _identity.check(self.root, self.params["own_names"], self.params["own_address"])
        switch = _owners.read_system_file(self.root, "/etc/nsswitch.conf")
        # Of several hosts lines, glibc goes by the last.
        if self.audit or re.findall(rb"(?m)^[ \t]*hosts[ \t]*:[ \t]*(\w*)", switch)[-1:] != [b"files"]:
            from ._resolver import check

            on_disk = outcome.before if self.check_mode else outcome.after
            yield from check(on_disk or b"", plan.wanted.keys(), outcome.method != "none")
