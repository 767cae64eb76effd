# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask this node's apiserver about Services and Nodes, and whether it can reach each kubelet."""

from __future__ import annotations

import time
from typing import NamedTuple, Sequence
from urllib.parse import quote

from .._base.errors import Error
from .._distros.detect import installation
from .._hosts.syntax import is_address, mappings
from .._kubeapi.client import Api, ForbiddenError
from .._kubeapi.cluster_node import ClusterNode
from .._kubeapi.nodes import list_nodes
from .._pods.node_file import FileOptions
from .._pods.pod_file import private_copy
from .._system.processes import wait_until_clear
from .apiserver import KUBECONFIG_ADVICE, Access, Apiserver, NoAccessError
from .endpoints import uses_of_names
from .kubelet_check import Names, check_kubelets, longest_check, unchecked
from .kubelet_probe import without_old_connections
from .records import BY_NAME, ClusterInfo, Service

_PATIENCE = 5
SECONDS_BESIDES_KUBELETS = 60


class Query(NamedTuple):
    """The module apiserver_info documents the fields, and those of ClusterInfo."""

    kubeconfig: str | None = None
    services: Sequence[Service] = ()
    nodes: bool = False
    kubelets: bool = False
    timeout: float | None = None
    file: FileOptions = FileOptions()


def gather(query: Query) -> ClusterInfo:
    try:
        node = installation()
    except Error as error:
        return ClusterInfo(False, reason=str(error))
    process = node.apiserver()
    if process:
        return ask(Apiserver(process, node), query)
    if node.apiserver_is_set_up():
        return ClusterInfo(False, reason="Its apiserver is not running.")
    return ClusterInfo(False, present=False, reason="No apiserver is set up on this node.")


def ask(apiserver: Apiserver, query: Query) -> ClusterInfo:
    deadline = time.monotonic() + (query.timeout or SECONDS_BESIDES_KUBELETS)
    types = apiserver.address_types()
    notes: list[str] = []
    uses: list[str] = []
    try:
        access = sign_in_when_ready(apiserver, query.kubeconfig, deadline)
        api, notes = access.api, list(access.notes)
        services = [read_service(api, service, deadline) for service in query.services]
        try:
            nodes = list_nodes(api, deadline - time.monotonic()) if query.nodes or query.kubelets else []
        except ForbiddenError as error:
            # Credentials for Services alone still give those.
            if query.kubelets or not services:
                raise
            nodes, notes = [], [*notes, f"{error}."]
        checks = [unchecked(node, types) for node in nodes]
        if query.kubelets:
            uses = uses_of_names(apiserver, access)
            deadline += 0 if query.timeout else longest_check(len(nodes))
            names = _names(apiserver, query.file)
            checks = check_kubelets(api, nodes, types, names, deadline - time.monotonic())
            # Through Konnectivity, it is an agent on another node that looks the name up.
            if not apiserver.process.flag("egress-selector-config-file"):
                checks = without_old_connections(checks, nodes, names.seen)
    except Error as error:
        advice = f" {KUBECONFIG_ADVICE}." if isinstance(error, ForbiddenError) else ""
        return ClusterInfo(False, reason=f"{str(error).rstrip('.')}.{advice}", address_types=types, notes=notes)
    return ClusterInfo(True, address_types=types, nodes=checks, services=services, notes=notes, uses_of_names=uses)


def needs_names_because(apiserver: Apiserver, access: Access, nodes: Sequence[ClusterNode]) -> list[str]:
    """Return what in the cluster goes by name, without calling any kubelet."""
    targets = (unchecked(node, apiserver.address_types()).target for node in nodes)
    uses = uses_of_names(apiserver, access)
    return [BY_NAME, *uses] if any(target and not is_address(target) for target in targets) else uses


def sign_in_when_ready(apiserver: Apiserver, kubeconfig: str | None, deadline: float) -> Access:
    found = []

    def problem() -> str:
        try:
            found.append(apiserver.sign_in(kubeconfig, deadline - time.monotonic()))
        except NoAccessError:
            raise
        except Error as error:
            return str(error)
        return found[-1].api.readiness(deadline - time.monotonic())

    unready = wait_until_clear(problem, min(_PATIENCE, deadline - time.monotonic()), interval=0.5)
    if unready:
        raise Error(f"Its apiserver is not ready ({unready})")
    return found[-1]


def read_service(api: Api, service: Service, deadline: float) -> Service:
    namespace, name = quote(service.namespace, safe=""), quote(service.name, safe="")
    answer = api.get(f"/api/v1/namespaces/{namespace}/services/{name}", deadline - time.monotonic())
    if answer.status == 404:
        return service
    spec = answer.document(f"read the Service {service.namespace}/{service.name}").get("spec", {})
    addresses = spec.get("clusterIPs") or [spec.get("clusterIP", "")]
    return service._replace(found=True, cluster_ips=list(filter(is_address, addresses)))


def _names(apiserver: Apiserver, options: FileOptions) -> Names:
    node_file = options.read()
    wanted = mappings(options.table or b"")
    copy = private_copy(apiserver.process, node_file)
    if copy is None:
        return Names(mappings(node_file.content), wanted, node_file.changed_at())
    return Names(mappings(copy.content), wanted, copy.changed_at, current=not node_file.merge(copy.content).stale)
