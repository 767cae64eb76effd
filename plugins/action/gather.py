# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put one of the plan's questions to the host that the task is delegated to. One that does not answer fails nothing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from ..module_utils._base.errors import Error
from ..module_utils._base.finding import Finding
from ..module_utils._base.records import from_wire, packed
from ..module_utils._hosts.syntax import normal_address
from ..plugin_utils._ansible.action import Action, Result, skipped
from ..plugin_utils._ansible.questions import Question, Reply
from ..plugin_utils._ansible.sharing import SharedValue
from ..plugin_utils._table.values import Variables


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "run": {"type": "str", "required": True},
        "question": {"type": "dict", "required": True},
    }

    def act(self) -> Result:
        question = from_wire(Question, self.arguments["question"])
        ask = self._facts if question.facts else self._api
        # Hosts that are not in step each put every question, and only the first should connect.
        return (
            ask(question)
            if self.linear_strategy
            else SharedValue(self.arguments["run"], question).once(lambda: ask(question))
        )

    def _facts(self, question: Question) -> Result:
        try:
            facts = self.module("ansible.builtin.setup", {"gather_subset": question.facts.split(",")})["ansible_facts"]
        except Error as error:
            lost = Finding(error.kind, str(error), host=question.host)
            return {**skipped(lost.detail), "reply": packed(Reply(question.host, lost=lost))}
        return {"ansible_facts": facts, "reply": packed(Reply(question.host, gathered=True))}

    def _api(self, question: Question) -> Result:
        answered = SharedValue(self.arguments["run"], "api", question.services)
        if reply := answered.get():
            return {**skipped("Another control plane has answered."), "reply": reply}
        kubeconfig = Variables(self.task_vars["hostvars"][question.host]).plain("etchosts_kubeconfig")
        arguments = {
            "kubeconfig": kubeconfig or self.view.own_variables(run_time_group=False).plain("etchosts_kubeconfig"),
            "services": [dict(zip(("namespace", "name"), key.split("/"), strict=True)) for key in question.services],
            "nodes": True,
        }
        try:
            info = self.module("kubehosts.cluster.apiserver_info", arguments)
        except Error as error:
            return skipped(str(error))
        if not info["available"]:
            return skipped(info["reason"])
        services = {f"{one['namespace']}/{one['name']}": one["cluster_ips"] for one in info["services"] if one["found"]}
        nodes = {node["name"]: list(map(normal_address, node["internal_ips"])) for node in info["nodes"]}
        answered.set(packed(Reply(question.host, services=services, nodes=nodes)))
        return {"reply": answered.get()}
