# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Derive the plan from the whole inventory. A draft has questions; given the draft, this takes in their answers."""

from __future__ import annotations

import gc
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from ..module_utils._base.records import packed, to_wire
from ..plugin_utils._ansible.action import Action, Result
from ..plugin_utils._ansible.questions import answers, questions, share_out
from ..plugin_utils._ansible.registered import GATHERED
from ..plugin_utils._ansible.sharing import SharedValue
from ..plugin_utils._table.plan import ROLE, Brief, Scope
from ..plugin_utils._table.planner import make_plan
from ..plugin_utils._table.settings import TABLE_SETTINGS, hosts_path, is_system
from ..plugin_utils._table.values import InvalidError, Variables


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "playbook": {"type": "str", "default": ROLE, "choices": [ROLE, "scale", "audit", "preview", "uninstall"]},
        "stages": {"type": "list", "elements": "str", "default": []},
        # The last plan's key of that name: how often each play has used a role on this host.
        "uses": {"type": "dict", "default": {}},
        "draft": {"type": "dict"},
    }

    def act(self) -> Result:
        draft, hosts = self.arguments["draft"], list(map(str, self.task_vars["ansible_play_hosts_all"]))
        if self.linear_strategy and not self._task.get_play().serial:
            run = draft["run"] if draft else uuid.uuid4().hex
            made = self._final(run, draft) if draft else self._derive(run, hosts)
            return {**made, "uses": self.arguments["uses"], "linear_strategy": True}

        # Hosts that come here one after another are in the same run if they have come equally often.
        play = uuid.uuid5(uuid.NAMESPACE_OID, ascii([self.task_vars["ansible_play_name"], hosts])).hex
        number = self.arguments["uses"].get(play, 0) + 1
        run, settings = f"{play}-{number}", self._table_settings()
        final = SharedValue(run, "final", settings)
        made = final.get() or SharedValue(run, "draft", settings).once(partial(self._derive, run, hosts))
        if draft:
            made = final.once(partial(self._final, run, made))
        return {**made, "uses": {**self.arguments["uses"], play: number}, "linear_strategy": self.linear_strategy}

    def _final(self, run: str, draft: Mapping[str, Any]) -> Result:
        askers = list(draft["shares"]) or [self.host] * bool(draft["questions"])
        if not askers:
            return {key: draft[key] for key in ("run", "stages", "brief", "whole", "shares", "questions")}
        return self._derive(run, list(map(str, self.task_vars["ansible_play_hosts_all"])), askers)

    def _derive(self, run: str, hosts: list[str], askers: list[str] | None = None) -> Result:
        playbook, stages, hostvars = self.arguments["playbook"], self.arguments["stages"], self.task_vars["hostvars"]
        # Nothing here is garbage, and in a forked worker a search for it copies all of the controller's memory.
        gc.disable()
        known, lost = answers(hostvars[host].get(GATHERED) or {} for host in askers or ())
        plan = make_plan(self.view.inventory(), known, self.view.vocabulary(), uninstalling=playbook == "uninstall")
        plan = plan._replace(
            scope=Scope(run, playbook, stages, hosts, bool(self.view.run_time_group_variables())),
            lost=lost,
            findings=[*plan.findings, *self.view.findings()],
        )
        asked = questions(plan, self._is_real) if not askers and (stages or playbook == ROLE) else []
        batch, nodes = list(map(str, self.task_vars["ansible_play_batch"])), set(plan.selection.nodes)
        shares = share_out(asked, [host for host in batch if host in nodes] or batch) if self.linear_strategy else {}
        return {
            "run": run,
            "stages": stages,
            "brief": Brief.pack(plan),
            "whole": packed(plan),
            "shares": to_wire(shares),
            # Out of step, no host can count on another's share being done before it writes.
            "questions": [] if self.linear_strategy else to_wire(asked),
        }

    def _table_settings(self) -> list[object]:
        found: list[object] = []
        for name in TABLE_SETTINGS:
            with suppress(InvalidError):
                found.append((name, self.view.overrides.plain(name)))
        return found

    def _is_real(self, host: str) -> bool:
        with suppress(InvalidError):  # The node's own task reports it.
            layers = (self.view.own_variables(run_time_group=False), Variables(self.task_vars["hostvars"][host]))
            return all(is_system(hosts_path(variables)) for variables in layers)
        return False
