# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The plan of a run, and the brief: the part of it that one node's task needs."""

from __future__ import annotations

import enum
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, list_of, packed, record_of
from ...module_utils._hosts.table import Revision
from ...module_utils._visit.answers import ApiState
from ...module_utils._visit.records import Stage
from .decision import Decision
from .draft import Draft
from .rows import Row
from .selection import Selection


class Playbook(enum.StrEnum):
    SCALE = enum.auto()
    AUDIT = enum.auto()
    PREVIEW = enum.auto()
    UNINSTALL = enum.auto()
    # A role in the user's own play.
    ROLE = enum.auto()


class Intent(enum.StrEnum):
    """What the tasks after this step of the plan are going to do."""

    # Neither of the next two, or it is not known yet.
    PLAN = enum.auto()
    WRITE = enum.auto()
    VERIFY = enum.auto()
    # The visits are over.
    FINISH = enum.auto()

    @classmethod
    def of(cls, stages: Iterable[str]) -> Intent:
        return next((intent for intent in (cls.WRITE, cls.VERIFY) if intent in set(stages)), cls.PLAN)


class Scope(NamedTuple):
    """One use of a playbook or a role."""

    playbook: Playbook = Playbook.ROLE
    # Those that a playbook's tags select. A role's are known only from the results.
    stages: Sequence[Stage] = ()
    # The play's hosts within the limit, and those of them that had failed before this run began.
    hosts: Sequence[str] = ()
    failed_before: Sequence[str] = ()
    check_mode: bool = False
    # Whether Kubespray's group k8s_cluster has variables that Ansible did not load.
    run_time_group: bool = False
    # What the placeholders in a fix stand for.
    commands: Mapping[str, Sequence[str]] = {}
    # Whether the user ran our playbook itself, and not one of theirs that imports it.
    is_direct: bool = False

    @property
    def is_role(self) -> bool:
        return self.playbook is Playbook.ROLE

    @property
    def connects(self) -> bool:
        """Whether the run contacts any host."""
        return self.is_role or bool(self.stages)

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Scope:
        return from_wire(cls, data, playbook=Playbook, stages=lambda stages: list(map(Stage, stages)))


class Cluster(NamedTuple):
    """What the control planes have said, as far as the later tasks and the report need it."""

    api: ApiState = ApiState.NONE
    # The control plane whose apiserver has answered, or else why none has.
    host: str | None = None
    reasons: Sequence[str] = ()
    # The Nodes that the inventory lacks.
    unlisted_nodes: Sequence[str] = ()
    needs_names_because: Sequence[str] | None = None
    # Whether guards followed a table in the cluster before this run.
    has_table: bool = False
    # Whether the account with which release 2.0's guards read it is there, and the unlisted Nodes that may need it.
    has_old_reader: bool = False
    token_holders: Sequence[str] = ()

    @property
    def is_blind(self) -> bool:
        return self.api in (ApiState.DOWN, ApiState.UNKNOWN)


class Plan(NamedTuple):
    scope: Scope = Scope()
    selection: Selection = Selection()
    draft: Draft = Draft()
    # Each line from etchosts_extra_entries, and how many nodes get it.
    extra: Mapping[str, int] = {}
    # Each node's address that nobody set, and that it should therefore check.
    guessed: Mapping[str, str] = {}
    # The nodes whose facts are wanted, and whether by a template, which may need any of them.
    needs_facts: Mapping[str, bool] = {}
    # The hosts that may have an apiserver. Scratch files are no part of a cluster.
    api_hosts: Sequence[str] = ()
    # The hosts that the cluster has as Nodes, and those of them that etchosts_nodes keeps out.
    joined: Sequence[str] = ()
    kept_out: Sequence[str] = ()
    # Whether the inventory has Kubespray's groups.
    kubespray: bool = False
    # Whether any host has rolling_restart_workers among its variables.
    restarts_workers: bool = False
    ignored_kinds: Sequence[str] = ()
    report_path: str | None = None
    # etchosts_coredns. With None, only rows that CoreDNS already has are kept up to date.
    coredns: bool | None = None
    findings: Sequence[Finding] = ()

    # These are filled in once hosts have answered.
    cluster: Cluster = Cluster()
    decision: Decision = Decision()
    revision: Revision = Revision()

    @property
    def hosts(self) -> Sequence[Row]:
        return self.draft.hosts

    @property
    def services(self) -> Sequence[Row]:
        return self.draft.services

    @property
    def load_balancer(self) -> Sequence[Row]:
        return self.draft.load_balancer

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "invalid_inventory"]

    @property
    def is_stopped(self) -> bool:
        """Whether a playbook ends before its visits. A role learns only from its tasks whether it is to write."""
        return bool(self.errors or (self.decision.refusals and Stage.WRITE in self.scope.stages))

    @property
    def covers_all_nodes(self) -> bool:
        return {*self.scope.hosts, *self.selection.known_down} >= set(self.selection.nodes)

    def hosts_at(self, nodes: Iterable[tuple[str, Sequence[str]]], among: Iterable[str]) -> list[str]:
        """Return those of the hosts that have the name and an address of one of these Nodes."""
        addresses = dict(nodes)
        hosts = set(among)
        candidates = (row for row in self.hosts if row.owner in hosts)
        return [row.owner for row in candidates if any(row.is_at(addresses.get(name, ())) for name in row.names)]

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Plan:
        return from_wire(
            cls,
            data,
            scope=Scope.from_wire,
            selection=record_of(Selection),
            draft=Draft.from_wire,
            findings=list_of(Finding),
            cluster=lambda cluster: from_wire(Cluster, cluster, api=ApiState),
            decision=Decision.from_wire,
            revision=record_of(Revision),
        )


class Membership(NamedTuple):
    """What the plan says about one node."""

    known_down: bool
    # By its groups alone.
    control_plane: bool
    names: Sequence[str]
    guessed_address: str | None
    # A control plane or a Node has only its own cluster's block. Another host may serve several clusters.
    may_be_shared: bool


def memberships(plan: Plan) -> dict[str, Membership]:
    selection = plan.selection
    rows = {row.owner: row for row in plan.hosts}
    down = set(selection.known_down)
    control_planes = set(selection.control_planes)
    joined = set(plan.joined)
    return {
        node: Membership(
            node in down,
            node in control_planes,
            rows[node].names if node in rows else (),
            plan.guessed.get(node),
            node not in control_planes and node not in joined,
        )
        for node in selection.nodes
    }


class Stamp(NamedTuple):
    """Checksums of the decision that a visit brought."""

    table: int = 0
    hold: int = 0


class Brief(NamedTuple):
    """What every node's task needs. Reading the whole plan for each of 5,000 nodes would cost more than their tasks."""

    # Without its hosts.
    scope: Scope
    valid: bool
    # Whether the decision stops a run that would write.
    is_refused: bool
    # The fields of Desired that all nodes share, packed once. The second is for a node that wants no node entries.
    decision: str
    decision_for_services: str
    stamp: Stamp
    is_shared: bool
    revision: int
    common_extra: str
    # Whether there may be work on the cluster's table left after the visits.
    may_finish: bool
    control_planes_chosen: bool
    control_planes_known: bool

    @classmethod
    def of(cls, plan: Plan) -> Brief:
        decision = plan.decision
        shared = {
            "table": decision.table,
            "hold": decision.hold,
            "revision": plan.revision,
            "exempt_from_max_loss": plan.draft.exempt_from_max_loss,
            "has_passed_max_loss": decision.has_passed_max_loss,
            "is_limited": plan.draft.is_limited,
            "presumes_no_cluster": plan.cluster.api is ApiState.NONE and plan.scope.playbook is not Playbook.UNINSTALL,
            "neutral_names": _neutral_names(plan),
        }
        service_names = [name for row in plan.services if row.keep for name in row.names]
        for_services = {
            **shared,
            "table": decision.table._replace(hosts="", followed="", discovered=""),
            "presumes_no_cluster": False,
            "hold": decision.hold._replace(words=service_names, everything=False),
        }
        # The guards change the followed Nodes by themselves.
        table = decision.table._replace(followed="") if plan.revision.number else decision.table
        return cls(
            plan.scope._replace(hosts=(), failed_before=()),
            valid=not plan.errors,
            is_refused=bool(decision.refusals),
            decision=packed(shared),
            decision_for_services=packed(for_services),
            stamp=Stamp(_checksum([table, plan.revision.number]), _checksum(decision.hold)),
            is_shared=decision.is_shared,
            revision=plan.revision.number,
            common_extra=plan.draft.common_extra if decision.is_shared else "",
            may_finish=decision.is_shared or plan.cluster.has_table or plan.scope.playbook is Playbook.UNINSTALL,
            control_planes_chosen=plan.selection.control_planes_chosen,
            control_planes_known=bool(plan.selection.control_planes),
        )

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Brief:
        return from_wire(cls, data, scope=Scope.from_wire, stamp=record_of(Stamp))


def _neutral_names(plan: Plan) -> list[str]:
    """Return the names that are no sign of this cluster's block. An NFS server is in many clusters' tables."""
    selection = plan.selection
    cluster_nodes = {*selection.kubelets, *plan.joined} or set(
        selection.nodes if selection.nodes[1:] else selection.listed
    )
    others = [*(row for row in plan.hosts if row.owner not in cluster_nodes), *plan.services, *plan.load_balancer]
    return [row.names[0] for row in others if row.names]


def _checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())
