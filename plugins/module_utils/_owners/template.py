# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep the block in cloud-init's template too, so that it is still there after a boot."""

from __future__ import annotations

import re
from typing import Callable, Iterator

from .._base.errors import Error
from .._base.finding import Finding
from .._hosts.splice import BlockSpec, Splice
from .._safefile.rewrite import Rewrite, Rewritten
from .._safefile.update import update
from .._system.proc import read_system_file
from .cloudinit import CloudInit

_WIPED = "cloud-init writes the file anew at each boot"


class Templates:
    """The templates of one run. `outcomes` has each that changed, or would. `prepare` comes before each edit."""

    def __init__(self, root: str, job: Rewrite, check_mode: bool, prepare: Callable[[bytes], bytes] = bytes) -> None:
        self._cloud = CloudInit(root)
        self._job = job
        self._prepare = prepare
        self._check_mode = check_mode
        self.outcomes: dict[str, Rewritten] = {}
        self.failure: Finding | None = None

    def _apply(self, path: str, spec: BlockSpec) -> bool:
        """Give a template the block, and return whether that changed it."""

        def edit(data: bytes | None) -> bytes | None:
            return None if data is None else Splice(self._prepare(data), spec).data

        outcome = update(path, self._job._replace(edit=edit), self._check_mode)
        if outcome.changed:
            self.outcomes[path] = outcome
        return outcome.changed

    def remove(self, spec: BlockSpec) -> Iterator[Finding]:
        """Take the block out of every template, active or not."""
        for path in self._cloud.templates():
            if self._apply(path, spec):
                yield Finding("template_updated", f"the block is taken out of cloud-init's template {path}")
        yield from self._cloud.findings

    def keep_in_step(self, spec: BlockSpec, block: bytes, mode: str, audit: bool) -> Iterator[Finding]:
        """Give the active template the block, if cloud-init rewrites the file. `mode` is etchosts_cloud_init."""
        if self._cloud.rewrites_hosts():
            try:
                yield from self._write(spec, block, mode, audit)
            except Error as error:
                self.failure = Finding("not_persistent", f"{_WIPED}, and its template could not be changed", str(error))
                yield self.failure
        yield from self._cloud.findings

    def own_loopback(self) -> Iterator[Finding]:
        """Report a template that would put the node's own name back on a loopback line."""
        path = self._cloud.active_template() if self._cloud.rewrites_hosts() else None
        if path and re.search(rb"(?m)^(?:127\.|::1)[^#\n]*(?:fqdn|hostname)", read_system_file("/", path)):
            yield Finding(
                "foreign_owner",
                f"{_WIPED}, with the node's own name on a loopback line",
                f"Take fqdn and hostname off the loopback lines of {path}.",
            )

    def _write(self, spec: BlockSpec, block: bytes, mode: str, audit: bool) -> Iterator[Finding]:
        if mode == "warn":
            yield Finding(
                "not_persistent",
                f"{_WIPED}, which will wipe the block",
                "Set etchosts_cloud_init to template, or switch off manage_etc_hosts.",
            )
            return
        path = self._cloud.active_template()
        if path is None:
            yield Finding(
                "not_persistent",
                f"{_WIPED}, from a template that was not found",
                "Restore this distribution's hosts template in /etc/cloud/templates, or switch off manage_etc_hosts.",
            )
        elif re.search(rb"\{[{%#]|\$[\w{.]", block):
            raise Error("Take $ and template braces out of the marker and the comments: cloud-init would expand them.")
        elif self._apply(path, spec):
            if audit:
                yield Finding("not_persistent", f"{_WIPED}, from {path}, which lacks the current block")
            else:
                yield Finding("template_updated", f"the block is kept in cloud-init's template {path} too")
