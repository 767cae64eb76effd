# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask this node's apiserver about Services, and whether it can reach each kubelet."""

from __future__ import annotations

import ipaddress
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Container, Mapping, Sequence
from urllib.parse import quote

from .._base.errors import Error
from .._hosts.syntax import mappings
from .._kubeapi.client import REQUEST_TIMEOUT, Answer, is_local
from .._pods.node_file import NodeFile
from .._pods.pod_file import private_copy
from .._system.processes import wait_until_clear
from . import apiserver as _apiserver

# Go rereads the hosts file at most every 5 s.
_GO_CACHE = 5.2
_PAGE = 250
_THREADS = 32
_PATIENCE = 5


def gather(
    kubeconfig: str | None, kubelets: bool, services: Sequence[Mapping[str, str]], timeout: float
) -> dict[str, Any]:
    result: dict[str, Any] = {"available": False, "present": True, "address_types": [], "nodes": [], "services": []}
    try:
        apiserver = _apiserver.running()
        if apiserver is None:
            result["present"] = _apiserver.is_set_up()
            raise Error("Its apiserver is not running" if result["present"] else "No apiserver is set up on this node")
        result["address_types"] = apiserver.address_types()
        session = Session(apiserver, kubeconfig, timeout)
        found = [session.service(service["namespace"], service["name"]) for service in services]
        nodes = session.check_kubelets() if kubelets else []
    except Error as error:
        return {**result, "reason": str(error).rstrip(".") + "."}
    return {**result, "available": True, "reason": "", "nodes": nodes, "services": found}


def describe_node(node: Mapping[str, Any], address_types: Sequence[str]) -> dict[str, Any]:
    status = node.get("status") or {}
    addresses = [(entry.get("type"), entry.get("address", "")) for entry in status.get("addresses") or []]
    conditions = {condition.get("type"): condition.get("status") for condition in status.get("conditions") or []}
    return {
        "name": node["metadata"]["name"],
        "ready": conditions.get("Ready") == "True",
        "internal_ips": [address for kind, address in addresses if kind == "InternalIP"],
        # The apiserver dials the first address of the first type that the Node has, and no other.
        "target": next((address for wanted in address_types for kind, address in addresses if kind == wanted), ""),
        "status": "unchecked",
        "error": "The time ran out before its turn.",
    }


def judge(answer: Answer, target: str, known: Container[str], internal_ips: Sequence[str] = ()) -> str:
    """Return the status of a kubelet. `known` has the names in the apiserver's hosts file."""
    message = answer.message()
    if answer.status == 200:
        return "ok"
    if "address not allowed" in message and not _is_address(target):
        # This path, unlike that of logs, refuses a name with a loopback address. Debian gives each node's own name one.
        return "ok" if any(map(is_local, internal_ips)) else "unresolved"
    if re.search(r"\blookup \S+( on \S+)?: |no such host", message):
        return "unresolved"
    if answer.timed_out or "i/o timeout" in message:
        # A name server that never answers looks the same as a node that is switched off.
        return "down" if not target or _is_address(target) or target.lower() in known else "unresolved"
    # These are about us and the apiserver, not about the kubelet.
    return "unchecked" if answer.status in (0, 401, 403, 404, 429) else "down"


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


class Session:
    def __init__(self, apiserver: _apiserver.Apiserver, kubeconfig: str | None, timeout: float) -> None:
        self._apiserver = apiserver
        self._deadline = time.monotonic() + timeout

        def problem() -> str:
            try:
                self._client = apiserver.sign_in(kubeconfig, self._allowance())
            except _apiserver.NoAccessError:
                raise
            except Error as error:
                return str(error)
            return apiserver.readiness(self._client, self._allowance())

        unready = wait_until_clear(problem, min(_PATIENCE, timeout), interval=0.5)
        if unready:
            raise Error(f"Its apiserver is not ready ({unready})")

    def service(self, namespace: str, name: str) -> dict[str, Any]:
        answer = self._get(f"/api/v1/namespaces/{quote(namespace, safe='')}/services/{quote(name, safe='')}")
        found = answer.status != 404
        spec = _document(answer, f"read the Service {namespace}/{name}").get("spec", {}) if found else {}
        addresses = spec.get("clusterIPs") or [spec.get("clusterIP", "")]
        return {"namespace": namespace, "name": name, "found": found, "cluster_ips": [*filter(_is_address, addresses)]}

    def check_kubelets(self) -> list[dict[str, Any]]:
        nodes = self._list_nodes()
        node_file = NodeFile()
        sight = private_copy(self._apiserver.process, node_file)
        known = mappings(sight.content if sight else node_file.content)
        age = time.time() - (sight.changed_at if sight else node_file.changed_at())
        cache_expires = time.monotonic() + _GO_CACHE - max(age, 0)

        def check(node: dict[str, Any]) -> bool:
            """Return whether to ask again, because the apiserver may have used the file as it was before."""
            asked_at = time.monotonic()
            if asked_at >= self._deadline:
                return False
            whole_turn = self._allowance() == REQUEST_TIMEOUT
            answer = self._get(f"/api/v1/nodes/{quote(node['name'], safe='')}/proxy/healthz")
            cut_short = answer.timed_out and not whole_turn
            node["status"] = "unchecked" if cut_short else judge(answer, node["target"], known, node["internal_ips"])
            node["error"] = "" if node["status"] == "ok" else answer.message()
            return bool(node["error"]) and asked_at < cache_expires

        with ThreadPoolExecutor(_THREADS) as pool:
            # Nodes that are down each hold a thread for a whole timeout, so they go last.
            queue = sorted(nodes, key=lambda node: not node["ready"])
            again = [node for node, doubtful in zip(queue, pool.map(check, queue)) if doubtful]
            if again:
                time.sleep(max(min(cache_expires, self._deadline) - time.monotonic(), 0))
                list(pool.map(check, again))
        return nodes

    def _list_nodes(self) -> list[dict[str, Any]]:
        address_types = self._apiserver.address_types()
        nodes: list[dict[str, Any]] = []
        token = ""
        while True:
            page = _document(self._get(f"/api/v1/nodes?limit={_PAGE}&continue={quote(token)}"), "list the Nodes")
            nodes += [describe_node(node, address_types) for node in page.get("items") or []]
            token = page.get("metadata", {}).get("continue")
            if not token:
                return nodes

    def _allowance(self) -> float:
        return max(min(self._deadline - time.monotonic(), REQUEST_TIMEOUT), 0)

    def _get(self, path: str) -> Answer:
        return self._client.get(self._apiserver.address, self._apiserver.port, path, self._allowance())


def _document(answer: Answer, purpose: str) -> Any:
    if answer.status != 200:
        advice = f". {_apiserver.KUBECONFIG_ADVICE}" if answer.status == 403 else ""
        raise Error(f"Could not {purpose}: {answer.message()}{advice}")
    try:
        return json.loads(answer.body)
    except ValueError:
        raise Error(f"Could not {purpose}: the answer is not JSON") from None
