# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep the block in cloud-init's template too, so that it is still there after a boot."""

from __future__ import annotations

import re
from typing import Iterator

from ._cloudinit import CloudInit
from ._errors import Error
from ._file import Job, Outcome, update
from ._findings import Finding, finding
from ._plan import Plan, Request

_WIPED = "cloud-init writes the file anew at each boot"


class Templates:
    """The templates of one run. `outcomes` has each that changed, or would."""

    def __init__(self, root: str, job: Job, check_mode: bool) -> None:
        self._cloud = CloudInit(root)
        self._job = job
        self._check_mode = check_mode
        self.outcomes: dict[str, Outcome] = {}

    def _apply(self, path: str, request: Request) -> bool:
        def edit(data: bytes | None) -> bytes | None:
            return None if data is None else Plan(data, request).data

        outcome = update(path, self._job._replace(edit=edit), self._check_mode)
        if outcome.changed:
            self.outcomes[path] = outcome
        return outcome.changed

    def remove(self, request: Request) -> Iterator[Finding]:
        for path in self._cloud.templates():
            if self._apply(path, request):
                yield finding("template_updated", f"the block is taken out of cloud-init's template {path}")
        yield from self._cloud.findings

    def keep_in_step(self, request: Request, block: bytes, mode: str, audit: bool) -> Iterator[Finding]:
        if self._cloud.rewrites_hosts():
            try:
                yield from self._write(request, block, mode, audit)
            except Error as error:
                yield finding("not_persistent", f"{_WIPED}, and its template could not be changed", str(error))
        yield from self._cloud.findings

    def _write(self, request: Request, block: bytes, mode: str, audit: bool) -> Iterator[Finding]:
        if mode == "warn":
            yield finding(
                "not_persistent",
                f"{_WIPED}, which will wipe the block",
                "Set etchosts_cloud_init to template, or switch off manage_etc_hosts.",
            )
            return
        path = self._cloud.active_template()
        if path is None:
            yield finding(
                "not_persistent",
                f"{_WIPED}, from a template that was not found",
                "Restore this distribution's hosts template in /etc/cloud/templates, or switch off manage_etc_hosts.",
            )
        elif re.search(rb"\{[{%#]|\$[\w{.]", block):
            raise Error("Take $ and template braces out of the marker and the comments: cloud-init would expand them.")
        elif self._apply(path, request):
            if audit:
                self.outcomes.clear()
                yield finding("not_persistent", f"{_WIPED}, from {path}, which lacks the current block")
            else:
                yield finding("template_updated", f"the block is kept in cloud-init's template {path} too")
