# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run an errand on the host that the task is delegated to. One that does not answer fails no task."""

from __future__ import annotations

from ...module_utils._base.errors import Error
from ...module_utils._base.finding import Finding
from ...module_utils._guard.next_revision import StoreResult
from ...module_utils._hosts.defaults import ROLE_MARKER
from ...module_utils._visit.answers import ApiState
from ...module_utils._visit.records import NodeResult, Stage
from .._report.overlap import OVERWRITTEN
from .._report.run import ErrandResult, Purpose, TaskResult
from .._table import values
from .._table.values import InvalidError
from .action import Action, Result, nothing_to_do
from .errands import Answer, Errand, Errands
from .node_code import Program
from .run_folder import RunFolder

_PROGRAMS = {
    Purpose.FIND_API: Program.CLUSTER_VIEW,
    Purpose.COMPARE_API: Program.CLUSTER_VIEW,
    Purpose.MACHINE: Program.MACHINE,
    Purpose.KUBELETS: Program.KUBELETS,
    Purpose.STORE: Program.STORED_TABLE,
    Purpose.COMPARE_TABLE: Program.STORED_TABLE,
    Purpose.REMOVE_TABLE: Program.STORED_TABLE,
    Purpose.REMOVE_READER: Program.STORED_TABLE,
    Purpose.FOLLOWER: Program.FOLLOWER,
    Purpose.SECOND_LOOK: Program.SECOND_LOOK,
}


def run_errand(action: Action, errand: Errand) -> Result:
    """Store the host's answer in the run's folder, and return what Ansible is to show."""
    errands = Errands(action.folder)
    if errand.purpose is Purpose.FIND_API and _api_has_answered(errands):
        errands.set_answer(errand, Answer())
        return nothing_to_do("Another control plane has answered.")
    try:
        if errand.purpose is Purpose.FACTS:
            facts = action.module("ansible.builtin.setup", errands.request(errand))["ansible_facts"]
            answer = Answer(True)
            shown = {"ansible_facts": facts}
        else:
            request = {**errands.request(errand), **_settings_of(action, errand.host)}
            returned = action.program(_PROGRAMS[errand.purpose], request)
            answer = Answer(returned["answer"])
            shown = {key: returned[key] for key in ("changed", "diff") if key in returned}
    except Error as error:
        answer = Answer(problem=str(error), kind=error.kind)
        shown = nothing_to_do(str(error))
    record(action.folder, errand, answer)
    return shown


def record(folder: RunFolder, errand: Errand, answer: Answer) -> None:
    """Store an answer, and add to its host's log what the report needs of it."""
    result = ErrandResult(errand.purpose, answer.problem, answer.kind)
    if errand.purpose is Purpose.FACTS:
        folder.add(
            errand.host, TaskResult([Stage.GATHER], Finding(answer.kind, answer.problem) if answer.problem else None)
        )
    elif errand.purpose is Purpose.FOLLOWER:
        follower = answer.value and NodeResult.from_wire(answer.value)
        folder.add(errand.host, TaskResult((), errand=result._replace(follower=follower)))
    elif errand.purpose is Purpose.SECOND_LOOK:
        lost = Finding(answer.kind, answer.problem) if answer.problem else None
        folder.add(errand.host, TaskResult((), lost, findings=[OVERWRITTEN] if answer.value is False else []))
    elif _PROGRAMS[errand.purpose] is Program.STORED_TABLE:
        stored = answer.value and StoreResult.from_wire(answer.value)
        folder.add(errand.host, TaskResult((), errand=result._replace(stored=stored)))
    Errands(folder).set_answer(errand, answer)


def _api_has_answered(errands: Errands) -> bool:
    answers = errands.answers(Purpose.FIND_API)
    return any(answer.value and answer.value["api"] == ApiState.UP for _errand, answer in answers)


def _settings_of(action: Action, host: str) -> dict[str, object]:
    """Return the settings that errands need, as that host would have them in this play."""

    def variables_for(name: str) -> values.Variables:
        overrides = action.view.overrides
        return overrides if name in overrides.names else action.view.host_variables(host)

    try:
        return {
            "kubeconfig": variables_for("etchosts_kubeconfig").get("etchosts_kubeconfig", values.path),
            "marker": variables_for("etchosts_marker").get("etchosts_marker", values.marker) or ROLE_MARKER,
        }
    except InvalidError as error:
        raise Error(str(error)) from None
