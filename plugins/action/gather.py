# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put one of the plan's questions to the host that the task is delegated to. One that does not answer fails nothing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from ..module_utils._base.errors import Error
from ..module_utils._base.finding import Finding
from ..module_utils._base.records import from_wire
from ..plugin_utils._ansible.action import Action, Result, nothing_to_do
from ..plugin_utils._ansible.questions import Question, ask_api
from ..plugin_utils._ansible.run_folder import file_name
from ..plugin_utils._report.run import TaskResult


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {"question": {"type": "dict", "required": True}}

    def act(self) -> Result:
        question = from_wire(Question, self.arguments["question"])
        ask = self._facts if question.facts else self._api
        if self.linear_strategy:
            return ask(question)
        # Under the free strategy every host puts every question, and only the first should connect.
        return self.folder.once(f"answer-{file_name(question)}", lambda: ask(question))

    def _facts(self, question: Question) -> Result:
        try:
            facts = self.module("ansible.builtin.setup", {"gather_subset": question.facts.split(",")})["ansible_facts"]
        except Error as error:
            self.folder.add(question.host, TaskResult(["gather"], Finding(error.kind, str(error))))
            return nothing_to_do(str(error))
        self.folder.add(question.host, TaskResult(["gather"]))
        return {"ansible_facts": facts}

    def _api(self, question: Question) -> Result:
        reason = "Another control plane has answered." if self.folder.get("api") else ask_api(self, question)
        return nothing_to_do(reason) if reason else {}
