# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Derive the plan from the whole inventory, decide the table, and keep both in the run's folder.

The first call is delegated to the first control plane, and runs the errands for that host itself. If others remain,
the action `errand` runs them, and this is called again.
"""

from __future__ import annotations

import enum
import gc
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

from ..module_utils._base.errors import Error
from ..module_utils._hosts.claims import checked
from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible import command_line
from ..plugin_utils._ansible.action import Action, Result, nothing_to_do
from ..plugin_utils._ansible.errands import Answer, Errand, Errands
from ..plugin_utils._ansible.progress import Progress
from ..plugin_utils._ansible.run_folder import RunFolder, Shelf, file_name
from ..plugin_utils._ansible.running import record, run_errand
from ..plugin_utils._report.run import Purpose
from ..plugin_utils._table.cluster import Answers
from ..plugin_utils._table.plan import Intent, Plan, Playbook, Scope
from ..plugin_utils._table.planner import Planner
from ..plugin_utils._table.settings import TABLE_SETTINGS, hosts_path, invalid, is_system
from ..plugin_utils._table.values import InvalidError


class Step(enum.StrEnum):
    # A new run, and a new run only if the host is in none.
    BEGIN = enum.auto()
    RESUME = enum.auto()
    # Go on with the errands' answers, and with what the visits have found.
    ADVANCE = enum.auto()
    REVIEW = enum.auto()


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "playbook": {"type": "str", "default": Playbook.ROLE.value, "choices": [name.value for name in Playbook]},
        "step": {"type": "str", "default": Step.BEGIN.value, "choices": [step.value for step in Step]},
        # By default, what the playbook's stages ask for.
        "intent": {"type": "str", "choices": ["", *(intent.value for intent in Intent)]},
    }

    def act(self) -> Result:
        # In a forked worker, a garbage collection would touch, and so copy, all of the controller's memory.
        gc.disable()
        step = Step(self.arguments["step"])
        playbook = Playbook(self.arguments["playbook"])
        if step is Step.BEGIN or (step is Step.RESUME and not RunFolder.of(self.host)):
            self.folder = self._new_folder(playbook)
        elif step is Step.RESUME and not self.arguments["intent"]:
            return nothing_to_do("The plan of the tasks before this one still holds.")
        with self.folder.locked(Shelf.PLAN):
            if self.folder.get(Shelf.BRIEF) is None:
                self._begin(playbook)
            if step is Step.REVIEW:
                self.folder.set(Shelf.REVIEWED, True)
                self.folder.set(Shelf.NEWS, not self.linear_strategy)
            return self._advance()

    def _new_folder(self, playbook: Playbook) -> RunFolder:
        if playbook is not Playbook.ROLE:
            return RunFolder.begin_playbook()
        play = [self.task_vars["ansible_play_name"], self._play_hosts, self._set_by_play(TABLE_SETTINGS)]
        return RunFolder.join(file_name(*play), self.hosts_served)

    def _begin(self, playbook: Playbook) -> None:
        planner = self._planner
        scope = self._scope(playbook, planner.allows_restarts)
        progress = Progress(self.folder, self._derive)
        api_hosts = self._hosts_with_an_api(planner) if scope.connects else []
        if self._delegate in api_hosts and self._delegate not in planner.selection.known_down:
            services = [] if playbook is Playbook.UNINSTALL else list(planner.services)
            question = progress.question_to(self._delegate, services, playbook, Purpose.FIND_API)
            Errands(self.folder).send([question], [self.host])
            run_errand(self, question)
        try:
            self.folder.set(Shelf.UNCACHED, self._list_cached_nodes_afresh() if scope.connects else {})
        except Error as error:
            planner.findings.append(invalid(f"the inventory plugin's cache could not be checked. {error}"))
        progress.begin(scope, api_hosts)

    def _advance(self) -> Result:
        """Go as far as this task can by itself, and leave the other errands to the next one."""
        errands = Errands(self.folder)
        for errand in errands.unanswered():
            if not self.linear_strategy:
                return nothing_to_do("Another host is still at an errand.")
            record(self.folder, errand, Answer(problem="the host that was to ask has failed.", kind="failed"))
        intent = Intent(self.arguments["intent"] or Intent.of(self.folder.brief().scope.stages))
        progress = Progress(self.folder, self._derive)
        shown: Result = {}
        while True:
            due = progress.advance(intent)
            errands.send(due, self._runners() if self.linear_strategy and due else None)
            if not due or not all(map(self._can_run, due)):
                return shown
            for errand in due:
                result = run_errand(self, errand)
                if result.get("changed"):
                    shown |= result

    def _can_run(self, errand: Errand) -> bool:
        """Whether this task is on the errand's host. Facts reach the inventory only through a task of their own."""
        return errand.host == self._delegate and errand.host != "localhost" and errand.purpose is not Purpose.FACTS

    def _runners(self) -> Sequence[str]:
        nodes = set(self.folder.plan().selection.nodes)
        return [host for host in self.hosts_served if host in nodes] or self.hosts_served

    @property
    def _delegate(self) -> str:
        return str(self._task.delegate_to)

    @cached_property
    def _planner(self) -> Planner:
        planner = Planner(self.view.inventory(), self.view.vocabulary())
        planner.findings += self.view.findings()
        return planner

    def _derive(self, answers: Answers, scope: Scope) -> Plan:
        plan = self._planner.plan(answers, uninstalling=scope.playbook is Playbook.UNINSTALL)
        # A planner makes one plan.
        del self._planner
        return plan

    @property
    def _play_hosts(self) -> list[str]:
        return list(map(str, self.task_vars["ansible_play_hosts_all"]))

    def _scope(self, playbook: Playbook, allows_restarts: bool) -> Scope:
        # Any tag but this task's own comes from the playbook's import.
        inherited = set(self._task.tags) - {"always"}
        tags = self.task_vars["ansible_run_tags"], self.task_vars["ansible_skip_tags"]
        stages = [Stage(stage) for stage in command_line.selected_stages(playbook, inherited, *tags)]
        if not allows_restarts:
            stages = [stage for stage in stages if stage is not Stage.RESTART]
        ours = self.view.vocabulary().variables
        invocation = command_line.invocation(self.task_vars, self._set_by_play(ours), self.view.cluster.pattern)
        alive = set(self.task_vars["ansible_play_hosts"])
        return Scope(
            playbook,
            stages,
            self._play_hosts,
            failed_before=[host for host in self._play_hosts if host not in alive],
            check_mode=self.check_mode,
            run_time_group=bool(self.view.run_time_group_variables()),
            commands=invocation.commands(playbook, stages, ours),
            is_direct=invocation.is_ours,
        )

    def _set_by_play(self, names: Iterable[str]) -> dict[str, object]:
        settings = {}
        for name in sorted(self.view.overrides.names.intersection(names)):
            with suppress(InvalidError):
                settings[name] = self.view.overrides.plain(name)
        return settings

    def _hosts_with_an_api(self, planner: Planner) -> list[str]:
        """Return those that may have an apiserver. Scratch files are no part of a cluster."""
        of_task = self.view.own_variables(run_time_group=False)
        hosts = []
        for host in planner.selection.control_planes or planner.selection.nodes:
            with suppress(InvalidError):  # The node's own task reports it.
                if is_system(hosts_path(of_task)) and is_system(hosts_path(planner.variables[host])):
                    hosts.append(host)
        return hosts

    def _list_cached_nodes_afresh(self) -> dict[str, list[str]]:
        """Return the InternalIPs of the inventory plugin's Nodes. Its cache may lack one, or have an old address."""
        addresses: dict[str, list[str]] = {
            str(name): [] for name in self.task_vars.get("kubehosts_nodes_without_address", ())
        }
        for query in self.task_vars.get("kubehosts_cached_queries", ()):
            # The client takes most of a second to import, and few runs need it.
            from ..plugin_utils._discovery.listing import NodeQuery, list_nodes  # noqa: PLC0415

            for node in list_nodes(NodeQuery(**query)):
                addresses[node.claim.name] = []
                with suppress(ValueError):
                    addresses[node.claim.name] = list(checked(node.claim).addresses)
        return addresses
