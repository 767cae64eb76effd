# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run has to say about the cluster's copy of the table, and about the guards that follow it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ...module_utils._base.errors import some
from ...module_utils._base.finding import SCALE, Finding
from ...module_utils._guard.state import GuardResult
from .run import Run, Shared

_NOT_ASKED = Shared("", problem="no control plane could be asked")
_LATER = "If its guard follows the cluster's table, it gets the names from there"


def following_findings(run: Run) -> Iterator[Finding]:
    followers = {node: guard for node, guard in run.guards.items() if guard.follows_cluster}
    if followers:
        yield from _after_writing(run, followers) if run.written else _after_audit(run, followers)
    removed = run.on_cluster.get("remove")
    if removed and removed.problem:
        detail = f"the table and its token may be left in the cluster: {removed.problem.rstrip('.')}."
        yield Finding("guard_account_left", detail, f"{SCALE} -e etchosts_follow_cluster=false")
    elif removed and removed.changed:
        yield Finding("guard_changed", "the table, its token and its roles are removed from the cluster.")
    if run.followed:
        who = "every node that follows the cluster's table knows" if followers else "only the control planes know"
        yield Finding("node_followed", f"{who} {some(run.followed, 40)}.")


def _after_writing(run: Run, followers: Iterable[str]) -> Iterator[Finding]:
    stored = run.on_cluster.get("store", _NOT_ASKED)
    if stored.problem:
        yield Finding("table_not_stored", f"the table was not stored in the cluster: {stored.problem.rstrip('.')}.")
    elif stored.changed:
        yield Finding("table_stored", "the table is stored in the cluster, for the guards to follow.")
    for node in followers:
        given = run.logs[node].shared("token")
        if given and given.problem:
            yield Finding("node_behind", f"it will miss changes between runs: {given.problem}", host=node)
        elif not (given or stored.problem or run.guards[node].table_token or not run.guards[node].active):
            yield Finding("node_behind", "its guard has not been given the token for the cluster's table.", host=node)


def _after_audit(run: Run, followers: Mapping[str, GuardResult]) -> Iterator[Finding]:
    audited = run.on_cluster.get("audit", _NOT_ASKED)
    if audited.problem:
        yield Finding("check_skipped", f"the cluster's table was not checked: {audited.problem.rstrip('.')}.")
    elif audited.drift:
        yield Finding("table_not_stored", f"{audited.drift}.", SCALE)
    for node, guard in followers.items():
        if guard.revision < audited.revision:
            detail = f"its file has the revision {guard.revision}, and the cluster's table has {audited.revision}."
            yield Finding("node_behind", detail, host=node)
        elif not guard.table_token and not _has_said_why(run, node):
            yield Finding("node_behind", "its guard is not watching the cluster's table.", host=node)


def _has_said_why(run: Run, node: str) -> bool:
    visit = run.logs[node].visit("verify")
    return visit is not None and any(finding.kind == "node_behind" for finding in visit.findings)


def about_left_out(run: Run, node: str) -> Finding | None:
    """Return what takes the place of `left_out` for a node outside the limit, if this run has stored the table."""
    stored, checked = run.on_cluster.get("store"), run.logs[node].shared("check")
    if not stored or stored.problem:
        return None
    if checked and checked.problem:
        detail = f"not updated, since it is outside --limit and has not followed: {checked.problem}"
        return Finding("left_out", detail, host=node)
    if checked:
        return Finding(
            "node_has_followed", "it is outside --limit, but its guard has followed the cluster's table.", host=node
        )
    when = " once it is back" if run.logs[node].shared("unreachable") else ""
    return Finding("node_will_follow", f"it was left out, and was not checked. {_LATER}{when}.", host=node)
