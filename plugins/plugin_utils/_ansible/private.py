# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every use of what Ansible does not promise to plugins, each with the reason that nothing public will do.

The linter keeps such uses out of the controller's other files, and tests/integration/test_private_parts.py tries each
of these on every supported ansible-core. The attributes that Ansible's guide gives a plugin, such as `self._task`, and
the functions of its base classes count as public.
"""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.inventory.group import Group
from ansible.inventory.helpers import get_group_vars, sort_groups
from ansible.inventory.manager import IGNORED, InventoryManager, split_host_pattern
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.task import Task as Task  # pylint: disable=useless-import-alias
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

TaskVars = Mapping[str, Any]

# The special variables that list a play's hosts.
_PLAY_HOSTS = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch")


def command_line() -> Mapping[str, Any]:
    """Return the parsed command line. Special variables have the tags and the limit, but not `-e` or the playbooks."""
    return context.CLIARGS


def setting(name: str, **plugin: str) -> Any:
    """Return one of Ansible's settings. The lookup `config` does that too, but only inside a template."""
    return constants.config.get_config_value(name, **plugin)


def move_play(loader: DataLoader, folder: Path) -> None:
    """Have the current play read its group_vars, host_vars and files from this folder. No keyword does that.

    It holds for the whole play if it is called as the play's `hosts` are templated: Ansible has set the folder just
    before, has read no host's variables yet, and sets it anew for the next play.
    """
    loader.set_basedir(str(folder))


def temporary_folder() -> Path:
    """Return the folder that this run's processes share, and that Ansible deletes. The setting is only its parent."""
    return Path(constants.DEFAULT_LOCAL_TMP)  # type: ignore[attr-defined]


def parsed_sources(task_vars: TaskVars) -> set[str]:
    """Return the inventory sources that were read. Of one that was not, Ansible only prints a warning."""
    return set(filter(None, task_vars["hostvars"]._inventory._inventory.processed_sources))


def is_ignored_in_inventory(file_name: str) -> bool:
    """Whether Ansible passes over a file in an inventory's folder. The settings give only a part of that rule."""
    return bool(IGNORED.search(os.fsencode(file_name)))


def pattern_terms(pattern: str) -> list[str]:
    """Split a host pattern. A colon may be a separator, or a part of an IPv6 address or of a range."""
    return list(map(str, split_host_pattern(pattern)))


def hosts_matching(groups: Mapping[str, Sequence[str]], pattern: str) -> list[str]:
    """Return a pattern's hosts, whatever the limit is.

    The lookup inventory_hostnames does the same, but a filter has no loader with which to call it.
    """
    inventory = InventoryManager(DataLoader(), parse=False)
    for group, hosts in groups.items():
        inventory.add_group(group)
        for host in hosts:
            inventory.add_host(host, group=group)
    return [str(host.name) for host in inventory.get_hosts(pattern)]


def hosts_in_limit(task_vars: TaskVars) -> list[str]:
    """Return the hosts that --limit leaves. The special variables have only those of them that are in the play."""
    hosts = task_vars["hostvars"]._inventory.get_hosts("all", ignore_restrictions=True)
    return [str(host.name) for host in hosts]


def untemplated_variables(task_vars: TaskVars, host: str) -> dict[str, Any]:
    """Return a host's variables as they were written.

    `hostvars[host]` would template them without `hostvars` and the play's variables, which a task on that host has.
    """
    variables: dict[str, Any] = task_vars["hostvars"].raw_get(host)
    return variables


def current_task() -> Task | None:
    """Return the task that this process works on, or None in Ansible's main process. A lookup is not given its task."""
    task: Task | None = getattr(multiprocessing.current_process(), "_task", None)
    return task


def task_variables(task: Task, task_vars: TaskVars, host: str) -> dict[str, Any]:
    """Return the variables that the task would have on another host. Ansible gives a plugin only its own host's."""
    variables: dict[str, Any] = task.get_variable_manager().get_vars(
        play=task.get_play(),
        host=task_vars["hostvars"]._inventory.get_host(host),
        task=task,
        # Otherwise it lists the play's hosts anew for each host, which takes minutes in a large inventory.
        _hosts=[host],
        _hosts_all=[host],
    )
    return variables | {name: task_vars[name] for name in _PLAY_HOSTS}


def parameter_names(task: Task) -> set[str]:
    """Return the names that a task's play, role and blocks set. A task's variables don't say where each came from."""
    names = {*task.get_vars(), *task.get_play().get_vars()}
    if task._role:
        names.update(task._role.get_vars())
    return names


def default_names(task: Task) -> set[str]:
    """Return the names that the play's roles have defaults for. Those rank below the inventory, unlike its others."""
    roles = [*task.get_play().get_roles(), *filter(None, [task._role])]
    return {name for role in roles for name in role.get_default_vars()}


def variables_of_absent_group(loader: DataLoader, folder: str, group: str) -> dict[str, Any]:
    """Return what a folder's group_vars set for a group. Ansible loads them only for the groups that a host is in."""
    variables: dict[str, Any] = get_vars_from_path(loader, folder, [Group(group)], "task")
    return variables


def variables_in_folder(loader: DataLoader, task_vars: TaskVars, folder: str, host: str) -> dict[str, Any]:
    """Return what a folder's group_vars and host_vars set for a host. A play reads only the folder that it is in."""
    entity = task_vars["hostvars"]._inventory.get_host(host)
    variables: dict[str, Any] = get_vars_from_path(loader, folder, [*sort_groups(entity.get_groups()), entity], "task")
    return variables


def variables_while_parsing(plugin: Any, sources: Sequence[str], host: str) -> dict[str, Any]:
    """Return a host's variables to an inventory plugin, with group_vars, host_vars and the extra variables.

    There is no `hostvars` until every source is parsed. Ansible's own plugin `constructed` makes the same calls.
    """
    entity = plugin.inventory.hosts[host]
    # Until then, a host need not be in `all`.
    groups = sort_groups({plugin.inventory.groups["all"], *entity.get_groups()})
    return {
        **get_group_vars(groups),
        **get_vars_from_inventory_sources(plugin.loader, sources, groups, "all"),
        **entity.get_vars(),
        **get_vars_from_inventory_sources(plugin.loader, sources, [entity], "all"),
        **(plugin._vars or {}),
    }
