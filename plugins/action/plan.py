# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask the cluster for its Nodes, derive the plan from the whole inventory, and store it in the run's folder.

The task is delegated to the first control plane. If questions remain, `gather` puts them, and this runs once more.
"""

from __future__ import annotations

import gc
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import ClassVar

from ..module_utils._base.errors import Error
from ..module_utils._base.records import to_wire
from ..module_utils._hosts.claims import checked
from ..plugin_utils._ansible import command_line
from ..plugin_utils._ansible.action import Action, Result, nothing_to_do
from ..plugin_utils._ansible.questions import Question, answers, ask_api, open_questions, share_out
from ..plugin_utils._ansible.run_folder import RunFolder, file_name
from ..plugin_utils._table.plan import ROLE, Plan, Scope
from ..plugin_utils._table.planner import Planner
from ..plugin_utils._table.settings import TABLE_SETTINGS, hosts_path, invalid, is_system
from ..plugin_utils._table.values import InvalidError


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "playbook": {"type": "str", "default": ROLE, "choices": [ROLE, "scale", "audit", "preview", "uninstall"]},
        # begin: a new run. resume: a new run only if the host is in none. complete: take in the answers.
        "step": {"type": "str", "default": "begin", "choices": ["begin", "resume", "complete"]},
    }

    def act(self) -> Result:
        # In a forked worker, a garbage collection would touch, and so copy, all of the controller's memory.
        gc.disable()
        step, playbook = self.arguments["step"], self.arguments["playbook"]
        if step == "complete":
            return self._complete()
        if step == "resume" and RunFolder.of(self.host):
            return nothing_to_do("The plan of the tasks before this one still holds.")
        if playbook == ROLE:
            play = [self.task_vars["ansible_play_name"], self._play_hosts, self._set_by_play(TABLE_SETTINGS)]
            self.folder = RunFolder.join(file_name(*play), self.hosts_served)
        else:
            self.folder = RunFolder.begin_playbook()
        self.folder.once("begun", lambda: self._begin(playbook))
        return {}

    def _begin(self, playbook: str) -> bool:
        planner = Planner(self.view.inventory(), self.view.vocabulary())
        scope = self._scope(playbook, planner.allows_restarts)
        planner.findings += self.view.findings()
        connects = bool(scope.stages) or playbook == ROLE
        api_hosts = self._hosts_with_an_api(planner) if connects else []
        if (delegate := str(self._task.delegate_to)) in api_hosts:
            api_hosts.remove(delegate)
            ask_api(self, Question(delegate, "", [*planner.services] if playbook != "uninstall" else []))
        try:
            self.folder.set("uncached", self._list_cached_nodes_afresh() if connects else {})
        except Error as error:
            planner.findings.append(invalid(f"the inventory plugin's cache could not be checked. {error}"))
            connects = False
        plan = self._store(planner, scope, [], connects)
        if connects:
            self._share_out(open_questions(plan, [] if self.folder.get("api") else api_hosts), plan)
        return True

    def _complete(self) -> Result:
        with self.folder.locked("complete"):
            if not self.folder.get("questions"):
                return nothing_to_do("The inventory had all that the table needs.")
            draft = self.folder.plan()
            if draft.needs_facts or self.folder.get("api") or self.folder.get("api-is-down"):
                planner = Planner(self.view.inventory(), self.view.vocabulary())
                planner.findings += self.view.findings()
                self._store(planner, draft.scope, [*draft.needs_facts], connects=True)
            self.folder.set("questions", {})
        return {}

    def _store(self, planner: Planner, scope: Scope, asked_for_facts: list[str], connects: bool) -> Plan:
        known = answers(self.folder, asked_for_facts)._replace(can_ask=connects)
        plan = planner.plan(known, uninstalling=scope.playbook == "uninstall")._replace(scope=scope)
        self.folder.store(plan)
        return plan

    def _share_out(self, asked: list[Question], plan: Plan) -> None:
        nodes, batch = set(plan.selection.nodes), self.hosts_served
        if not self.linear_strategy:
            # No host can count on another's share being done before it writes.
            self.folder.set("questions", to_wire({"": asked} if asked else {}))
        else:
            self.folder.set("questions", to_wire(share_out(asked, [host for host in batch if host in nodes] or batch)))

    @property
    def _play_hosts(self) -> list[str]:
        return list(map(str, self.task_vars["ansible_play_hosts_all"]))

    def _scope(self, playbook: str, allows_restarts: bool) -> Scope:
        # Any tag but this task's own comes from the playbook's import.
        inherited = set(self._task.tags) - {"always"}
        tags = self.task_vars["ansible_run_tags"], self.task_vars["ansible_skip_tags"]
        stages = command_line.selected_stages(playbook, inherited, *tags)
        if not allows_restarts:
            stages = [stage for stage in stages if stage != "restart"]
        ours = self.view.vocabulary().variables
        invocation = command_line.invocation(self.task_vars, self._set_by_play(ours), self.view.cluster.pattern)
        hosts, alive = self._play_hosts, set(self.task_vars["ansible_play_hosts"])
        return Scope(
            playbook,
            stages,
            hosts,
            [host for host in hosts if host not in alive],
            self.check_mode,
            bool(self.view.run_time_group_variables()),
            invocation.commands(playbook, stages, ours),
        )

    def _set_by_play(self, names: Iterable[str]) -> dict[str, object]:
        found = {}
        for name in sorted(self.view.overrides.names.intersection(names)):
            with suppress(InvalidError):
                found[name] = self.view.overrides.plain(name)
        return found

    def _hosts_with_an_api(self, planner: Planner) -> list[str]:
        """Return those that may have an apiserver. Scratch files are no part of a cluster."""
        selection, found = planner.selection, []
        own, down = self.view.own_variables(run_time_group=False), set(selection.known_down)
        for host in selection.control_planes or selection.nodes:
            with suppress(InvalidError):  # The node's own task reports it.
                if host not in down and is_system(hosts_path(own)) and is_system(hosts_path(planner.variables[host])):
                    found.append(host)
        return found

    def _list_cached_nodes_afresh(self) -> dict[str, list[str]]:
        """An inventory from the plugin's cache may lack a new Node, or have an old address."""
        found: dict[str, list[str]] = {
            str(name): [] for name in self.task_vars.get("kubehosts_nodes_without_address", ())
        }
        for query in self.task_vars.get("kubehosts_cached_queries", ()):
            # The client takes most of a second to import, and few runs need it.
            from ..plugin_utils._discovery.listing import NodeQuery, list_nodes  # noqa: PLC0415

            for node in list_nodes(NodeQuery(**query)):
                found[node.claim.name] = []
                with suppress(ValueError):
                    found[node.claim.name] = list(checked(node.claim).addresses)
        return found
