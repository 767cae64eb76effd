# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the controller asks of CoreDNS, and what came of it."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .._base.finding import Finding
from .._base.records import from_wire, list_of, record_of
from .._hosts.defaults import MAX_LOSS
from .._hosts.hold import Hold


class DnsRequest(NamedTuple):
    # None: give our rows this table if there are any, and otherwise do nothing.
    present: bool | None = True
    # Hosts-format text. This and the fields about loss are as in Desired.
    table: str = ""
    hold: Hold = Hold()
    max_loss: str = MAX_LOSS
    exempt_from_max_loss: Sequence[str] = ()
    audit: bool = False
    # Seconds for every pod to reload.
    timeout: float = 180
    # Whether the inventory has Kubespray's groups.
    kubespray_inventory: bool = False
    # The text of the lookup `table`, if the inventory's dns_etchosts is that lookup.
    kubespray_rows: str | None = None

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> DnsRequest:
        return from_wire(cls, data, hold=record_of(Hold))


class DnsResult(NamedTuple):
    # Why this node's apiserver could not be asked. Another's may be.
    unavailable: str = ""
    changed: bool = False
    # Packed: the lists `added` and `removed` of [name, address].
    changes: str = ""
    # How many pods gave all of how many names.
    pods: int = 0
    names: int = 0
    findings: Sequence[Finding] = ()
    # The host that did the work. The controller fills this in.
    control_plane: str = ""

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> DnsResult:
        return from_wire(cls, data, findings=list_of(Finding))
