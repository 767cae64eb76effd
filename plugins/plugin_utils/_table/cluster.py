# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the cluster and the hosts have told us, and how that corrects what the inventory says.

The address that Ansible connects to may be a public or floating one, which must not cost a name that works.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...module_utils._hosts.syntax import is_loopback, same_family
from . import values
from .groups import Groups, is_kubespray
from .member import DEFAULT_ROUTE, INTERNAL_IP, Member, route_address
from .values import InvalidError, Variables


class Answers(NamedTuple):
    # The hosts whose facts were read in this run.
    gathered: Collection[str] = ()
    # The cluster IPs of each "namespace/name" that exists. None if no API was read.
    services: Mapping[str, Sequence[str]] | None = None
    # Each Node's InternalIPs.
    nodes: Mapping[str, Sequence[str]] = {}
    # The same addresses from the inventory plugin's own API, for the Nodes that it took from its cache or skipped.
    uncached: Mapping[str, Sequence[str]] = {}
    # Set if there is a cluster, or may be, and none of its apiservers has answered.
    api_is_down: bool = False
    # False in a preview and in the lookup, which contact nobody, and so take the best that they know.
    can_ask: bool = True


def correct_addresses(
    nodes: Sequence[Member], variables: Mapping[str, Variables], answers: Answers, groups: Groups
) -> None:
    """Put a better address in place of each that was only taken from Ansible's connection."""
    kubespray = is_kubespray(groups)
    discovered = set(groups.get("kubehosts_discovered", ()))
    doubtful = []
    for node in nodes:
        if node.host in discovered and (fresh := answers.uncached.get(node.host)):
            if set(fresh) != set(node.addresses):
                node.addresses = dict.fromkeys(sorted(fresh, key=lambda address: ":" in address), INTERNAL_IP)
        elif (guess := node.guessed_address()) and node.addresses[guess] != DEFAULT_ROUTE:
            internal = next((answers.nodes[name] for name in node.all_names() if name in answers.nodes), ())
            if guess not in internal:
                doubtful.append((node, guess, internal))
    routes = {node.host: _default_route(node, variables[node.host], answers) for node, *_rest in doubtful if kubespray}
    # Behind NAT, as under Vagrant, every host has the same.
    users = Counter([*routes.values(), *(address for node in nodes for address in node.addresses)])
    for node, guess, internal in doubtful:
        if (route := routes.get(node.host)) and users[route] == 1:
            _replace(node, guess, route, DEFAULT_ROUTE)
        elif route != guess and (internal or answers.api_is_down):
            _check_interfaces(node, guess, internal, variables[node.host], answers)


def _default_route(node: Member, variables: Variables, answers: Answers) -> str | None:
    """Return the address of the node's default route. Kubespray gives kubelet this address, and never ansible_host."""
    with suppress(InvalidError):
        ipv4 = variables.get("ipv4_stack", values.flag) is not False
        route = variables.fact("default_ipv4" if ipv4 else "default_ipv6")
        node.unconfirmed |= route is None and node.host not in answers.gathered
        return route_address(route)
    return None


def _check_interfaces(
    node: Member, guess: str, internal: Sequence[str], variables: Variables, answers: Answers
) -> None:
    on_interfaces = [address for family in "46" for address in variables.fact(f"all_ipv{family}_addresses") or ()]
    candidates = sorted(internal, key=lambda address: not same_family(address, guess))
    if not on_interfaces and node.host not in answers.gathered:
        node.unconfirmed = True
    elif not on_interfaces or guess in on_interfaces:
        return
    else:
        candidates = [address for address in candidates if address in on_interfaces]
        # With the API down, the files may well have an InternalIP that an earlier run found.
        node.unconfirmed |= answers.api_is_down
    if candidates:
        _replace(node, guess, candidates[0], INTERNAL_IP)


def _replace(node: Member, guess: str, address: str, source: str) -> None:
    others = {kept: its_source for kept, its_source in node.addresses.items() if kept != guess}
    if not any(same_family(address, other) for other in others):
        node.addresses = dict(sorted({address: source, **others}.items(), key=lambda item: ":" in item[0]))


def usable_addresses(claimed: Iterable[str]) -> list[str]:
    """Return those of a Node's addresses that another node could use. A node may claim anything."""
    addresses = []
    for address in claimed:
        with suppress(ValueError):
            addresses.append(values.host_address(address))
    return [address for address in addresses if not is_loopback(address)]
