# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ansible's inventory and task variables, in the form that the planner reads."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ...module_utils._base.errors import some
from ...module_utils._base.finding import Finding
from .._report.kinds import KINDS
from .._table import groups as group_rules
from .._table import installers, member
from .._table.cluster_choice import ChosenCluster, choose_cluster
from .._table.groups import Groups
from .._table.planner import Vocabulary
from .._table.selection import MAX_HOSTS, Inventory
from .._table.settings import TABLE_SETTINGS, invalid
from .._table.values import InvalidError, Variables
from . import private
from .command_line import unparsed_sources
from .play_patterns import host_patterns
from .project_folder import find_project, inventory_folders
from .templating import SharedTemplates, Templated, templated_in, without_facts

OUR_PREFIXES = ("etchosts_", "rolling_restart_")
PER_LISTED_HOST = ("etchosts_address", "etchosts_address6", "etchosts_name", "etchosts_aliases")
# Kubespray keeps cluster_name and dns_domain in the variables of this group, which its playbooks create as they run.
RUN_TIME_GROUP = "k8s_cluster"
RUN_TIME_MEMBERS = (*group_rules.KUBESPRAY_CONTROL_PLANES, "kube_node", "kube-node", "calico_rr", "calico-rr")
# Beside our own, the variables that decide a line of the table.
_TABLE_VARIABLES = {
    *TABLE_SETTINGS,
    *member.ADDRESS_VARIABLES,
    *member.ADDRESS6_VARIABLES,
    *member.CONNECTION_VARIABLES,
    *member.NAME_VARIABLES,
    *installers.ADDRESS_VARIABLES,
    *installers.NAME_VARIABLES,
}
_TABLE_LOOKUP = re.compile(r"""\s*\{\{\s*lookup\(\s*['"]kubehosts\.cluster\.table['"]\s*\)\s*\}\}\s*""")


class AnsibleView:
    """The inventory as one task sees it. `hosts_in_run` choose between its clusters, and are by default the play's."""

    def __init__(
        self,
        task_vars: dict[str, Any],
        task: private.Task | None,
        templar: Templar,
        loader: DataLoader,
        hosts_in_run: Collection[str] = (),
    ) -> None:
        self._task_vars = task_vars
        self._task = task
        self._templar = templar
        self._loader = loader
        self._host = str(task_vars["inventory_hostname"])
        self._hosts_in_run = hosts_in_run
        self._shared_templates = SharedTemplates()
        self._variables_by_host: dict[str, Variables] = {}

    def own_variables(self, run_time_group: bool) -> Variables:
        """Return the task's variables, and with `run_time_group` those of Kubespray's group beneath them."""
        of_task = Templated(self._task_vars, self._templar.template)
        of_group = self.run_time_group_variables() if run_time_group else {}
        if not of_group:
            return Variables(of_task)
        return Variables(of_task, templated_in(lambda: of_group | self._task_vars, of_group, self._loader))

    def host_variables(self, host: str) -> Variables:
        """Return what the inventory sets for a host, with its facts and the extra variables."""
        if host not in self._variables_by_host:
            self._variables_by_host[host] = self._read_host(host)
        return self._variables_by_host[host]

    @cached_property
    def cluster(self) -> ChosenCluster:
        """The part of the inventory that this task is about."""
        groups = self._task_vars["groups"]
        if len(groups["all"]) > MAX_HOSTS:
            return ChosenCluster()  # The planner refuses it, without reading any host.
        hosts = {str(host): self.host_variables(host) for host in groups["all"]}
        hosts_in_run = self._hosts_in_run or self._task_vars["ansible_play_hosts_all"]
        return choose_cluster(host_patterns(groups), self.overrides, hosts, hosts_in_run)

    def inventory(self) -> Inventory:
        """Return the inventory of this task's cluster."""
        groups = self._task_vars["groups"]
        narrowed = self.cluster.narrow(groups)
        return Inventory(narrowed, self.host_variables, host_patterns(groups), self.overrides, self._in_play)

    def _in_play(self, host: str) -> Variables:
        if not (self._task and host in self._play_hosts):
            return self.host_variables(host)
        scope = private.task_variables(self._task, self._task_vars, host)
        return Variables(templated_in(lambda: scope, scope, self._loader))

    @cached_property
    def _play_hosts(self) -> set[str]:
        return set(self._task_vars["ansible_play_hosts_all"])

    @cached_property
    def overrides(self) -> Variables:
        """What the play, the role or the task sets over the inventory."""
        raw = {name: self._task_vars[name] for name in self._override_names()}
        return Variables(Templated(raw, self._templar.template))

    def vocabulary(self) -> Vocabulary:
        """Return the names of the roles' options, and of the kinds of finding."""
        names: set[str] = set()
        for file in Path(__file__).parents[3].glob("roles/*/meta/argument_specs.yml"):
            for entry_point in self._loader.load_from_file(str(file))["argument_specs"].values():
                names.update(map(str, entry_point["options"]))
        return Vocabulary(names, KINDS)

    def findings(self) -> list[Finding]:
        """Warn of our variables where they have no effect, and refuse an inventory that is not whole."""
        return [
            *(Finding("suspect_setting", detail) for detail in self._warnings()),
            *map(invalid, self._missing_sources()),
            *map(invalid, self._missing_variables()),
            *self.cluster.errors,
        ]

    def is_lookup(self, name: str) -> bool:
        """Whether the variable is set to our lookup `table`, and to nothing else."""
        raw = self._task_vars.get(name) or self.run_time_group_variables().get(name)
        return bool(_TABLE_LOOKUP.fullmatch(str(raw)))

    def run_time_group_variables(self) -> dict[str, Any]:
        """Return the variables of Kubespray's run-time group, if Ansible has not loaded them for all its members."""
        return {name: value for name, value in self._run_time_group.items() if not name.startswith(OUR_PREFIXES)}

    def _read_host(self, host: str) -> Variables:
        try:
            raw = private.untemplated_variables(self._task_vars, host)
        except AnsibleError as error:
            # Such as a vault that this run has no password for. It matters only if the host is a node.
            return Variables({}, unreadable=" ".join(str(error).split()))
        scope = cache(partial(self._scope_of, host, raw))
        layers = [templated_in(scope, raw, self._loader, self._shared_templates)]
        if host in self._run_time_members and self._run_time_group:
            of_group = self.run_time_group_variables()
            layers.append(templated_in(lambda: of_group | scope(), of_group, self._loader))
        if not (raw.get("ansible_facts") and _caches_facts()):
            return Variables(*layers)
        factless = templated_in(lambda: without_facts(scope()), without_facts(raw), self._loader)
        return Variables(*layers, without_facts=factless)

    def _scope_of(self, host: str, raw: Mapping[str, Any]) -> dict[str, Any]:
        """Return all that a template in the host's variables can refer to."""
        # Ansible gives a task these two names for its connection's address, whichever of them is set.
        address = raw.get("ansible_host") or raw.get("ansible_ssh_host") or host
        connection = dict.fromkeys(member.CONNECTION_VARIABLES, address)
        if self._task and (self._task.get_play().vars_files or not self._contested_names.isdisjoint(raw)):
            # Only Ansible can tell which value wins. To ask it doubles the cost of reading a host.
            return connection | private.task_variables(self._task, self._task_vars, host)
        return {**connection, **self._added_by_play, **raw, **self._replaced_by_play}

    @cached_property
    def _added_by_play(self) -> dict[str, Any]:
        """The task's variables that its host's inventory variables lack."""
        names = filter(_holds_for_all_hosts, self._task_vars)
        return {name: self._task_vars[name] for name in names if name not in self._own_inventory_variables}

    @cached_property
    def _replaced_by_play(self) -> dict[str, Any]:
        """The task's variables that outrank some of its host's inventory variables."""
        names = filter(_holds_for_all_hosts, self._own_inventory_variables)
        return {name: self._task_vars[name] for name in names if self._differs_from_inventory(name)}

    @cached_property
    def _contested_names(self) -> set[str]:
        """The names that the play sets, and that may outrank another host's."""
        if not self._task:
            return set()
        above_defaults = self._added_by_play.keys() - private.default_names(self._task)
        return {*above_defaults, *self._replaced_by_play, *private.parameter_names(self._task)}

    @cached_property
    def _own_inventory_variables(self) -> dict[str, Any]:
        return private.untemplated_variables(self._task_vars, self._host)

    def _differs_from_inventory(self, name: str) -> bool:
        """Whether the task's variable is written otherwise than in its host's inventory variables."""
        in_task = self._task_vars.get(name)
        in_inventory = self._own_inventory_variables.get(name)
        return in_task is not in_inventory and in_task != in_inventory

    def _override_names(self) -> list[str]:
        """Find what outranks the inventory. Extra variables need no finding: they are in every host's variables."""
        parameters: Collection[str] = private.parameter_names(self._task) if self._task else ()
        # Kubespray's roles have defaults for these, which outrank nothing.
        settings = set(TABLE_SETTINGS) - private.default_names(self._task) if self._task else set()
        return [
            name
            for name in self._task_vars
            if name in parameters
            or ((name in settings or name.lower().startswith(OUR_PREFIXES)) and self._is_new(name))
        ]

    def _is_new(self, name: str) -> bool:
        """Whether the task has a value that its host's inventory variables don't give."""
        if not self._task_vars["groups"]["all"]:
            return True  # There is no host to read it from.
        if name in self._own_inventory_variables:
            return self._differs_from_inventory(name)
        with suppress(InvalidError):
            return self.own_variables(run_time_group=False).plain(name) is not None
        return True

    @cached_property
    def _run_time_members(self) -> set[str]:
        groups: Groups = self._task_vars["groups"]
        if not group_rules.is_kubespray(groups):
            return set()
        return set(group_rules.members(groups, RUN_TIME_MEMBERS)) - set(groups.get(RUN_TIME_GROUP, ()))

    @cached_property
    def _run_time_group(self) -> dict[str, Any]:
        variables: dict[str, Any] = {}
        if self._run_time_members:
            for folder in (*inventory_folders(), self._loader.get_basedir()):
                variables |= private.variables_of_absent_group(self._loader, str(folder), RUN_TIME_GROUP)
        return variables

    def _warnings(self) -> Iterator[str]:
        for name in PER_LISTED_HOST:
            if name in self.overrides.names:
                yield f"{name} is set for the play or the role, but is only read from each host's inventory variables."
        for name in self._run_time_group:
            if name.startswith(OUR_PREFIXES) and RUN_TIME_GROUP not in self._task_vars["groups"]:
                yield (
                    f"{name} is set in group_vars/{RUN_TIME_GROUP}, a group that the inventory lacks. Move it to `all`."
                )
        yield from map(str, self._task_vars.get("kubehosts_skipped_nodes") or ())

    def _missing_sources(self) -> Iterator[str]:
        # Beside another source, Ansible only warns of one that failed, and goes on with fewer hosts.
        if error := self._task_vars.get("kubehosts_inventory_error"):
            yield f"the cluster's Nodes could not be listed: {error}"
            return
        for path in unparsed_sources(self._task_vars):
            yield (
                f"Ansible could not read {path}, so its hosts would lose their names. Ansible's warning above says why."
                " Correct it, or move it away."
            )

    def _missing_variables(self) -> Iterator[str]:
        """Say which of the project's variables a playbook of ours could not read."""
        if "__kubehosts_playbook" not in self._task_vars:
            return  # In the user's own play, what Ansible has read is right by definition.
        project = find_project(self._loader)
        if project.problem:
            yield project.problem
        for folder in project.passed_over:
            if names := self._set_only_in(folder):
                yield (
                    f"the variables in {folder} set {some(names)}, but a play reads only one such folder, and this"
                    f" run reads {project.folder}. Move them there or beside the inventory, or run from that folder."
                )

    def _set_only_in(self, folder: Path) -> list[str]:
        """Return the folder's variables that would change this run, and that the play's own folder does not outrank."""
        names = set()
        for host in self.cluster.narrow(self._task_vars["groups"])["all"]:
            with suppress(AnsibleError):  # What this run's vault passwords don't open is not meant for it.
                unread = private.variables_in_folder(self._loader, self._task_vars, str(folder), host)
                outranking = private.variables_in_folder(
                    self._loader, self._task_vars, self._loader.get_basedir(), host
                )
                in_effect = private.untemplated_variables(self._task_vars, host)
                names |= {name for name in unread.keys() - outranking.keys() if unread[name] != in_effect.get(name)}
        return sorted(name for name in names if name in _TABLE_VARIABLES or name.startswith(OUR_PREFIXES))


def _caches_facts() -> bool:
    """Whether facts may be left from an earlier run."""
    plugin: str = private.setting("CACHE_PLUGIN")
    return plugin.rpartition(".")[2] != "memory"


def _holds_for_all_hosts(name: str) -> bool:
    """Tell a play's variable from those that Ansible adds for the task's own connection, such as ansible_user."""
    return not name.startswith("ansible_") or name.startswith(("ansible_play", "ansible_role", "ansible_search_path"))
