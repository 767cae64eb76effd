# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the controller adds to a visit for the guard: its program, and on a control plane its token."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._base.finding import SCALE, Finding
from ...module_utils._base.records import list_of
from ...module_utils._guard.state import GuardResult, TokenState
from ...module_utils._nodefile.records import Desired
from ...module_utils._visit.records import NodeResult
from .._table.plan import Playbook
from .node_action import NodeAction
from .node_code import Program, packed_guard


def after_visit(action: NodeAction, desired: Desired, visit: NodeResult, writes: bool) -> NodeResult:
    """Install the guard's program and see to its token, where the visit has found either to be due."""
    guard = visit.guard or GuardResult()
    findings = [*visit.findings, *_about_settings(desired, visit)]
    if guard.needs_program and not action.check_mode:
        request = {"program": packed_guard(), "starts": bool(desired.guard), "is_stored": bool(action.brief.revision)}
        findings += list_of(Finding)(action.run_program(Program.GUARD_PROGRAM, request)["findings"])
    state = _token_state(action, visit, guard, writes)
    if not state:
        return visit._replace(findings=findings)
    returned = action.run_program(Program.GUARD_TOKEN, {"state": state, "kubeconfig": desired.kubeconfig})
    if guard.follows or guard.had_access or returned["changed"]:
        findings += list_of(Finding)(returned["findings"])
    return visit._replace(
        findings=findings,
        guard=guard._replace(followed=returned["followed"]),
        file=visit.file and visit.file._replace(changed=visit.file.changed or returned["changed"]),
    )


def _about_settings(desired: Desired, visit: NodeResult) -> Iterator[Finding]:
    if not desired.present or desired.guard is False:
        return
    if not desired.system:
        if desired.guard:
            yield Finding("suspect_setting", "etchosts_guard does nothing, since etchosts_path is not /etc/hosts.")
    elif not visit.guard:
        for name, value in (
            ("etchosts_follow_nodes", _has_apiserver(visit) and desired.follow_nodes),
            ("etchosts_follow_cluster", desired.follow_cluster),
            ("etchosts_guard_metrics", desired.guard_metrics),
        ):
            if value:
                yield Finding("suspect_setting", f"{name} does nothing without a guard.", "set etchosts_guard to true")
    elif visit.guard.is_outdated:
        yield Finding("guard_outdated", "the guard is of another release.", SCALE)


def _has_apiserver(visit: NodeResult) -> bool:
    return visit.kind is not None and visit.kind.apiserver != "none"


def _token_state(action: NodeAction, visit: NodeResult, guard: GuardResult, writes: bool) -> TokenState | None:
    if not _has_apiserver(visit):
        return None
    if guard.follows:
        return TokenState.PRESENT if writes else TokenState.CHECKED
    if not writes:
        return None
    # Whatever this node had, so that a rerun finishes what an API that was down left undone.
    if action.brief.scope.playbook is Playbook.UNINSTALL and action.plan.covers_all_nodes and not guard.needs_table:
        return TokenState.ABSENT
    return TokenState.RELEASED if guard.had_access else None
