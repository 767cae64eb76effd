# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""All that a run has learnt of the cluster and the nodes, as the decision reads it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...module_utils._guard.cluster_table import Reading, StoredTable
from ...module_utils._hosts.hold import usable_entries
from ...module_utils._hosts.syntax import Entry, normal_name
from ...module_utils._kubeapi.cluster_node import ClusterNode
from ...module_utils._nodefile.records import Witness
from ...module_utils._visit.answers import ApiState, ClusterView, Machine
from .._table.cluster import usable_addresses


@dataclass(frozen=True)
class Node:
    """One of the cluster's Nodes, less whatever it claims that is no address of a host."""

    name: str
    ready: bool
    internal_ips: Sequence[str]
    # With its ExternalIPs.
    addresses: Sequence[str]
    claimed: ClusterNode

    @classmethod
    def of(cls, claimed: ClusterNode) -> Node:
        internal_ips = usable_addresses(claimed.of_type("InternalIP"))
        return cls(claimed.name, claimed.ready, internal_ips, usable_addresses(claimed.ips), claimed)


@dataclass
class Observed:
    # By host, in the order in which they were asked. One that could not be asked has the state UNKNOWN.
    views: Mapping[str, ClusterView] = field(default_factory=dict)
    # What the visited nodes have held. Empty before the visits.
    visits: Mapping[str, Witness] = field(default_factory=dict)
    # Whether the visits have found a kubelet or an apiserver. None until one has, or every node has been visited.
    nodes_show_a_cluster: bool | None = None
    # What hosts have said of themselves, and the certificate that answers at each address that was tried.
    machines: Mapping[str, Machine] = field(default_factory=dict)
    certificates: Mapping[str, str] = field(default_factory=dict)
    # The InternalIPs of the Nodes that the inventory plugin has listed afresh, since its cache may be old.
    uncached: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The number of the revision that this run has stored, if it has.
    stored_by_run: int = 0

    @cached_property
    def api_host(self) -> str | None:
        """The first host whose apiserver has listed the Nodes."""
        return next((host for host, view in self.views.items() if view.api is ApiState.UP), None)

    @cached_property
    def view(self) -> ClusterView:
        return self.views[self.api_host] if self.api_host else ClusterView(self.api)

    @cached_property
    def api(self) -> ApiState:
        states = {view.api for view in self.views.values()}
        for state in (ApiState.UP, ApiState.DOWN):
            if state in states:
                return state
        may_exist = ApiState.UNKNOWN in states if self.nodes_show_a_cluster is None else self.nodes_show_a_cluster
        return ApiState.UNKNOWN if may_exist else ApiState.NONE

    @property
    def lacks_control_plane(self) -> bool:
        """Whether every host that might have had an apiserver has said that it has none."""
        return all(view.api is ApiState.NONE for view in self.views.values())

    @property
    def is_blind(self) -> bool:
        """Whether there is a cluster, or may be, that could not be asked."""
        return self.api in (ApiState.DOWN, ApiState.UNKNOWN)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        listed = [
            ClusterNode(name, ready=False, addresses=[("InternalIP", address) for address in addresses])
            for name, addresses in self.uncached.items()
        ]
        return {node.name: Node.of(node) for node in (*listed, *self.view.nodes) if _is_name(node.name)}

    @cached_property
    def services(self) -> Mapping[str, Sequence[str]] | None:
        return next((view.services for view in self.views.values() if view.services is not None), None)

    @cached_property
    def reading(self) -> Reading:
        return Reading.of(self.view.config_map)

    @property
    def stored(self) -> StoredTable | None:
        """The cluster's table, if it has one that can be used."""
        return self.reading.stored

    @cached_property
    def control_planes(self) -> list[Witness]:
        """What the control planes that were asked had before any write."""
        return [view.witness for view in self.views.values() if view.witness.has_block]

    @property
    def witnesses(self) -> list[Witness]:
        return [*self.control_planes, *self.visits.values()]

    @cached_property
    def sources(self) -> list[Source]:
        """Every record of the table so far, the stored one first."""
        texts = [witness.lines + witness.followed for witness in self.witnesses]
        if self.stored:
            texts.insert(0, self.stored.table.block() + self.stored.table.followed)
        return [Source(text) for text in dict.fromkeys(texts) if text]


class Source:
    """The lines of one node, or of the stored table."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lines = text.lower().splitlines()

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for number, line in enumerate(self._lines):
            for word in line.partition("#")[0].split():
                index.setdefault(word, []).append(number)
        return index

    def lines_of(self, words: Sequence[str]) -> list[Entry]:
        """Return a host's entries: those that have one of the words, and the others that start with the same name."""
        first_names = [entry.names[0] for entry in self._with_any(words)]
        return list(self._with_any([*words, *first_names]))

    def _with_any(self, words: Sequence[str]) -> Iterator[Entry]:
        numbers = sorted({number for word in words for number in self._by_word.get(word, ())})
        return usable_entries("\n".join(self._lines[number] for number in numbers))

    def addresses_of(self, name: str) -> set[str]:
        return {entry.address for entry in self._with_any([name])}

    def entries(self) -> Iterator[Entry]:
        return usable_entries(self.text)


def _is_name(text: str) -> bool:
    try:
        return normal_name(text) == text
    except ValueError:
        return False
