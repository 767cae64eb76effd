# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# Ansible's base classes are untyped.
# mypy: allow-untyped-calls
from __future__ import annotations

DOCUMENTATION = r"""
name: nodes
short_description: A Kubernetes cluster's Nodes as inventory hosts
version_added: 1.1.0
author: kubehosts contributors (@kubehosts)
description:
  - Makes a host of each Node, from a file whose name ends in C(kubehosts.yml) or C(kubehosts.yaml).
  - It works alone, or as the last source beside a static inventory. A Node that an earlier source already has, by name
    or address, is left as that source has it.
  - Each new host is in C(kubehosts_discovered), and in C(kubehosts_control_planes) or C(kubehosts_workers). It has
    C(ansible_host), C(etchosts_name), C(etchosts_address) or C(etchosts_address6) or both, C(kubehosts_labels) and
    C(kubehosts_ready).
  - A Node is skipped, with a warning, if it matches no pattern, is called C(localhost), has a loopback, link-local or
    multicast address, or claims another host's name or address. Of two Nodes with one address, the Ready one wins.
  - An API that fails or lists nothing is an error, after which the role C(etchosts) writes nothing.
requirements:
  - kubernetes (the Python package)
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [kubehosts.cluster.nodes]
  kubeconfig:
    description:
      - The kubeconfig, whose user must be allowed to list Nodes. A relative path starts at this file's folder.
      - By default, those that E(KUBECONFIG) names, or C(~/.kube/config).
    type: str
  context:
    description: The kubeconfig's context. By default, its current one.
    type: str
  label_selector:
    description: List only the Nodes with these labels, as C(kubectl get nodes --selector) does.
    type: str
  names:
    description:
      - Required. Without it the plugin fails, and prints patterns that fit the present Nodes.
      - Shell-style patterns, of which a Node's name must match one. No wildcard matches a dot.
      - Whoever can join a node chooses its name, and every node then resolves it. Keep the patterns narrow.
    type: list
    elements: str
  timeout:
    description: Seconds to wait for each answer from the API, and for the list to yield another Node.
    type: int
    default: 30
"""

EXAMPLES = r"""
# prod.kubehosts.yml, for: ansible-playbook -i hosts.ini -i prod.kubehosts.yml kubehosts.cluster.scale -b
plugin: kubehosts.cluster.nodes
context: prod
names: [worker-*]
compose:
  ansible_user: "'ubuntu'"
keyed_groups:
  - key: kubehosts_labels['topology.kubernetes.io/zone']
    prefix: zone
"""

import hashlib
import ipaddress
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError, AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils._base.errors import Error, listing
from ..module_utils._base.records import from_wire, to_wire
from ..module_utils._distros.table import STANDARD_LABELS
from ..module_utils._hosts.claims import Claim, compile_patterns, harmless, judge
from ..plugin_utils._ansible import private
from ..plugin_utils._discovery.known import UNKNOWN, VARIABLES, KnownHosts
from ..plugin_utils._discovery.listing import ListedNode, NodeQuery, list_nodes
from ..plugin_utils._discovery.name_patterns import patterns_for

DISCOVERED = "kubehosts_discovered"
CONTROL_PLANES = "kubehosts_control_planes"
WORKERS = "kubehosts_workers"
_GROUPS = DISCOVERED, CONTROL_PLANES, WORKERS
_CACHE_FORMAT = 1


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "kubehosts.cluster.nodes"
    inventory: Any
    loader: Any

    def verify_file(self, path: str) -> bool:
        return path.endswith(("kubehosts.yml", "kubehosts.yaml")) and bool(super().verify_file(path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            self._populate(path, cache)
            return
        except Exception as error:
            problem = harmless(f"The Nodes of {path} could not be listed. {error}", 4000)
        # Beside another source Ansible only warns, and goes on with a smaller inventory.
        inventory.set_variable("all", "kubehosts_inventory_error", problem)
        raise AnsibleParserError(problem)

    def _populate(self, path: str, use_cache: bool) -> None:
        """Add a host for each Node that no earlier source has, and that may have the name and addresses it claims."""
        self._read_options(path)
        patterns = compile_patterns([str(pattern) for pattern in self.get_option("names") or ()], "names")
        nodes = self._nodes(path, use_cache)
        if not self.get_option("names"):
            raise _names_are_required(nodes)

        sources = [*self.inventory.processed_sources, path]
        known = KnownHosts(list(self.inventory.hosts), lambda host: self._variables(host, sources))
        new = [node.claim for node in nodes if not known.has(node.claim)]
        # Ansible would set the variables of a host that has a group's name on that group.
        group_names = [*self.inventory.groups, *_GROUPS, *(self.get_option("groups") or ())]
        taken = {name: f"the group {name}" for name in group_names} | known.holders()
        accepted, refused = judge(new, patterns, taken)
        reasons = [f"{refusal}." for refusal in refused]
        if len(refused) == len(nodes):
            raise Error(f"Every Node was skipped: {listing(reasons, ' ', 5)}")
        if reasons:
            self.display.warning(f"Skipped in {path}: {listing(reasons, ' ')}")
        self._append_on_all("kubehosts_skipped_nodes", reasons)
        self._append_on_all("kubehosts_nodes_without_address", _lacking_only_an_address(new, accepted, patterns, taken))
        self._add_hosts(accepted, {node.claim.name.lower(): node.labels for node in nodes})

    def _read_options(self, path: str) -> None:
        """Load the file, and refuse a misspelt option, which Ansible would pass over."""
        given = self._read_config_data(path)
        if unknown := sorted(map(str, set(given) - set(self.get_options()))):
            raise Error(f"There is no option {listing(unknown)}. See ansible-doc -t inventory {self.NAME}.")

    def _append_on_all(self, variable: str, items: Sequence[object]) -> None:
        """Add to a list on the group `all`, which an earlier source of this plugin may have set already."""
        if items:
            earlier = self.inventory.groups["all"].vars.get(variable, [])
            self.inventory.set_variable("all", variable, [*earlier, *items])

    def _nodes(self, path: str, use_cache: bool) -> list[ListedNode]:
        """Return the Nodes, from the inventory cache if that is on and has them."""
        query = self._query(path)
        if not self.get_option("cache"):
            return list_nodes(query)
        identity = repr((_CACHE_FORMAT, to_wire(query), os.environ.get("KUBECONFIG")))
        key = f"{self.get_cache_key(path)}_{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
        cached = self.cache.get(key) if use_cache else None
        if cached:
            # A run repeats the query, so that an old answer neither removes nor moves a name.
            self._append_on_all("kubehosts_cached_queries", [to_wire(query)])
            return [from_wire(ListedNode, node, claim=lambda claim: from_wire(Claim, claim)) for node in cached]
        nodes = list_nodes(query)
        self.cache[key] = to_wire(nodes)
        return nodes

    def _query(self, path: str) -> NodeQuery:
        kubeconfig = self.get_option("kubeconfig")
        if kubeconfig:
            kubeconfig = os.path.join(os.path.dirname(path), os.path.expanduser(kubeconfig))
        return NodeQuery(
            kubeconfig, self.get_option("context"), self.get_option("label_selector"), self.get_option("timeout")
        )

    def _variables(self, host: str, sources: Sequence[str]) -> dict[str, object]:
        """Return what an earlier source says of a host's names and addresses, in group_vars and host_vars too."""
        raw = private.variables_while_parsing(self, sources, host)
        self.templar.available_variables = raw
        return {variable: self._templated(raw[variable]) for variable in VARIABLES if variable in raw}

    def _templated(self, value: object) -> object:
        try:
            return self.templar.template(value)
        except AnsibleError:
            return UNKNOWN

    def _add_hosts(self, claims: Sequence[Claim], labels: Mapping[str, Mapping[str, str]]) -> None:
        strict = self.get_option("strict")
        for group in _GROUPS:
            self.inventory.add_group(group)
        for claim in claims:
            self._add_host(claim, labels[claim.name])
            variables = self.inventory.hosts[claim.name].get_vars()
            self._set_composite_vars(self.get_option("compose"), variables, claim.name, strict)
        # Only now: a label may give a group the name of a host, and the group would then get that host's variables.
        for claim in claims:
            self._add_host_to_composed_groups(self.get_option("groups"), {}, claim.name, strict)
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), {}, claim.name, strict)

    def _add_host(self, claim: Claim, labels: Mapping[str, str]) -> None:
        is_control_plane = not labels.keys().isdisjoint(STANDARD_LABELS)
        self.inventory.add_host(claim.name, DISCOVERED)
        self.inventory.add_host(claim.name, CONTROL_PLANES if is_control_plane else WORKERS)
        variables = {
            "ansible_host": claim.addresses[0],
            "etchosts_name": claim.name,
            "kubehosts_labels": labels,
            "kubehosts_ready": claim.ready,
        }
        for address in claim.addresses:
            variables["etchosts_address6" if ":" in address else "etchosts_address"] = address
        for variable, value in variables.items():
            self.inventory.set_variable(claim.name, variable, value)


def _names_are_required(nodes: Sequence[ListedNode]) -> Error:
    """Return the error that has the line to add."""
    patterns = patterns_for(node.claim.name for node in nodes)
    quoted = listing([json.dumps(pattern) for pattern in patterns], limit=40)
    return Error(
        "The option names is required, because whoever can join a node chooses its name. Check that these "
        f"patterns fit only your own Nodes, and add this line to the file: names: [{quoted}]"
    )


def _lacking_only_an_address(
    claims: Sequence[Claim], accepted: Sequence[Claim], patterns: re.Pattern[str], taken: Mapping[str, str]
) -> list[str]:
    """Return the names of the Nodes that would be accepted if they had an InternalIP."""
    # No Node has an address from the range for discarded traffic.
    unused = ipaddress.ip_network("100::/64").hosts()
    trial = [Claim(claim.name, (str(next(unused)),), ready=False) for claim in claims if not claim.addresses]
    if not trial:
        return []
    # Ready Nodes are judged first, so these keep their names.
    standing, _refused = judge([*(claim._replace(ready=True) for claim in accepted), *trial], patterns, taken)
    return sorted({claim.name for claim in standing} - {claim.name for claim in accepted})
