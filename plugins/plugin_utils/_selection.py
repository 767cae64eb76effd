# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Who is listed, who is written, and who is left alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from . import _groups as group_rules
from . import _values as values
from ._groups import Groups
from ._settings import ClusterSettings, Problems
from ._values import InvalidError, Variables

MAX_HOSTS = 20_000


@dataclass
class Inventory:
    """The whole inventory, whatever the play's hosts and the limit are."""

    groups: Groups
    variables: Callable[[str], Variables]
    match: Callable[[str], list[str]]  # host pattern -> hosts
    overrides: Variables = field(default_factory=lambda: Variables({}))


@dataclass
class Selection:
    listed: list[str] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)  # Known-down ones too.
    control_planes: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    known_down: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)  # Said to be down, but not in the inventory.


def select(inventory: Inventory, hosts: Mapping[str, Variables], problems: Problems) -> Selection:
    """Sort the hosts, given the variables of each."""
    groups = inventory.groups
    node_groups = group_rules.node_groups(groups)
    nodes = group_rules.members(groups, node_groups)
    grouped, never = set(nodes), {"localhost", *group_rules.bastions(groups)}
    listed = [host for host in hosts if host not in never and (host in grouped or not _is_controller(hosts[host]))]

    def settings() -> ClusterSettings:
        return ClusterSettings({host: hosts[host] for host in listed}, inventory.overrides, problems)

    pattern = settings().get("etchosts_hosts", _pattern) or "all"
    if pattern != "all":
        matched = set(inventory.match(pattern))
        listed = [host for host in listed if host in matched]
        if not listed:
            problems.append(
                ("", f"etchosts_hosts is {values.quoted(pattern)}, which matches no host. Fix the pattern.")
            )
    excluded, gone = _named(settings().get("etchosts_exclude", values.words) or [], groups)
    known_down, strangers = _named(settings().get("etchosts_known_down", values.words) or [], groups)

    def kept(candidates: list[str]) -> list[str]:
        return [host for host in candidates if host not in excluded]

    nodes = kept(nodes if node_groups else listed)
    return Selection(
        listed=kept(listed),
        nodes=nodes,
        control_planes=kept(group_rules.members(groups, group_rules.control_plane_groups(groups))),
        excluded=sorted(excluded) + gone,
        known_down=[host for host in nodes if host in known_down],
        strangers=strangers,
    )


def _is_controller(variables: Variables) -> bool:
    with suppress(InvalidError):
        return str(variables.plain("ansible_host")).lower() == "localhost"
    return False


def _pattern(value: object) -> str:
    return ",".join(map(values.text, value if isinstance(value, list) else [value]))


def _named(words: list[str], groups: Groups) -> tuple[set[str], list[str]]:
    """Return the hosts that host and group names stand for, and the names that stand for none."""
    by_name = {host.lower(): str(host) for host in groups["all"]} if words else {}
    found, unknown = set(), []
    for word in words:
        if word in groups["all"]:
            found.add(word)
        elif word in groups:
            found.update(group_rules.members(groups, [word]))
        elif word.lower() in by_name:
            found.add(by_name[word.lower()])
        else:
            unknown.append(word)
    return found, unknown
