# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the plan asks of the cluster and of single hosts before anything is written, and what they answered."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

from ...module_utils._base.errors import Error
from ...module_utils._base.records import from_wire, list_of
from ...module_utils._control.records import ClusterInfo
from ...module_utils._hosts.syntax import is_loopback
from .._table import values
from .._table.cluster import Answers
from .._table.plan import Plan
from .action import Action
from .run_folder import RunFolder

# Ansible's names for sets of facts.
_ADDRESS_AND_NAME, _ANY_FACT = "!all,!min,network,platform", "all"
# Fewer control planes than this are asked in turn, until one answers.
_FEW = 10


class Question(NamedTuple):
    host: str
    # The facts to read. With none, it is for the host's apiserver: the Nodes, and these "namespace/name" Services.
    facts: str = ""
    services: Sequence[str] = ()


def open_questions(plan: Plan, api_hosts: Iterable[str]) -> list[Question]:
    """A host that may be no node is never asked anything."""
    found = [Question(host, "", [row.owner for row in plan.services]) for host in api_hosts]
    found += [
        Question(host, _ANY_FACT if any_fact else _ADDRESS_AND_NAME) for host, any_fact in plan.needs_facts.items()
    ]
    down = set(plan.selection.known_down)
    return [question for question in found if question.host not in down]


def share_out(asked: Sequence[Question], askers: Sequence[str]) -> dict[str, list[Question]]:
    """Spread the questions over the play's hosts, so that they run in parallel, also for hosts outside the limit."""
    shares: dict[str, list[Question]] = {}
    present, turn = set(askers), cycle(askers)
    in_turn = sum(not question.facts for question in asked) < _FEW
    for question in asked:
        if in_turn and not question.facts:
            shares.setdefault(askers[0], []).append(question)
        else:
            shares.setdefault(question.host if question.host in present else next(turn), []).append(question)
    return shares


def share_of(folder: RunFolder, host: str) -> list[Question]:
    """The empty name has the questions that every host puts, under the free strategy."""
    shares = folder.get("questions") or {}
    return list_of(Question)(shares.get(host) or shares.get("") or ())


def ask_api(action: Action, question: Question) -> str:
    """Ask the apiserver of the host that the task is delegated to. Return why it gave no answer, or nothing."""
    kubeconfig = action.view.host_variables(question.host).plain("etchosts_kubeconfig")
    arguments = {
        "kubeconfig": kubeconfig or action.view.own_variables(run_time_group=False).plain("etchosts_kubeconfig"),
        "services": [dict(zip(("namespace", "name"), key.split("/"), strict=True)) for key in question.services],
        "nodes": True,
    }
    try:
        info = ClusterInfo.from_wire(action.module("kubehosts.cluster.apiserver_info", arguments))
    except Error as error:
        info = ClusterInfo(available=False, reason=str(error))
    if info.available:
        services = {f"{one.namespace}/{one.name}": one.cluster_ips for one in info.services if one.found}
        nodes = {node.name: usable_addresses(node.internal_ips) for node in info.nodes}
        ready = [node.name for node in info.nodes if node.ready]
        action.folder.set("api", {"host": question.host, "services": services, "nodes": nodes, "ready": ready})
    elif info.present:
        action.folder.set("api-is-down", True)
    return info.reason


def usable_addresses(claimed: Iterable[str]) -> list[str]:
    """A node may claim anything."""
    found = []
    for address in claimed:
        with suppress(ValueError):
            found.append(values.host_address(address))
    return [address for address in found if not is_loopback(address)]


def answers(folder: RunFolder, asked_for_facts: Iterable[str]) -> Answers:
    logs = {host: folder.log(host) for host in asked_for_facts}
    api = folder.get("api")
    return from_wire(Answers, api or {})._replace(
        gathered=[host for host, log in logs.items() if log.last("gather") and not log.lost],
        api_is_down=not api and bool(folder.get("api-is-down")),
        uncached=folder.get("uncached") or {},
    )
