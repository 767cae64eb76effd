# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the controller adds to a visit for the guard: its program, and on a control plane its access to the API."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...module_utils._base.finding import SCALE, Finding
from ...module_utils._base.records import list_of
from ...module_utils._guard.cluster_table import now
from ...module_utils._guard.state import GuardResult
from ...module_utils._nodefile.records import Desired
from ...module_utils._visit.records import NodeResult
from .._table import values
from .cluster_table import IN_USE
from .node_action import NodeAction
from .node_code import packed_program, program_checksum
from .run_folder import RunFolder


def run_started(folder: RunFolder) -> int:
    """Return the time of the run's first visit, which orders its table against those of other runs."""
    return folder.once("started", now)


def program_argument(desired: Desired, stages: Collection[str]) -> dict[str, str]:
    installs = desired.guard and desired.present and desired.system and "write" in stages
    return {"program": packed_program()} if installs else {}


def after_visit(action: NodeAction, desired: Desired, visit: NodeResult, writes: bool) -> NodeResult:
    guard = visit.guard or GuardResult()
    findings = [*visit.findings, *_about_settings(desired, visit)]
    if guard.follows_cluster or guard.had_table or (desired.system and desired.follow_cluster is False):
        action.folder.once(IN_USE, lambda: True)
    if guard.needs_program:
        replaced = action.run_module("guard_access", {"state": "replaced", "program": packed_program()})
        findings += list_of(Finding)(replaced["findings"])
    state = _access_state(action, visit, guard, writes)
    if not state:
        return visit._replace(findings=findings)
    kubeconfig = action.variables.get("etchosts_kubeconfig", values.path)
    returned = action.run_module("guard_access", {"state": state, "kubeconfig": kubeconfig})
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
    elif visit.guard.program and not visit.guard.needs_program and visit.guard.program != program_checksum():
        yield Finding("guard_outdated", "the guard is of another release.", f"{SCALE} -e etchosts_guard=true")


def _has_apiserver(visit: NodeResult) -> bool:
    return visit.kind is not None and visit.kind.apiserver != "none"


def _access_state(action: NodeAction, visit: NodeResult, guard: GuardResult, writes: bool) -> str | None:
    if not _has_apiserver(visit):
        return None
    if guard.follows:
        return "present" if writes else "checked"
    if not writes:
        return None
    # Whatever this node had, so that a rerun finishes what an API that was down left undone.
    if action.brief.scope.playbook == "uninstall" and action.plan.covers_all_nodes and not guard.needs_table:
        return "absent"
    return "released" if guard.had_access else None
