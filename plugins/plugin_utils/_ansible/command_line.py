# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the user typed: the stages that the tags select, the inventory's sources, and the commands that a fix prints."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._report.commands import Invocation, scale_playbook
from . import private
from .project_folder import chosen_working_folder, has_variables, is_in_collection, is_our_playbook

# Each playbook's stages, with the tag of each.
_STAGES = {
    "scale": {"write": "etchosts", "refresh": "refresh", "restart": "restart", "verify": "verify", "dns": "dns"},
    "audit": {"verify": "", "dns": ""},
    "uninstall": {"write": "", "dns": ""},
}
_NOT_AN_INVENTORY = re.compile(r"(?i)(readme|licen[cs]e|copying|changelog)\b")
_DEFAULT_SOURCE = "/etc/ansible/hosts"


def selected_stages(
    playbook: str, inherited: Collection[str], only: Collection[str], skip: Collection[str]
) -> list[str]:
    """Apply Ansible's rules for tags to each stage. `inherited` are the tags on the playbook's import."""

    def matches(tag: str, given: Collection[str]) -> bool:
        tags = {*inherited, tag} - {""}
        return not {*tags, "tagged" if tags else "untagged", "all"}.isdisjoint(given)

    def is_asked_for(tag: str) -> bool:
        if "always" in inherited:
            return True
        if "never" in inherited:
            return matches(tag, set(only) - {"all", "tagged"})
        return matches(tag, only)

    stages = _STAGES.get(playbook, {})
    asked = {stage for stage, tag in stages.items() if is_asked_for(tag)}
    if "write" in asked:
        # A name that the pods lack does not work yet.
        asked.add("refresh")
    return [stage for stage, tag in stages.items() if stage in asked and not matches(tag, skip)]


def unparsed_sources(task_vars: Mapping[str, Any]) -> list[str]:
    """Return the sources that Ansible tried and could not read. It only warns of them, and goes on with fewer hosts."""
    parsed = private.parsed_sources(task_vars)
    given = [str(source) for source in task_vars.get("ansible_inventory_sources", ()) if source]
    files = (file for source in given for file in _files_in(source))
    return [file for file in files if file not in parsed and (file != _DEFAULT_SOURCE or os.path.exists(file))]


def _files_in(source: str) -> Iterator[str]:
    """Yield the source, or if it is a folder, the files in it that are meant as inventories."""
    if not os.path.isdir(source):
        yield source
        return
    for name in sorted(os.listdir(source)):
        if not (private.is_ignored_in_inventory(name) or _NOT_AN_INVENTORY.match(name)):
            yield from _files_in(os.path.join(source, name))


def is_ours(playbooks: Sequence[str]) -> bool:
    """Whether the user ran one of our playbooks itself, and not one of theirs that imports it."""
    return len(playbooks) == 1 and is_our_playbook(playbooks[0])


def invocation(task_vars: Mapping[str, Any], variables: Mapping[str, object], cluster: str) -> Invocation:
    """Return how Ansible was started. `variables` are ours that the user's own playbook sets."""
    arguments = private.command_line()
    playbooks = list(map(str, arguments.get("args", ())))
    # In a playbook of ours, the task's file is in a folder below the playbooks.
    our_playbooks = os.path.dirname(task_vars["ansible_search_path"][0])
    return Invocation(
        arguments,
        is_ours(playbooks),
        scale_playbook(playbooks, our_playbooks),
        variables,
        cluster,
        _folder_to_name(Path(task_vars["playbook_dir"])),
    )


def _folder_to_name(folder: Path) -> str:
    """Return the play's folder if a command must name it to get the same variables, or else nothing."""
    if is_in_collection(folder):
        return ""
    if chosen_working_folder() or has_variables(folder) or has_variables(Path.cwd()):
        return str(folder)
    return ""
