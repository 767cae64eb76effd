# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the inventory alone says of the table and of who follows it. The decision starts from this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.records import from_wire, record_of
from ...module_utils._hosts.defaults import MAX_LOSS
from ...module_utils._hosts.loss import loss_limit
from ...module_utils._hosts.syntax import Entry, normal_address, text_of
from ...module_utils._hosts.table import without_local_lines
from . import values
from .rows import Keep, Row
from .settings import NodeOptions


class Draft(NamedTuple):
    hosts: Sequence[Row] = ()
    services: Sequence[Row] = ()
    load_balancer: Sequence[Row] = ()
    # Every node's etchosts_extra_entries, and those of the names for which all nodes have the same.
    extra: str = ""
    common_extra: str = ""
    # The hosts that are no nodes and have a mistyped value. Each keeps any line that it has.
    kept_bystanders: Sequence[Row] = ()
    # The hosts that only the inventory plugin has, and that have no names beyond their Node's.
    discovered: Sequence[str] = ()
    # The nodes that may be asked which addresses they have.
    contactable: Sequence[str] = ()
    exempt_from_max_loss: Sequence[str] = ()
    max_loss: str = MAX_LOSS
    # The items of etchosts_confirm.
    confirmed: Sequence[str] = ()
    # None leaves each of these as it is. The first two are the control planes'.
    guard: bool | None = None
    follow_nodes: Sequence[str] | None = None
    follow_cluster: bool | None = None
    # Whether the run leaves nodes out.
    is_limited: bool = False

    def with_options(self, options: Mapping[str, NodeOptions], control_planes: Iterable[str]) -> Draft:
        """Return the draft with what the nodes' own settings say about the cluster as a whole."""
        nodes = [node_options.desired for node_options in options.values()]
        leaders = [options[host].desired for host in control_planes if host in options] or nodes
        patterns = [desired.follow_nodes for desired in leaders if desired.follow_nodes is not None]
        limits = {desired.max_loss for desired in leaders} or {MAX_LOSS}
        extras = [node_options.extra_entries for node_options in options.values()]
        return self._replace(
            extra=text_of(dict.fromkeys(entry for entries in extras for entry in entries)),
            common_extra=_common(extras),
            max_loss=max(limits, key=lambda limit: loss_limit(limit, "etchosts_max_loss")),
            guard=_any_of(desired.guard for desired in leaders),
            follow_nodes=list(dict.fromkeys(pattern for of_node in patterns for pattern in of_node))
            if patterns
            else None,
            follow_cluster=_any_of(False if desired.guard is False else desired.follow_cluster for desired in nodes),
        )

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Draft:
        return from_wire(cls, data, hosts=_rows, services=_rows, load_balancer=_rows, kept_bystanders=_rows)


def confirmed_change(value: Any) -> str:
    """Parse an item of etchosts_confirm."""
    name, sign, address = values.text(value).partition("@")
    if not sign:
        raise ValueError("is not a name and its new address, such as w1@192.0.2.31")
    return f"{values.name(name)}@{normal_address(values.any_address(address))}"


def _rows(items: list[Any]) -> list[Row]:
    return [from_wire(Row, item, keep=record_of(Keep)) for item in items]


def _any_of(settings: Iterable[bool | None]) -> bool | None:
    """Return True if one node says so, False if all say that, and otherwise None."""
    given = set(settings)
    if True in given:
        return True
    return False if given == {False} else None


def _common(extras: Sequence[Sequence[Entry]]) -> str:
    """Return the entries that every node has, unless some node has another for one of their names."""
    counts = Counter(entry for entries in extras for entry in set(entries))
    uneven_names = {name for entry, count in counts.items() if count < len(extras) for name in entry.names}
    first = dict.fromkeys(extras[0]) if extras else ()
    return without_local_lines(text_of(entry for entry in first if uneven_names.isdisjoint(entry.names)))
