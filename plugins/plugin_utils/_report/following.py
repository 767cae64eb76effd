# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run has to say about the cluster's copy of the table, and about the guards that follow it."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._base.errors import some
from ...module_utils._base.finding import BRING_API_BACK, SCALE, Finding
from ...module_utils._visit.records import NodeResult
from .._table.plan import Playbook
from .finishing import needs_old_reader, table_is_over
from .run import Purpose, Run

_LATER = "If its guard follows the cluster's table, it gets the names from there"


def following_findings(run: Run) -> Iterator[Finding]:
    yield from _about_storing(run) if run.written else _about_comparing(run)
    yield from _about_removal(run)
    if run.followed:
        is_shared = run.plan.decision.is_shared
        who = "every node that follows the cluster's table knows" if is_shared else "only the control planes know"
        yield Finding("node_followed", f"{who} {some(run.followed, 40)}.")
    for errand in (*run.errands(Purpose.STORE), *run.errands(Purpose.COMPARE_TABLE)):
        if errand.stored and errand.stored.coredns_problem:
            yield Finding("suspect_setting", f"{errand.stored.coredns_problem}.", "add the line reload to the Corefile")


def _about_storing(run: Run) -> Iterator[Finding]:
    if any(errand.stored and errand.stored.changed for errand in run.errands(Purpose.STORE)):
        yield Finding("table_stored", "the table is stored in the cluster, for the guards to follow.")
    elif run.plan.decision.is_shared and run.plan.cluster.is_blind:
        detail = "the table was not stored in the cluster, since that could not be asked."
        yield Finding("table_not_stored", detail, BRING_API_BACK)


def _about_comparing(run: Run) -> Iterator[Finding]:
    for errand in run.errands(Purpose.COMPARE_TABLE)[-1:]:
        if errand.stored is None:
            yield Finding(
                "table_not_stored", f"the cluster's table could not be checked: {errand.problem.rstrip('.')}."
            )
        elif errand.stored.only_pods_differ:
            yield Finding("guard_outdated", f"{errand.stored.drift}.")
        elif errand.stored.drift:
            yield Finding("table_not_stored", f"{errand.stored.drift}.", SCALE)


def _about_removal(run: Run) -> Iterator[Finding]:
    cluster = run.plan.cluster
    for purpose, objects in (
        (Purpose.REMOVE_TABLE, "the table and its roles"),
        (Purpose.REMOVE_READER, "the account kubehosts-reader and its token, which no guard needs any more,"),
    ):
        for errand in run.errands(purpose):
            if errand.stored is None:
                detail = f"{objects} may be left in the cluster: {errand.problem.rstrip('.')}."
                yield Finding("guard_account_left", detail, f"mend the cause, then run {SCALE}")
            elif errand.stored.changed:
                yield Finding("guard_changed", f"{objects} are removed from the cluster.")
    if table_is_over(run) and cluster.is_blind and any(guard.followed_cluster for guard in run.guards.values()):
        detail = "the table is left in the cluster, since that could not be asked."
        yield Finding("guard_account_left", detail, BRING_API_BACK)
    if table_is_over(run) and cluster.has_table:
        yield from _about_guards_left(run)
    elif cluster.has_old_reader and run.has_written_all and needs_old_reader(run):
        holders = some(needs_old_reader(run))
        detail = f"the account kubehosts-reader stays, since a guard of release 2.0 may use it on {holders}."
        yield Finding(
            "guard_account_left", detail, f"replace those nodes, or have them up and in the inventory for {SCALE}"
        )


def _about_guards_left(run: Run) -> Iterator[Finding]:
    stays = "keeps its lines, and asks the API ever more rarely"
    action = "uninstall" if run.playbook is Playbook.UNINSTALL else "scale"
    if unlisted := run.plan.cluster.unlisted_nodes:
        detail = (
            f"a guard stays on any of these Nodes that has one, and {stays}: {some(unlisted, limit=len(unlisted))}."
        )
        yield Finding("guard_left", detail, f"replace those nodes, or run {action} with an inventory that has them")
    for node in run.plan.selection.known_down:
        yield Finding("guard_left", f"its guard stays, and {stays}.", f"run {action} again when it is back", node)


def checked_follower(run: Run, node: str) -> NodeResult | None:
    """Return what an audit of a node outside the limit found, once its guard had the table."""
    errand = run.logs[node].errand(Purpose.FOLLOWER)
    return errand.follower if errand else None


def about_left_out(run: Run, node: str, has_faults: bool) -> Finding | None:
    """Return what takes the place of `left_out` for a node outside the limit, if this run has stored the table."""
    if not run.has_stored:
        return None
    checked = run.logs[node].errand(Purpose.FOLLOWER)
    if checked is None or checked.kind == "unreachable":
        when = " once it is back" if checked else ""
        return Finding("node_will_follow", f"it was left out, and was not checked. {_LATER}{when}.", host=node)
    if checked.problem or has_faults:
        cause = checked.problem or "it has the table, but not every name resolves there."
        return Finding("left_out", f"not updated, since it is outside --limit and has not followed: {cause}", host=node)
    detail = "it is outside --limit, but its guard has followed the cluster's table."
    return Finding("node_has_followed", detail, host=node)
