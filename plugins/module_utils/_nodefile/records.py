# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node's hosts file should say, and what a write did to it."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .._base.finding import Finding
from .._base.records import from_wire, list_of, record_of
from .._hosts.conflicts import Conflict
from .._hosts.defaults import MAX_LOSS, ROLE_MARKER, SYSTEM_PATH
from .._hosts.hold import Hold
from .._hosts.table import Revision, Table, Wants


class Desired(NamedTuple):
    """What a node's file should say, and the policies for getting there. The controller has checked every value.

    The guard's repairs obey only the policies that GuardedBlock has too.
    """

    path: str = SYSTEM_PATH
    marker: str = ROLE_MARKER
    present: bool = True

    # The run's decision, which is the same for all nodes.
    table: Table = Table()
    hold: Hold = Hold()
    revision: Revision = Revision()
    # Names and addresses whose removal does not count against `max_loss`.
    exempt_from_max_loss: Sequence[str] = ()
    # Set if the decision has held the table against the cluster's last one, as the guard of a node that was off does.
    has_passed_max_loss: bool = False
    # Set if the run leaves nodes out.
    is_limited: bool = False
    # Set if no host of the inventory has an apiserver, so that the decision took the cluster for not built yet.
    presumes_no_cluster: bool = False
    # The names in the table that several clusters may list.
    neutral_names: Sequence[str] = ()

    wants: Wants = Wants()
    own_names: Sequence[str] = ()
    # Set if the node should check that it has this address.
    own_address: str | None = None
    # By its groups, or by what runs on it.
    control_plane: bool = False
    kubeconfig: str | None = None
    adopt: Sequence[str] = ()
    on_conflict: str = "warn"
    on_own_loopback: str = "keep"
    max_loss: str = MAX_LOSS
    # Whether this may be a host that several clusters write.
    may_be_shared: bool = False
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

    def on_node(self, has_apiserver: bool, has_kubelet: bool) -> Desired:
        """Return this with what runs on the node. A kubelet shows a cluster that the decision may not have known."""
        holds_everything = self.hold.everything or (self.presumes_no_cluster and has_kubelet)
        hold = self.hold._replace(everything=holds_everything)
        return self._replace(control_plane=self.control_plane or has_apiserver, hold=hold)

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Desired:
        return from_wire(
            cls,
            data,
            table=record_of(Table),
            hold=record_of(Hold),
            revision=record_of(Revision),
            wants=record_of(Wants),
        )


class Witness(NamedTuple):
    """What one node has, as evidence of what the table has been so far."""

    # A control plane gives all its lines before the decision. A visit gives only those that the node has held.
    lines: str = ""
    followed: str = ""
    has_block: bool = False
    # Whether it has a guard, and that guard's settings.
    is_guarded: bool = False
    follows_cluster: bool = False
    patterns: Sequence[str] = ()
    # The number of the last stored table that it had, and whether a run has changed its lines without storing them.
    revision: int = 0
    has_unstored_lines: bool = False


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
    witness: Witness = Witness()
    # Of the block as the write has left it.
    block_checksum: int = 0

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> FileResult:
        return from_wire(cls, data, findings=list_of(Finding), conflicts=list_of(Conflict), witness=record_of(Witness))
