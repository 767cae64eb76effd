# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node's hosts file should say, and what a write did to it."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .._base.finding import Finding
from .._base.records import from_wire, list_of
from .._hosts.conflicts import Conflict
from .._hosts.defaults import MAX_LOSS, ROLE_MARKER, SYSTEM_PATH
from .._hosts.keep import Keep


class Desired(NamedTuple):
    """What a node's file should say, and the policies for getting there. The controller has checked every value.

    The guard's repairs obey only the policies that GuardedBlock has too.
    """

    path: str = SYSTEM_PATH
    marker: str = ROLE_MARKER
    present: bool = True
    # Hosts-format text: the whole cluster's lines, and those for this node alone.
    table: str = ""
    extra: str = ""
    keeps: Sequence[Keep] = ()
    own_names: Sequence[str] = ()
    # Set if the node should check that it has this address.
    own_address: str | None = None
    adopt: Sequence[str] = ()
    on_conflict: str = "warn"
    on_own_loopback: str = "keep"
    max_loss: str = MAX_LOSS
    # Names and addresses whose removal does not count against `max_loss`.
    exempt_from_max_loss: Sequence[str] = ()
    # Whether this may be a host that several clusters write, and the names in the table that each of them may list.
    may_be_shared: bool = False
    neutral_names: Sequence[str] = ()
    # Whether to take over this cluster's block under the default marker, if `marker` is another.
    takes_over_default_marker: bool = False
    backup: bool = False
    cloud_init: str = "template"
    override_machine_config: bool = False
    # Whether `path` is the node's real hosts file. Only then do its owners, its pods and the resolver matter.
    system: bool = False
    lock_timeout: float = 30
    # None leaves each of these as it is on the node.
    guard: bool | None = None
    follow_nodes: Sequence[str] | None = None
    guard_metrics: str | None = None
    follow_cluster: bool | None = None
    # For a guard that follows the cluster's table: when this run began to write, in milliseconds; whether the node
    # wants node entries; and, if it wants the load balancer's line, the text that `extra` starts with for that.
    run: int = 0
    wants_nodes: bool = True
    load_balancer: str | None = None

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Desired:
        return from_wire(cls, data, keeps=list_of(Keep))


class FileResult(NamedTuple):
    """What a write did to the file, or what an audit says that a write would do."""

    changed: bool = False
    findings: Sequence[Finding] = ()
    conflicts: Sequence[Conflict] = ()
    # Packed, and so the same text on nodes that change alike: the lists `added` and `removed` of [name, address].
    changes: str = ""
    # Of the added pairs, the node's own that other lines of the file have already. Only an audit tells.
    own_present: Sequence[Sequence[str]] = ()
    # Packed: the names that stop resolving, when the block is removed.
    unresolved: str = ""
    # In a dry run, of the mappings that the file would have.
    digest: str | None = None

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> FileResult:
        return from_wire(cls, data, findings=list_of(Finding), conflicts=list_of(Conflict))
