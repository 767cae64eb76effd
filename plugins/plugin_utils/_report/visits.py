# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a visit brings to a node, and how a second visit with a later decision takes the place of the first."""

from __future__ import annotations

from ...module_utils._base.records import from_wire, packed, unpacked
from ...module_utils._hosts.hold import Hold
from ...module_utils._hosts.syntax import entries_of, text_of
from ...module_utils._hosts.table import Wants
from ...module_utils._nodefile.records import Desired, FileResult
from ...module_utils._visit.records import NodeResult, Stage
from .._decision.storing import is_news
from .._table.plan import Brief, Membership, Playbook
from .._table.settings import NodeOptions, is_system
from .run import Log, TaskResult

# What a write has done or told once, and so a second one does not find again.
_DONE_ONCE = {
    *("adopted_kept", "adopted_dropped", "conflict_removed", "localhost_missing", "stray_marker", "template_updated"),
    *("write_fallback", "guard_changed", "guard_repairs", "guard_saw_loss"),
}


def desired_for(brief: Brief, node: Membership, options: NodeOptions, path: str) -> Desired:
    """Return what is this node's own. The decision's part is packed once for all nodes."""
    common = set(entries_of(brief.common_extra))
    extra = text_of(entry for entry in options.extra_entries if entry not in common)
    return options.desired._replace(
        path=path,
        present=brief.scope.playbook is not Playbook.UNINSTALL,
        system=is_system(path),
        wants=Wants(options.wants_inventory, options.wants_load_balancer, extra),
        own_names=node.names if options.wants_inventory else [],
        own_address=node.guessed_address,
        control_plane=node.control_plane,
        may_be_shared=node.may_be_shared and options.wants_inventory,
        takes_over_default_marker=True,
    )


def decision_for(brief: Brief, desired: Desired, replaces: TaskResult | None) -> str:
    """Return the decision that a node is sent. It holds none of the lines that the visit which it `replaces` added."""
    decision = brief.decision if desired.wants.hosts else brief.decision_for_services
    written = replaces.visit.file if replaces and replaces.visit else None
    if not (written and written.changes):
        return decision
    fields = unpacked(decision)
    hold = from_wire(Hold, fields["hold"])
    added = "".join(f"{address} {name}\n" for name, address in unpacked(written.changes)["added"])
    return packed({**fields, "hold": hold._replace(released=hold.released + added)})


def is_due_again(log: Log, brief: Brief) -> bool:
    """Whether the decision has changed since the node's last visit, in a way that concerns that node."""
    last = log.last_visit
    if not (last.visit and last.visit.file):
        return False
    return last.stamp.table != brief.stamp.table or (last.stamp != brief.stamp and bool(last.visit.file.witness.lines))


def with_visit(result: TaskResult, visit: NodeResult, brief: Brief, replaces: TaskResult | None = None) -> TaskResult:
    """Return the task's result. If it `replaces` an earlier visit's, it has what both of them did."""
    witness = visit.file.witness if visit.file else None
    result = result._replace(visit=visit, stamp=brief.stamp, testimony=witness)
    if not (replaces and replaces.visit):
        is_deciding = brief.scope.playbook is not Playbook.UNINSTALL
        return result._replace(
            has_news=is_deciding and bool(witness and is_news(witness, brief.is_shared, brief.revision))
        )
    result = result._replace(is_repeat=True, testimony=replaces.testimony)
    if Stage.WRITE not in result.stages or brief.scope.check_mode:
        return result
    return result._replace(visit=_both(replaces.visit, visit))


def _both(first: NodeResult, second: NodeResult) -> NodeResult:
    listed = {(pod.namespace, pod.name) for pod in second.pods}
    repaired = [pod for pod in first.pods if pod.repaired and (pod.namespace, pod.name) not in listed]
    guard = second.guard
    if first.guard and guard:
        guard = guard._replace(followed_cluster=first.guard.followed_cluster)
    return second._replace(
        file=first.file and second.file and _both_writes(first.file, second.file),
        guard=guard or first.guard,
        pods=[*repaired, *second.pods],
        findings=[*(finding for finding in first.findings if finding.kind in _DONE_ONCE), *second.findings],
        apiserver_lacked_names=first.apiserver_lacked_names or second.apiserver_lacked_names,
    )


def _both_writes(first: FileResult, second: FileResult) -> FileResult:
    added: set[tuple[str, ...]] = set()
    removed: set[tuple[str, ...]] = set()
    for changes in (unpacked(file.changes) for file in (first, second) if file.changes):
        now_added = set(map(tuple, changes["added"]))
        now_removed = set(map(tuple, changes["removed"]))
        net_added = (added - now_removed) | (now_added - removed)
        removed = (removed - now_added) | (now_removed - added)
        added = net_added
    return second._replace(
        changed=first.changed or second.changed,
        changes=packed({"added": sorted(added), "removed": sorted(removed)}) if added or removed else "",
        findings=[*(finding for finding in first.findings if finding.kind in _DONE_ONCE), *second.findings],
        conflicts=[*(conflict for conflict in first.conflicts if conflict.removed), *second.conflicts],
    )
