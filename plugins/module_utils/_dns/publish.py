# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring CoreDNS to the table and see that its pods answer so, or say how it differs."""

from __future__ import annotations

import contextlib
import hashlib
from typing import Iterable, Iterator, Mapping, Sequence

from .._base.errors import Error, listing
from .._base.finding import SCALE, Finding
from .._base.records import packed
from .._distros.table import Distribution
from .._hosts.block import Block, make_marker
from .._hosts.keep import fill
from .._hosts.loss import loss_limit, refuse_loss
from .._hosts.splice import BlockSpec, Splice
from .._hosts.syntax import Entry, entries, pairs
from . import kubespray, pod_replacement
from .answers import Answers, ReloadOutcome
from .corefile import refusal, server_blocks
from .interception import Pair, intercepted
from .kube_system import COREDNS_APPS, COREFILE_KEY, PENDING_ANNOTATION, KubeSystem, Pod
from .owners import KUBESPRAY, Owner, owner
from .records import DnsRequest, DnsResult
from .stanza import MARKER_FILE, TAG, Edited, entry_line
from .store import RECORD, CorefileStore, Stored


def publish(
    kube_system: KubeSystem, distribution: Distribution, request: DnsRequest, check_mode: bool
) -> tuple[DnsResult, list[dict[str, str]]]:
    """Return the result and Ansible's diffs. Raise Error if the API can't be asked at all."""
    if request.present is None and not _may_have_our_rows(kube_system, request):
        return DnsResult(), []
    if request.present is False:
        request = request._replace(table="", keeps=())
    publisher = _Publisher(kube_system, distribution, request, check_mode)
    return publisher.run(), publisher.diffs


def _may_have_our_rows(kube_system: KubeSystem, request: DnsRequest) -> bool:
    """Every run that leaves etchosts_coredns unset pays for this, so it is two reads and no parsing."""
    if kube_system.config_map(RECORD).document:
        return True
    data = kube_system.config_map("coredns").data
    in_corefile = any(mark in data.get(COREFILE_KEY, "") for mark in (TAG, MARKER_FILE))
    return in_corefile or bool(request.kubespray_rows and kubespray.HOSTS_KEY in data)


class _WantedEntries:
    """The entries that CoreDNS should have, given those that it has. The rules are those for a node's block."""

    def __init__(self, request: DnsRequest, old: Sequence[Entry]) -> None:
        self._request, self._old = request, b"\n".join(_lines(old))
        table = request.table.encode().splitlines()
        self._lines, self.missing = fill(
            table, request.keeps, [], [Block(0, 0, self._old)], set(request.exempt_from_max_loss)
        )
        self.entries = list(entries(b"\n".join(self._lines)))
        self.pairs = _ordered_pairs(self.entries)

    def refuse_loss(self) -> None:
        request, marker = self._request, make_marker("# {mark} entries")
        splice = Splice(b"\n".join([marker.begin, self._old, marker.end]), BlockSpec(marker, lambda _: self._lines))
        percent = loss_limit(request.max_loss, "etchosts_max_loss")
        refuse_loss(splice, "CoreDNS", percent, "-e etchosts_max_loss=100%", set(request.exempt_from_max_loss))


class _ServedCorefile:
    """What the pods should answer once they have loaded a Corefile, and how to ask them."""

    def __init__(self, kube_system: KubeSystem, text: str, wanted: Sequence[Pair] = ()) -> None:
        self.answers, self.reloads = Answers(kube_system), True
        self.intercepted: Mapping[Pair, str] = {}
        # A Corefile that is not ours to edit may be one that we can't read. Its pods are asked in the usual way.
        with contextlib.suppress(Error):
            blocks = server_blocks(text)
            self.answers, self.reloads = Answers(kube_system, blocks.port, blocks.cluster_domain), blocks.reloads
            self.intercepted = intercepted(blocks, wanted)
        self.expected = [pair for pair in dict.fromkeys(wanted) if pair not in self.intercepted]

    def problem(self, pods: Sequence[Pod]) -> str:
        return self.answers.health_problem(pods) or self.answers.missing_names(pods, self.expected)


class _Publisher:
    def __init__(
        self, kube_system: KubeSystem, distribution: Distribution, request: DnsRequest, check_mode: bool
    ) -> None:
        self._kube_system, self._distribution, self._request = kube_system, distribution, request
        self._read_only = check_mode or request.audit
        self._pods = kube_system.pods(*COREDNS_APPS)
        self._store = CorefileStore(kube_system, kube_system.corefile_of(self._pods))
        self.diffs: list[dict[str, str]] = []

    def run(self) -> DnsResult:
        """What stops it becomes a finding."""
        try:
            return self._run(self._store.read())
        except Error as error:
            kind = "dns_failed" if error.kind == "failed" else error.kind
            return DnsResult(findings=[Finding(kind, str(error), error.details.get("fix"))])

    def _run(self, stored: Stored) -> DnsResult:
        request = self._request
        if request.present is False:
            return self._edit_corefile() if stored.ours.words or stored.record.document else DnsResult()
        other = owner(self._distribution, stored.config, self._pods, request.kubespray_inventory)
        has_rows = bool(stored.ours.entries)
        if other is KUBESPRAY and request.kubespray_rows and not has_rows:
            due = request.present or kubespray.HOSTS_KEY in stored.config.data
            return self._update_as_kubespray(stored, request.kubespray_rows) if due else DnsResult()
        if not (request.present or has_rows):
            return DnsResult()
        return self._check_owners_work(other, stored) if other else self._edit_corefile()

    def _check_owners_work(self, other: Owner, stored: Stored) -> DnsResult:
        """Write nothing. If the owner has been given the rows, all is well."""
        served = _ServedCorefile(
            self._kube_system, stored.text, _WantedEntries(self._request, stored.ours.entries).pairs
        )
        if problem := served.problem(self._pods):
            raise Error(
                f"{other.name} would undo an edit of the Corefile, and {problem}.", "dns_owned", fix=other.remedy
            )
        return self._concluded(DnsResult(), served, ReloadOutcome())

    def _update_as_kubespray(self, stored: Stored, rows: str) -> DnsResult:
        old_rows = stored.config.data.get(kubespray.HOSTS_KEY, "")
        old = list(entries(old_rows.encode()))
        table, in_rows = _WantedEntries(self._request, old), dict(pairs(entries(rows.encode())))
        # The lookup knows only the inventory. A name that this run keeps, such as a live Node's, must not go.
        rests = ((address, [name for name in names if name not in in_rows]) for address, names in table.entries)
        kept = "".join(f"\n{address} {' '.join(names)}" for address, names in rests if names)
        new = list(entries((rows + kept).encode()))
        added, removed = sorted(pairs(new) - pairs(old)), sorted(pairs(old) - pairs(new))
        # Kubespray would not render these rows in any order, so a new order is not worth a restart.
        rows = old_rows.rstrip("\n") if kept and not (added or removed) else rows + kept
        configs = list(kubespray.changes(self._kube_system, rows))
        differing = [(config, data) for config, data in configs if data != config.data]
        served = _ServedCorefile(self._kube_system, stored.text, [*added, *_ordered_pairs(new)])
        result = DnsResult(changed=bool(differing), changes=packed({"added": added, "removed": removed}))
        if differing and self._request.audit:
            drift = _drift(f"the ConfigMap {differing[0][0].name}", added, removed)
            return result._replace(changed=False, findings=[Finding("dns_drift", drift)])
        if differing:
            table.refuse_loss()
            self._require_health(served)
        for config, data in differing:
            self.diffs += [
                _diff(f"{config.name}, {key}", config.data.get(key, ""), data[key])
                for key in data
                if data[key] != config.data.get(key)
            ]
        if self._read_only:
            return self._concluded(result, served, ReloadOutcome("" if differing else served.problem(self._pods)))

        for config, _data in configs:
            kubespray.write(self._kube_system, config, rows)
        marked = self._pods if differing else []
        self._kube_system.mark_pending(marked, _digest(rows))
        outcome = served.answers.wait_for_reload(served.expected, removed, self._request.timeout, pods_restart=True)
        self._kube_system.mark_pending(marked, None)
        cache_changed = any(config.name != "coredns" for config, _data in differing)
        return self._concluded(result, served, outcome, self._request.timeout if cache_changed else 0)

    def _edit_corefile(self) -> DnsResult:
        before, edited = self._store.update(self._edited, self._read_only)
        changed, table = edited.text != before.text, _WantedEntries(self._request, before.ours.entries)
        added = sorted(pairs(edited.entries) - pairs(before.ours.entries))
        removed = sorted(pairs(before.ours.entries) - pairs(edited.entries) - set(table.pairs))
        left_out = {*edited.disputed, *edited.in_other_server_blocks}
        wanted = [*added, *(pair for pair in table.pairs if pair[0] not in left_out)]
        # A message gives the line of a directive in the text that the operator will find.
        served = _ServedCorefile(self._kube_system, before.text if self._read_only else edited.text, wanted)
        findings = list(_left_out_findings(edited, table))
        result = DnsResult(changed=changed, changes=packed({"added": added, "removed": removed}), findings=findings)
        if changed and self._request.audit:
            drift = Finding("dns_drift", _drift("the Corefile", added, removed))
            return result._replace(changed=False, findings=[*findings, drift])

        if self._read_only:
            outcome = ReloadOutcome("" if changed else served.problem(self._pods))
        else:
            outcome = self._load_or_undo(served, before, edited, removed)
        if outcome.problem:
            result = DnsResult(findings=findings)
        elif changed:
            self.diffs = [_diff(self._store.name, before.text, edited.text)]
        return self._concluded(result, served, outcome)

    def _concluded(
        self, result: DnsResult, served: _ServedCorefile, outcome: ReloadOutcome, cache_timeout: float = 0
    ) -> DnsResult:
        """Add what the pods answer in the end."""
        if outcome.problem:
            return result._replace(findings=[*result.findings, Finding("dns_failed", f"{outcome.problem}.")])
        pods = [pod for pod in self._kube_system.pods(*COREDNS_APPS) if pod.ready]
        findings = [*result.findings, *served.answers.conflicts(pods, served.intercepted)]
        if outcome.left_over:
            findings.append(Finding("dns_conflict", f"{outcome.left_over}, which is no longer among our lines."))
        if self._read_only and result.changed:
            return result._replace(findings=findings)
        findings += served.answers.cache_findings(served.expected, cache_timeout)
        return result._replace(pods=len(pods), names=len(dict(served.expected)), findings=findings)

    def _edited(self, stored: Stored) -> Edited:
        removing = self._request.present is False
        if COREFILE_KEY not in stored.config.data and not removing:
            raise refusal(f"kube-system has no ConfigMap {stored.config.name} with a Corefile", "install CoreDNS")
        wanted = _WantedEntries(self._request, stored.ours.entries)
        edited = stored.with_entries(wanted.entries)
        if edited.text != stored.text and not self._request.audit:
            served = _ServedCorefile(self._kube_system, stored.text)
            if not removing:
                wanted.refuse_loss()
            self._require_health(served)
            if not (removing or served.reloads) and (obstacle := pod_replacement.obstacle(self._pods)):
                raise obstacle
        return edited

    def _require_health(self, served: _ServedCorefile) -> None:
        if problem := served.answers.health_problem(self._pods):
            raise refusal(f"CoreDNS is unhealthy already, since {problem}", f"repair CoreDNS, and run {SCALE}")

    def _load_or_undo(
        self, served: _ServedCorefile, before: Stored, edited: Edited, removed: Sequence[Pair]
    ) -> ReloadOutcome:
        """With no change of our own, there may still be one of a run that was killed."""
        changed = edited.text != before.text
        pending = [pod for pod in self._pods if changed or PENDING_ANNOTATION in pod.annotations]
        self._kube_system.mark_pending(pending, _digest(edited.text))
        pod_replacement.finish_interrupted(self._kube_system)
        outcome, timeout = ReloadOutcome(), self._request.timeout
        if not (served.reloads or pod_replacement.obstacle(self._pods)):
            old = [pod for pod in self._pods if pod in pending or served.answers.missing_names([pod], served.expected)]
            outcome = ReloadOutcome(
                pod_replacement.replace(self._kube_system, served.answers, old, served.expected, timeout)
            )
        if not outcome.problem and (served.expected or changed):
            outcome = served.answers.wait_for_reload(served.expected, removed, timeout)
        if outcome.problem and changed:
            edited = self._undo(before, edited, outcome.problem)
            outcome = ReloadOutcome(f"{outcome.problem}, so our change of the Corefile is undone")
        self._kube_system.mark_pending(pending, None)
        self._store.trim_record(edited)
        return outcome

    def _undo(self, before: Stored, edited: Edited, cause: str) -> Edited:
        def undone(now: Stored) -> Edited:
            if now.text == edited.text:
                return Edited(before.text, before.ours.entries, before.ours.options)
            return now.with_entries(before.ours.entries)

        try:
            return self._store.update(undone)[1]
        except Error as error:
            raise Error(f"{cause}, and our change of the Corefile could not be undone. {error}") from error


def _left_out_findings(edited: Edited, wanted: _WantedEntries) -> Iterator[Finding]:
    if edited.disputed:
        yield Finding("dns_conflict", f"the Corefile's own hosts have another address for {listing(edited.disputed)}.")
    if elsewhere := listing(edited.in_other_server_blocks):
        detail = f"another server block of the Corefile answers for {elsewhere}, so these are left out."
        yield Finding("dns_conflict", detail, "add these names to the file or server that this block answers from")
    for keep in wanted.missing:
        yield Finding("entry_missing", f"the Corefile has no entry to keep for {keep.owner}")


def _drift(place: str, added: Sequence[Pair], removed: Sequence[Pair]) -> str:
    parts = (("lacks", added), ("still has", removed))
    said = [f"{verb} {listing([f'{name} ({one})' for name, one in own], limit=6)}" for verb, own in parts if own]
    return f"{place} {', and '.join(said) or 'does not have our lines as a run would write them'}."


def _diff(config_map: str, before: str, after: str) -> dict[str, str]:
    header = f"ConfigMap kube-system/{config_map}"
    return {"before": before, "after": after, "before_header": header, "after_header": header}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _ordered_pairs(found: Iterable[Entry]) -> list[Pair]:
    return [(name, address) for address, names in found for name in names]


def _lines(found: Iterable[Entry]) -> list[bytes]:
    return [entry_line(entry).encode() for entry in found]
