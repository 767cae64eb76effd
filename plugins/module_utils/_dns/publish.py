# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring CoreDNS to the table and see that its pods answer so, or say how it differs."""

from __future__ import annotations

import hashlib
from typing import Iterator, Sequence

from .._base.errors import Error, listing
from .._base.finding import SCALE, Finding
from .._base.records import packed
from .._distros.table import Distribution
from .._hosts.syntax import pairs
from . import servers
from .checks import APPS, Checks, Pair, Reload
from .corefile import refusal
from .objects import Objects
from .owners import Owner, owner
from .records import DnsRequest, DnsResult
from .stanza import Edited
from .store import KEY, Store, Stored
from .wanted import Wanted


class Publisher:
    def __init__(self, objects: Objects, distribution: Distribution, request: DnsRequest, check_mode: bool) -> None:
        self._objects, self._distribution, self._request = objects, distribution, request
        self._dry = check_mode or request.audit
        self._pods = objects.pods(*APPS)
        mounted = (name for pod in self._pods[:1] for name in pod.config_maps if KEY in objects.config_map(name).data)
        self._store = Store(objects, next(mounted, "coredns"))
        self.diffs: list[dict[str, str]] = []

    def run(self) -> DnsResult:
        """What stops it becomes a finding."""
        try:
            stored = self._store.read()
            if not (self._request.present or stored.ours or stored.record.document):
                return DnsResult()
            other = owner(self._distribution, stored.config) if self._request.present else None
            return self._through(other, stored) if other else self._directly()
        except Error as error:
            kind = "dns_failed" if error.kind == "failed" else error.kind
            return DnsResult(findings=[Finding(kind, str(error), error.details.get("fix"))])

    def _through(self, other: Owner, stored: Stored) -> DnsResult:
        """Write nothing. If the owner has been given the rows, all is well."""
        checks, wanted = self._checks(stored), Wanted(self._request, stored.ours).pairs
        if problem := checks.health_problem(self._pods) or checks.lack(self._pods, wanted):
            raise Error(
                f"{other.name} would undo an edit of the Corefile, and {problem}.", "dns_owned", fix=other.remedy
            )
        return DnsResult(pods=len(self._pods), names=len(dict(wanted)), findings=list(checks.caches(wanted)))

    def _directly(self) -> DnsResult:
        before, edited = self._store.update(self._edit, self._dry)
        checks, changed, table = self._checks(before), edited.text != before.text, Wanted(self._request, before.ours)
        others = {*edited.disputed, *edited.shadowed}
        wanted = [pair for pair in table.pairs if pair[0] not in others]
        added = sorted(pairs(edited.entries) - pairs(before.ours))
        removed = sorted(pairs(before.ours) - pairs(edited.entries) - set(table.pairs))
        findings = list(_about_others(edited, table))
        result = DnsResult(changes=packed({"added": added, "removed": removed}), findings=findings)
        if changed and self._request.audit:
            return result._replace(findings=[*findings, Finding("dns_drift", _drift(added, removed))])

        if not self._dry:
            reload = self._await(checks, before, edited, list(dict.fromkeys([*added, *wanted])), removed)
        else:
            reload = Reload("" if changed else checks.health_problem(self._pods) or checks.lack(self._pods, wanted))
        if reload.problem:
            return DnsResult(findings=[*findings, Finding("dns_failed", f"{reload.problem}.")])
        if reload.left_over:
            findings.append(Finding("dns_conflict", f"{reload.left_over}, which is no longer among our lines."))
        if changed:
            headers = dict.fromkeys(("before_header", "after_header"), f"ConfigMap kube-system/{self._store.name}")
            self.diffs = [{"before": before.text, "after": edited.text, **headers}]
        if self._dry and changed:
            return result._replace(changed=True)
        findings += checks.caches(wanted)
        return result._replace(changed=changed, pods=len(self._pods), names=len(dict(wanted)), findings=findings)

    def _edit(self, stored: Stored) -> Edited:
        if KEY not in stored.config.data and self._request.present:
            raise refusal(f"kube-system has no ConfigMap {stored.config.name} with one", "install CoreDNS")
        wanted = Wanted(self._request, stored.ours)
        edited = stored.with_entries(wanted.entries)
        if edited.text != stored.text and not self._request.audit:
            if self._request.present:
                wanted.refuse_loss()
            if health_problem := self._checks(stored).health_problem(self._pods):
                raise refusal(f"CoreDNS is unwell already: {health_problem}", f"mend it, and run {SCALE}")
        return edited

    def _await(
        self, checks: Checks, before: Stored, edited: Edited, new: Sequence[Pair], old: Sequence[Pair]
    ) -> Reload:
        """Undo our change if it does not take. With no change, there may still be one of a run that was killed."""
        nudged = self._pods if edited.text != before.text else []
        for pod in nudged:
            self._objects.nudge(pod, hashlib.sha256(edited.text.encode()).hexdigest()[:12])
        reload = checks.await_reload(new, old, self._request.timeout) if new or nudged else Reload()
        if reload.problem and nudged:
            edited = self._undo(before, edited, reload.problem)
            reload = Reload(f"{reload.problem}, so our change of the Corefile is undone")
        for pod in nudged:
            self._objects.nudge(pod, None)
        self._store.settle(edited.entries)
        return reload

    def _undo(self, before: Stored, edited: Edited, cause: str) -> Edited:
        def undone(now: Stored) -> Edited:
            return Edited(before.text, before.ours) if now.text == edited.text else now.with_entries(before.ours)

        try:
            return self._store.update(undone)[1]
        except Error as error:
            raise Error(f"{cause}, and our change of the Corefile could not be undone. {error}") from error

    def _checks(self, stored: Stored) -> Checks:
        try:
            found = servers.read(stored.text)
        except Error:
            return Checks(self._objects)  # One that is not ours to edit is asked in the usual way.
        return Checks(self._objects, found.port, found.cluster_domain)


def _about_others(edited: Edited, wanted: Wanted) -> Iterator[Finding]:
    if edited.disputed:
        yield Finding("dns_conflict", f"the Corefile's own hosts have another address for {listing(edited.disputed)}.")
    if edited.shadowed:
        detail = f"another server block of the Corefile answers for {listing(edited.shadowed)}, so these are left out."
        yield Finding("dns_conflict", detail, "see that its source has these names")
    for keep in wanted.missing:
        yield Finding("entry_missing", f"the Corefile has no entry to keep for {keep.owner}")


def _drift(added: Sequence[Pair], removed: Sequence[Pair]) -> str:
    parts = (("lacks", added), ("still has", removed))
    said = [f"{verb} {listing([f'{name} ({one})' for name, one in own], limit=6)}" for verb, own in parts if own]
    return f"the Corefile {', and '.join(said) or 'has our entries, but not as a run leaves them'}."
