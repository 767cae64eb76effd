# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the inventory lacks, whom to ask for it, and what they answered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, unpacked
from .._table.plan import Plan
from .._table.planner import Answers

# Ansible's names for sets of facts.
ADDRESS_AND_NAME, ANY_FACT = "!all,!min,network,platform", "all"


class Question(NamedTuple):
    host: str
    # The facts to read. With none, it is for the host's apiserver: the Nodes, and these "namespace/name" Services.
    facts: str = ""
    services: Sequence[str] = ()


class Reply(NamedTuple):
    host: str
    gathered: bool = False
    lost: Finding | None = None
    services: Mapping[str, Sequence[str]] | None = None
    nodes: Mapping[str, Sequence[str]] = {}


def questions(plan: Plan, is_real: Callable[[str], bool]) -> list[Question]:
    """A host that may be no node is never asked anything."""
    selection, down = plan.selection, set(plan.selection.known_down)
    found = [Question(host, ANY_FACT if any_fact else ADDRESS_AND_NAME) for host, any_fact in plan.needs_facts.items()]
    if plan.services or not set(selection.listed_only()).isdisjoint(row.owner for row in plan.hosts):
        services = [row.owner for row in plan.services]
        found += [Question(host, "", services) for host in selection.control_planes or selection.nodes if is_real(host)]
    return [question for question in found if question.host not in down]


def share_out(asked: Sequence[Question], askers: Sequence[str]) -> dict[str, list[Question]]:
    """Spread the questions over the play's hosts, so that they run in parallel, also for hosts outside the limit."""
    shares: dict[str, list[Question]] = {}
    present, turn = set(askers), cycle(askers)
    # A few apiservers are asked in turn, until one answers.
    in_turn = sum(not question.facts for question in asked) < 10
    for question in asked:
        if in_turn and not question.facts:
            shares.setdefault(askers[0], []).append(question)
        else:
            shares.setdefault(question.host if question.host in present else next(turn), []).append(question)
    return shares


def answers(gathered: Iterable[Mapping[str, Any]]) -> tuple[Answers, list[Finding]]:
    """Read what the gathering task registered. Return the hosts that did not answer too."""
    items = [item for result in gathered for item in result.get("results", ()) if "reply" in item]
    replies = [from_wire(Reply, unpacked(item["reply"]), lost=lambda lost: from_wire(Finding, lost)) for item in items]
    api = next((reply for reply in replies if reply.services is not None), Reply(""))
    found = Answers(frozenset(reply.host for reply in replies if reply.gathered), api.services, api.nodes)
    return found, [reply.lost for reply in replies if reply.lost]
