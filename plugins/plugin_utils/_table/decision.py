# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a decision gives: the table, the lines that nodes are to hold, and what is refused or still in doubt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, list_of, record_of
from ...module_utils._hosts.hold import Hold
from ...module_utils._hosts.table import Table


class Decision(NamedTuple):
    """A whole table of plain lines. It is safe to apply even where there are refusals, since it leaves those out."""

    table: Table = Table()
    hold: Hold = Hold()
    # Whether guards follow the table in the cluster, so that it is stored before any node is written.
    is_shared: bool = False
    # The (name, address) pairs that the table gains and loses against the stored one, or else a control plane's.
    added: Sequence[Sequence[str]] = ()
    removed: Sequence[Sequence[str]] = ()
    # Each of these stops a run that would write.
    refusals: Sequence[Finding] = ()
    # What the inventory asks for and has to wait, and the rows that are not known.
    findings: Sequence[Finding] = ()
    # Set if the loss was held against the cluster's stored table.
    has_passed_max_loss: bool = False

    # What could settle a doubt and has not been asked: addresses for hosts, and kubelets' addresses and ports.
    ask_hosts: Mapping[str, Sequence[str]] = {}
    ask_kubelets: Sequence[Sequence[Any]] = ()

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Decision:
        findings = list_of(Finding)
        return from_wire(cls, data, table=record_of(Table), hold=record_of(Hold), refusals=findings, findings=findings)
