# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ansible's inventory and task variables, in the form that the planner reads."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.group import Group
from ansible.inventory.manager import split_host_pattern
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import lookup_loader, vars_loader
from ansible.template import Templar
from ansible.vars import manager

from ...module_utils._base.finding import Finding
from .._report.kinds import KINDS
from .._table import groups as group_rules
from .._table.planner import Vocabulary
from .._table.selection import Inventory
from .._table.settings import invalid
from .._table.values import InvalidError, Variables
from .command_line import unparsed_sources

OUR_PREFIXES = ("etchosts_", "rolling_restart_")
PER_LISTED_HOST = ("etchosts_address", "etchosts_address6", "etchosts_name", "etchosts_aliases")
RUN_TIME_GROUP = "k8s_cluster"
RUN_TIME_MEMBERS = (*group_rules.KUBESPRAY_CONTROL_PLANES, "kube_node", "kube-node", "calico_rr", "calico-rr")
_JINJA = re.compile(r"\{[{%#]|\A#jinja2:")


class Templated(Mapping[str, Any]):
    """Raw variables, each templated only when it is read: others may need facts that we don't have."""

    def __init__(self, raw: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
        self._raw, self._template = raw, template

    def __getitem__(self, name: str) -> Any:
        value = self._raw[name]
        # Every node's worker reads a dozen options, and its first use of the template engine is slow.
        plain = isinstance(value, (bool, int)) or value == [] or name == "ansible_facts"
        plain = plain or (isinstance(value, str) and not _JINJA.search(value))
        return value if plain else self._template(value)

    def __contains__(self, name: object) -> bool:
        return name in self._raw

    def __iter__(self) -> Iterator[str]:
        return iter(self._raw)

    def __len__(self) -> int:
        return len(self._raw)


@contextmanager
def _without_cleaning_no_facts() -> Iterator[None]:
    """To clean a host's facts, Ansible lists every connection plugin on disk, even for a host that has no facts.

    That is half the cost of reading a large inventory, and no setting turns it off for one task.
    """
    names = vars(manager)
    clean = names.get("clean_facts")
    names["clean_facts"] = lambda facts: clean(facts) if facts and clean else {}
    try:
        yield
    finally:
        names["clean_facts"] = clean


class AnsibleView:
    """The inventory as one task sees it. `parameters` are the names that its role, block or play sets."""

    def __init__(
        self, task_vars: dict[str, Any], parameters: Collection[str], templar: Templar, loader: DataLoader
    ) -> None:
        self._task_vars, self._parameters, self._templar, self._loader = task_vars, parameters, templar, loader

    def own_variables(self, run_time_group: bool) -> Variables:
        own = Templated(self._task_vars, self._templar.template)
        group = self.run_time_group_variables() if run_time_group else {}
        return Variables(own, self._layer(group, group | self._task_vars)) if group else Variables(own)

    def inventory(self) -> Inventory:
        groups, hostvars = self._task_vars["groups"], self._task_vars["hostvars"]
        extra = self.run_time_group_variables()
        members = self._run_time_members()
        caches_facts = constants.config.get_config_value("CACHE_PLUGIN").rpartition(".")[2] != "memory"

        def variables(host: str) -> Variables:
            with _without_cleaning_no_facts():
                raw = hostvars.raw_get(host)
            layers = [self._layer(raw, raw), *([self._layer(extra, extra | raw)] if extra and host in members else [])]
            if not (caches_facts and raw.get("ansible_facts")):
                return Variables(*layers)
            facts = {"ansible_facts", *raw["ansible_facts"], *(f"ansible_{name}" for name in raw["ansible_facts"])}
            bare = {name: value for name, value in raw.items() if name not in facts}
            return Variables(*layers, without_facts=self._layer(bare, bare))

        return Inventory(groups, variables, split_host_pattern, self._match, self.overrides)

    @cached_property
    def overrides(self) -> Variables:
        return Variables(
            Templated({name: self._task_vars[name] for name in self._override_names()}, self._templar.template)
        )

    def vocabulary(self) -> Vocabulary:
        files = Path(__file__).parents[3].glob("roles/*/meta/argument_specs.yml")
        pages = [page for file in files for page in self._loader.load_from_file(str(file))["argument_specs"].values()]
        return Vocabulary({str(name) for page in pages for name in page["options"]}, KINDS)

    def findings(self) -> list[Finding]:
        """Warn of our variables where they have no effect, and refuse an inventory that is not whole."""
        details = [
            f"{name} is set for the play or the role, but is only read from each host's inventory variables."
            for name in PER_LISTED_HOST
            if name in self.overrides.names
        ] + [
            f"{name} is set in group_vars/{RUN_TIME_GROUP}, a group that the inventory lacks. Move it to `all`."
            for name in self._load_run_time_group()
            if name.startswith(OUR_PREFIXES) and RUN_TIME_GROUP not in self._task_vars["groups"]
        ]
        details += map(str, self._task_vars.get("kubehosts_skipped_nodes") or ())
        findings = [Finding("suspect_setting", detail) for detail in details]
        # Beside another source, Ansible only warns of a plugin that failed, and goes on with fewer hosts.
        if error := self._task_vars.get("kubehosts_inventory_error"):
            return [*findings, invalid(f"the cluster's Nodes could not be listed: {error}")]
        advice = "so its hosts would lose their names. Ansible's warning above says why. Correct it, or move it away."
        return findings + [
            invalid(f"Ansible could not read {path}, {advice}") for path in unparsed_sources(self._task_vars)
        ]

    def is_lookup(self, name: str) -> bool:
        """Whether the variable is set to our lookup `table`, and to nothing else."""
        raw = self._task_vars.get(name) or self.run_time_group_variables().get(name)
        return bool(
            re.fullmatch(r"""\s*\{\{\s*lookup\(\s*['"]kubehosts\.cluster\.table['"]\s*\)\s*\}\}\s*""", str(raw))
        )

    def run_time_group_variables(self) -> dict[str, Any]:
        return {name: value for name, value in self._load_run_time_group().items() if not name.startswith(OUR_PREFIXES)}

    def _run_time_members(self) -> set[str]:
        groups = self._task_vars["groups"]
        members = group_rules.members(groups, RUN_TIME_MEMBERS) if group_rules.is_kubespray(groups) else []
        return set(members) - set(groups.get(RUN_TIME_GROUP, ()))

    def _load_run_time_group(self) -> dict[str, Any]:
        # Kubespray keeps cluster_name and dns_domain in the variables of a group that its playbooks create as they
        # run, so Ansible would not load them for ours.
        found: dict[str, Any] = {}
        if self._run_time_members():
            plugin = vars_loader.get("ansible.builtin.host_group_vars")
            for source in filter(os.path.exists, self._task_vars.get("ansible_inventory_sources", ())):
                folder = source if os.path.isdir(source) else os.path.dirname(source)
                found |= plugin.get_vars(self._loader, folder, [Group(RUN_TIME_GROUP)])
        return found

    def _layer(self, raw: Mapping[str, Any], context: dict[str, Any]) -> Templated:
        return Templated(
            raw, lambda value: self._templar.copy_with_new_env(available_variables=context).template(value)
        )

    def _override_names(self) -> list[str]:
        """Find what outranks the inventory. Extra variables need no finding: they are in every host's variables."""
        inventory = self._task_vars["hostvars"][self._task_vars["inventory_hostname"]]
        in_inventory, in_task = Variables(inventory), self.own_variables(run_time_group=False)

        def differs(name: str) -> bool:
            if not self._task_vars["groups"]["all"]:
                return True  # There is no host to read it from.
            with suppress(InvalidError):
                return bool(in_inventory.plain(name) != in_task.plain(name))
            return name not in inventory

        return [
            name
            for name in self._task_vars
            if name in self._parameters or (name.lower().startswith(OUR_PREFIXES) and differs(name))
        ]

    def _match(self, pattern: str) -> list[str]:
        lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=self._loader, templar=self._templar)
        with suppress(AnsibleError):  # A malformed pattern matches nothing.
            return list(map(str, lookup.run([pattern], variables=self._task_vars)))
        return []
