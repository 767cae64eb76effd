# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring CoreDNS to the table and see that its pods answer so, or say how it differs."""

from __future__ import annotations

import contextlib
import hashlib
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.finding import SCALE, Finding
from .._base.records import packed
from .._distros.table import Distribution
from .._hosts.hold import Hold
from .._hosts.loss import loss_limit, refuse_loss
from .._hosts.syntax import Entry, entries, pairs, text_of
from .._hosts.table import Lines, Table, Wants, lines_for
from . import kubespray, pod_replacement
from .answers import Answers, ReloadOutcome
from .corefile import refusal, server_blocks
from .interception import Pair, intercepted
from .kube_system import COREDNS_APPS, COREFILE_KEY, PENDING_ANNOTATION, KubeSystem, Pod
from .owners import KUBESPRAY, Owner, owner
from .records import DnsRequest, DnsResult
from .stanza import MARKER_FILE, TAG, Edited, entry_line
from .store import RECORD, CorefileStore, Stored, Update


def publish(
    kube_system: KubeSystem, distribution: Distribution, request: DnsRequest, check_mode: bool
) -> tuple[DnsResult, list[dict[str, str]]]:
    """Return the result and Ansible's diffs. Raise Error if the API can't be asked at all."""
    if request.present is None and not _may_have_our_rows(kube_system, request):
        return DnsResult(), []
    if request.present is False:
        request = request._replace(table="", hold=Hold())
    publisher = _Publisher(kube_system, distribution, request, check_mode)
    return publisher.run(), publisher.diffs


def _may_have_our_rows(kube_system: KubeSystem, request: DnsRequest) -> bool:
    """Look for any sign of them. Every run that leaves etchosts_coredns unset pays for this, so it parses nothing."""
    if kube_system.config_map(RECORD).document:
        return True
    data = kube_system.config_map("coredns").data
    in_corefile = any(mark in data.get(COREFILE_KEY, "") for mark in (TAG, MARKER_FILE))
    return in_corefile or bool(request.kubespray_rows and kubespray.HOSTS_KEY in data)


class _WantedEntries:
    """The entries that CoreDNS should have, given those that it has. The rules are those for a node's block."""

    def __init__(self, request: DnsRequest, old: Sequence[Entry]) -> None:
        self._request = request
        self._old = old
        lines = lines_for(Table(request.table), Wants(), Lines(text_of(old)), request.hold).lines.block
        self.entries = list(entries(lines.encode()))
        self.pairs = _ordered_pairs(self.entries)

    def refuse_loss(self) -> None:
        percent = loss_limit(self._request.max_loss, "etchosts_max_loss")
        refuse_loss(self._old, self.entries, "CoreDNS", percent, exempt=self._request.exempt_from_max_loss)


class _Change(NamedTuple):
    """The names that come and go."""

    added: Sequence[Pair]
    removed: Sequence[Pair]

    @classmethod
    def between(cls, old: Sequence[Entry], new: Sequence[Entry]) -> _Change:
        return cls(added=sorted(pairs(new) - pairs(old)), removed=sorted(pairs(old) - pairs(new)))

    def as_drift(self, place: str) -> Finding:
        """Report it as what the audit finds wrong in this place."""
        faults = []
        if self.added:
            faults.append(f"lacks {_listed(self.added)}")
        if self.removed:
            faults.append(f"still has {_listed(self.removed)}")
        fault = ", and ".join(faults) or "does not have our lines as a run would write them"
        return Finding("dns_drift", f"{place} {fault}.")


class _ServedCorefile:
    """What the pods should answer once they have loaded a Corefile, and how to ask them."""

    def __init__(self, kube_system: KubeSystem, text: str, wanted: Sequence[Pair] = ()) -> None:
        self.answers = Answers(kube_system)
        self.reloads = True
        self.intercepted: Mapping[Pair, str] = {}
        # A Corefile that is not ours to edit may be one that we can't read. Its pods are asked in the usual way.
        with contextlib.suppress(Error):
            blocks = server_blocks(text)
            self.answers = Answers(kube_system, blocks.port, blocks.cluster_domain)
            self.reloads = blocks.reloads
            self.intercepted = intercepted(blocks, wanted)
        self.expected = [pair for pair in dict.fromkeys(wanted) if pair not in self.intercepted]

    def problem(self, pods: Sequence[Pod]) -> str:
        """Return why these pods do not serve it, or nothing."""
        return self.answers.health_problem(pods) or self.answers.missing_names(pods, self.expected)


class _Publisher:
    def __init__(
        self, kube_system: KubeSystem, distribution: Distribution, request: DnsRequest, check_mode: bool
    ) -> None:
        self._kube_system = kube_system
        self._distribution = distribution
        self._request = request
        self._read_only = check_mode or request.audit
        self._pods = kube_system.pods(*COREDNS_APPS)
        self._store = CorefileStore(kube_system, kube_system.corefile_of(self._pods))
        self.diffs: list[dict[str, str]] = []

    def run(self) -> DnsResult:
        """Do what the request asks. What stops that becomes a finding."""
        try:
            return self._run(self._store.read())
        except Error as error:
            kind = "dns_failed" if error.kind == "failed" else error.kind
            return DnsResult(findings=[Finding(kind, str(error), error.details.get("fix"))])

    def _run(self, stored: Stored) -> DnsResult:
        request = self._request
        if request.present is False:
            has_traces = stored.ours.words or stored.record.document
            return self._edit_corefile() if has_traces else DnsResult()
        other = owner(self._distribution, stored.config, self._pods, request.kubespray_inventory)
        has_rows = bool(stored.ours.entries)
        if other is KUBESPRAY and request.kubespray_rows and not has_rows:
            is_due = request.present or kubespray.HOSTS_KEY in stored.config.data
            return self._update_as_kubespray(stored, request.kubespray_rows) if is_due else DnsResult()
        if not (request.present or has_rows):
            return DnsResult()
        if other:
            return self._check_owners_work(other, stored)
        return self._edit_corefile()

    def _check_owners_work(self, other: Owner, stored: Stored) -> DnsResult:
        """See that the pods give the names, as they do if the owner has been given the rows. Write nothing."""
        wanted = _WantedEntries(self._request, stored.ours.entries)
        served = _ServedCorefile(self._kube_system, stored.text, wanted.pairs)
        problem = served.problem(self._pods)
        if problem:
            detail = f"{other.name} would undo an edit of the Corefile, and {problem}."
            raise Error(detail, "dns_owned", fix=other.remedy)
        return self._concluded(DnsResult(), served, ReloadOutcome())

    def _update_as_kubespray(self, stored: Stored, lookup_rows: str) -> DnsResult:
        """Write what Kubespray would render from the lookup's rows."""
        old_rows = stored.config.data.get(kubespray.HOSTS_KEY, "")
        old = list(entries(old_rows.encode()))
        wanted = _WantedEntries(self._request, old)
        # The lookup knows only the inventory. A name that this run keeps, such as a live Node's, must not go.
        kept = _lines_beyond(lookup_rows, wanted.entries)
        rows = "\n".join([lookup_rows, *kept])
        new = list(entries(rows.encode()))
        change = _Change.between(old, new)
        if kept and not (change.added or change.removed):
            # Kubespray would not render these rows in any order, so a new order is not worth a restart.
            rows = old_rows.rstrip("\n")

        renderings = list(kubespray.renderings(self._kube_system, rows))
        differing = [rendering for rendering in renderings if rendering.data != rendering.config.data]
        served = _ServedCorefile(self._kube_system, stored.text, [*change.added, *_ordered_pairs(new)])
        result = DnsResult(changed=bool(differing), changes=packed(change))
        if differing and self._request.audit:
            drift = change.as_drift(f"the ConfigMap {differing[0].config.name}")
            return result._replace(changed=False, findings=[drift])
        if differing:
            wanted.refuse_loss()
            self._require_health(served)
            self.diffs = list(_kubespray_diffs(differing))
        if self._read_only:
            return self._concluded(result, served, ReloadOutcome("" if differing else served.problem(self._pods)))

        for rendering in renderings:
            kubespray.write(self._kube_system, rendering.config, rows)
        timeout = self._request.timeout
        pending = self._pods if differing else []
        self._kube_system.mark_pending(pending, _digest(rows))
        outcome = served.answers.wait_for_reload(served.expected, change.removed, timeout, pods_restart=True)
        self._kube_system.mark_pending(pending, None)
        cache_changed = any(rendering.config.name != "coredns" for rendering in differing)
        return self._concluded(result, served, outcome, cache_timeout=timeout if cache_changed else 0)

    def _edit_corefile(self) -> DnsResult:
        """Give the Corefile just the wanted entries, and wait for the pods to load it."""
        update = self._store.update(self._edited, self._read_only)
        before, edited = update
        wanted = _WantedEntries(self._request, before.ours.entries)
        change = _Change.between(before.ours.entries, edited.entries)
        # A wanted name that has left our lines is now among the user's.
        change = change._replace(removed=sorted(set(change.removed) - set(wanted.pairs)))
        findings = list(_left_out_findings(edited))
        result = DnsResult(changed=update.changed, changes=packed(change), findings=findings)
        if update.changed and self._request.audit:
            return result._replace(changed=False, findings=[*findings, change.as_drift("the Corefile")])

        left_out = {*edited.disputed, *edited.in_other_server_blocks}
        published = [(name, address) for name, address in wanted.pairs if name not in left_out]
        # A message gives the line of a directive in the text that the operator will find.
        text = before.text if self._read_only else edited.text
        served = _ServedCorefile(self._kube_system, text, [*change.added, *published])
        if self._read_only:
            outcome = ReloadOutcome("" if update.changed else served.problem(self._pods))
        else:
            outcome = self._load_or_undo(served, update, change.removed)
        if outcome.problem:
            result = DnsResult(findings=findings)
        elif update.changed:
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
        names = {name for name, _address in served.expected}
        return result._replace(pods=len(pods), names=len(names), findings=findings)

    def _edited(self, stored: Stored) -> Edited:
        """Return the Corefile with the wanted entries. Raise Error if writing it would not be safe."""
        is_removal = self._request.present is False
        if COREFILE_KEY not in stored.config.data and not is_removal:
            raise refusal(f"kube-system has no ConfigMap {stored.config.name} with a Corefile", "install CoreDNS")
        wanted = _WantedEntries(self._request, stored.ours.entries)
        edited = stored.with_entries(wanted.entries)
        if edited.text == stored.text or self._request.audit:
            return edited
        served = _ServedCorefile(self._kube_system, stored.text)
        if not is_removal:
            wanted.refuse_loss()
        self._require_health(served)
        obstacle = pod_replacement.obstacle(self._pods)
        if obstacle and not (is_removal or served.reloads):
            raise obstacle
        return edited

    def _require_health(self, served: _ServedCorefile) -> None:
        problem = served.answers.health_problem(self._pods)
        if problem:
            raise refusal(f"CoreDNS is unhealthy already, since {problem}", f"repair CoreDNS, and run {SCALE}")

    def _load_or_undo(self, served: _ServedCorefile, update: Update, removed: Sequence[Pair]) -> ReloadOutcome:
        """Get the pods to serve the Corefile, or else undo our change. A killed run may have left one to finish."""
        edited = update.edited
        pending = [pod for pod in self._pods if update.changed or PENDING_ANNOTATION in pod.annotations]
        self._kube_system.mark_pending(pending, _digest(edited.text))
        pod_replacement.finish_interrupted(self._kube_system)
        outcome = ReloadOutcome()
        if not (served.reloads or pod_replacement.obstacle(self._pods)):
            outcome = ReloadOutcome(self._replace_pods(served, pending))
        if not outcome.problem and (served.expected or update.changed):
            outcome = served.answers.wait_for_reload(served.expected, removed, self._request.timeout)
        if outcome.problem and update.changed:
            edited = self._undo(update, outcome.problem)
            outcome = ReloadOutcome(f"{outcome.problem}, so our change of the Corefile is undone")
        self._kube_system.mark_pending(pending, None)
        self._store.trim_record(edited)
        return outcome

    def _replace_pods(self, served: _ServedCorefile, pending: Sequence[Pod]) -> str:
        """Replace the pods that may have an older Corefile. Return why that failed, or nothing."""
        old = [pod for pod in self._pods if pod in pending or served.answers.missing_names([pod], served.expected)]
        return pod_replacement.replace(self._kube_system, served.answers, old, served.expected, self._request.timeout)

    def _undo(self, update: Update, cause: str) -> Edited:
        """Put our earlier lines back, and keep what others have changed since."""
        before = update.before

        def undone(now: Stored) -> Edited:
            if now.text == update.edited.text:
                return Edited(before.text, before.ours.entries, before.ours.options)
            return now.with_entries(before.ours.entries)

        try:
            return self._store.update(undone).edited
        except Error as error:
            raise Error(f"{cause}, and our change of the Corefile could not be undone. {error}") from error


def _lines_beyond(rows: str, wanted: Iterable[Entry]) -> list[str]:
    """Return lines for the wanted names that these rows lack."""
    in_rows = {name for name, _address in pairs(entries(rows.encode()))}
    lines = []
    for entry in wanted:
        names = tuple(name for name in entry.names if name not in in_rows)
        if names:
            lines.append(entry_line(Entry(entry.address, names)))
    return lines


def _left_out_findings(edited: Edited) -> Iterator[Finding]:
    if edited.disputed:
        yield Finding("dns_conflict", f"the Corefile's own hosts have another address for {listing(edited.disputed)}.")
    if edited.in_other_server_blocks:
        names = listing(edited.in_other_server_blocks)
        detail = f"another server block of the Corefile answers for {names}, so these are left out."
        yield Finding("dns_conflict", detail, "add these names to the file or server that this block answers from")


def _kubespray_diffs(renderings: Iterable[kubespray.Rendering]) -> Iterator[dict[str, str]]:
    for config, data in renderings:
        for key, text in data.items():
            if text != config.data.get(key):
                yield _diff(f"{config.name}, {key}", config.data.get(key, ""), text)


def _diff(config_map: str, before: str, after: str) -> dict[str, str]:
    header = f"ConfigMap kube-system/{config_map}"
    return {"before": before, "after": after, "before_header": header, "after_header": header}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _listed(some_pairs: Iterable[Pair]) -> str:
    return listing([f"{name} ({address})" for name, address in some_pairs], limit=6)


def _ordered_pairs(some_entries: Iterable[Entry]) -> list[Pair]:
    return [(name, entry.address) for entry in some_entries for name in entry.names]
