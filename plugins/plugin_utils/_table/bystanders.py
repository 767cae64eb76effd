# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bystanders are the listed hosts that are no nodes. Nothing that is wrong with one of them stops a run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from ...module_utils._base.errors import some
from ...module_utils._base.finding import Finding
from . import values
from .member import Member
from .settings import ClusterSettings
from .values import UnknownError, Variables

T = TypeVar("T")


class NodesFirstSettings(ClusterSettings):
    """The cluster's settings, in which the bystanders have a say only where the nodes say nothing."""

    def __init__(
        self, hosts: Mapping[str, Variables], nodes: Collection[str], overrides: Variables, findings: list[Finding]
    ) -> None:
        super().__init__({host: hosts[host] for host in hosts if host in nodes}, overrides, findings)
        self._bystanders = {host: hosts[host] for host in hosts if host not in nodes}

    def get(self, variable: str, parse: Callable[[Any], T]) -> T | None:
        value = super().get(variable, parse)
        is_ours = variable.startswith("etchosts_")
        # Other software has a cluster_name and a dns_domain too.
        if variable in self._overrides.names or (value is not None and not is_ours):
            return value
        faults: list[Finding] = []
        theirs = ClusterSettings(self._bystanders, Variables({}), faults).get(variable, parse)
        self._findings += [fault._replace(kind="suspect_setting") for fault in faults]
        if value is None:
            return None if faults else theirs
        if theirs not in (None, value):
            detail = f"{variable} has another value on a host that is not a node. The nodes' value is used."
            self._findings.append(Finding("suspect_setting", detail))
        return value


def about_faults(bystander: Member) -> list[Finding]:
    """Return a warning for each reason why the bystander's line can't be derived."""
    outcome = "keeps any line that it has" if keeps_its_line(bystander) else "gets no line"
    return [
        Finding("host_not_listed", f"it is not a node, and {outcome}, since {fault}", host=bystander.host)
        for fault in bystander.faults.values()
    ]


def keeps_its_line(bystander: Member) -> bool:
    """Whether a mistyped value hides the line of a host whose name is known. That must not cost a name that works."""
    is_mistyped = any(not isinstance(fault, UnknownError) for fault in bystander.faults.values())
    return is_mistyped and bool(bystander.all_names())


def give_up_shared_names(members: Sequence[Member], nodes: Collection[str]) -> list[Finding]:
    """Take from each bystander the names that a node or an earlier bystander has, and return a warning for it."""
    owners = {name: member.host for member in members if member.host in nodes for name in member.all_names()}
    findings = []
    for bystander in (member for member in members if member.host not in nodes):
        shared = [name for name in bystander.all_names() if owners.setdefault(name, bystander.host) != bystander.host]
        if shared:
            bystander.drop_names(shared)
            detail = f"it is not a node, and does not get {some([*map(values.quoted, shared)])}, which"
            fix = "change its etchosts_name or etchosts_aliases, or put it in etchosts_exclude"
            findings.append(Finding("host_not_listed", f"{detail} {owners[shared[0]]} has.", fix, bystander.host))
    return findings
