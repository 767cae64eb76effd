# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have the apiserver call each kubelet, by the path that `kubectl logs` takes, and see which one answers."""

from __future__ import annotations

import contextlib
import json
import math
import re
import time
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from typing import AbstractSet, Mapping, NamedTuple, Sequence
from urllib.parse import quote

from .._hosts.claims import harmless
from .._hosts.syntax import is_address
from .._kubeapi.client import REQUEST_TIMEOUT, Answer, Api, is_local
from .._kubeapi.cluster_node import ClusterNode
from .records import KubeletCheck

# Go rereads the hosts file at most every 5 s.
_GO_CACHE = 5.2
_THREADS = 32


class Status(str, Enum):
    """The module apiserver_info documents the values."""

    OK = "ok"
    UNRESOLVED = "unresolved"
    DOWN = "down"
    WRONG_NODE = "wrong_node"
    BAD_CERTIFICATE = "bad_certificate"
    UNCHECKED = "unchecked"


class Names(NamedTuple):
    """What the apiserver's hosts file says, and what the table says that it should."""

    seen: Mapping[str, AbstractSet[str]]
    wanted: Mapping[str, AbstractSet[str]] = {}
    changed_at: float = 0
    # Whether the file has all that it should have from the node's.
    current: bool = True


def unchecked(node: ClusterNode, address_types: Sequence[str]) -> KubeletCheck:
    """Return a Node's check before it is made."""
    # The apiserver dials the first address of the first type that the Node has, and no other.
    dialled = node.of_type(*address_types)
    return KubeletCheck(node.name, node.of_type("InternalIP"), node.ready, target=dialled[0] if dialled else "")


def _is_the_kubelets(answer: Answer) -> bool:
    """Whether a kubelet gave this answer. The apiserver's own errors are Status objects."""
    return answer.status not in (0, 429) and not re.search(rb'"kind":\s*"Status"', answer.body[:200])


def _node_name(answer: Answer) -> str:
    """Return the name that a kubelet gives its Node in its summary or its metrics, or nothing."""
    if answer.status != 200:
        return ""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return str(json.loads(answer.body)["node"]["nodeName"])
    metric = re.search(rb'(?m)^kubelet_node_name\{node="([^"]+)"', answer.body)
    return metric[1].decode(errors="replace") if metric else ""


def judge(answer: Answer, check: KubeletCheck, seen: Mapping[str, AbstractSet[str]]) -> KubeletCheck:
    """Return the check with its result. `seen` is the apiserver's hosts file."""
    name = _node_name(answer)
    if name == check.name:
        return check._replace(status=Status.OK, error="", answered_by=name)
    if name:
        # It goes into messages, and a node chooses it.
        name = harmless(name)
        return check._replace(status=Status.WRONG_NODE, error=f"The kubelet of {name} answered.", answered_by=name)
    if answer.status == 200:
        return check._replace(status=Status.UNCHECKED, error="A kubelet answered, but not with the name of its Node.")
    status = _failure(answer, check, seen.get(check.target.lower(), frozenset()))
    return check._replace(status=status, error="" if status == Status.OK else answer.message())


def _failure(answer: Answer, check: KubeletCheck, addresses: AbstractSet[str]) -> Status:
    """Tell why a kubelet did not answer. The apiserver gives the cause of a failed dial only in Go's words."""
    message = answer.message()
    by_name = bool(check.target) and not is_address(check.target)
    if "address not allowed" in message and by_name:
        # This path, unlike that of logs, refuses a name with a loopback address. Debian gives each node's own name one.
        return Status.OK if any(map(is_local, check.internal_ips)) else Status.UNRESOLVED
    if re.search(r"\blookup \S+( on \S+)?: |no such host", message):
        return Status.UNRESOLVED
    if "x509: " in message:
        return Status.BAD_CERTIFICATE
    if answer.timed_out or "i/o timeout" in message:
        # A name server that never answers looks the same as a node that is switched off.
        return Status.UNRESOLVED if by_name and not addresses else Status.DOWN
    if answer.status == 401 and _is_the_kubelets(answer):
        # A kubelet that does not know this apiserver. At an address that is not the Node's, it is another cluster's.
        return Status.WRONG_NODE if not addresses <= set(check.internal_ips) else Status.DOWN
    if answer.status == 500 and _is_the_kubelets(answer) and addresses <= set(check.internal_ips):
        # The name has led to it. It tells nobody who it is while its own apiserver, which would allow that, is down.
        return Status.UNCHECKED
    # These are about what we or the apiserver may ask, not about the way to the kubelet.
    return Status.UNCHECKED if answer.status in (0, 401, 403, 404, 429) else Status.DOWN


def _ask(api: Api, check: KubeletCheck, names: Names, deadline: float) -> KubeletCheck:
    """Have the apiserver ask one kubelet who it is."""
    # /healthz is the same on every kubelet, and /pods can hold secrets.
    proxy = f"/api/v1/nodes/{quote(check.name, safe='')}/proxy"
    answer = api.get(f"{proxy}/stats/summary?only_cpu_and_memory=true", deadline - time.monotonic())
    if _is_the_kubelets(answer) and not _node_name(answer):
        # The summary needs the container runtime. The metrics are larger, but need nothing.
        answer = api.get(f"{proxy}/metrics", deadline - time.monotonic())
    if answer.timed_out and deadline - time.monotonic() < REQUEST_TIMEOUT / 100:
        return check._replace(status=Status.UNCHECKED, error="The time ran out during its turn.", out_of_time=True)
    return judge(answer, check, names.seen)


def _leads_to_its_node(check: KubeletCheck, names: Names, owners: Mapping[str, str]) -> bool:
    """Whether a new connection would reach the right Node. The table may give one an address that it lacks."""
    target = check.target.lower()
    unclaimed = {address for address in names.wanted.get(target, ()) if address not in owners}
    addresses = names.seen.get(target, frozenset())
    return bool(addresses) and all(owners.get(address) == check.name for address in addresses - unclaimed)


def longest_check(nodes: int) -> float:
    """Return the seconds in which every Node has its turn, even if each takes a whole timeout for both requests."""
    return math.ceil(nodes / _THREADS) * 2 * REQUEST_TIMEOUT


def check_kubelets(
    api: Api, nodes: Sequence[ClusterNode], address_types: Sequence[str], names: Names, timeout: float
) -> list[KubeletCheck]:
    """Check every Node for which the time suffices, several at once."""
    deadline = time.monotonic() + timeout
    file_age = max(time.time() - names.changed_at, 0)
    cache_expires = time.monotonic() + _GO_CACHE - file_age
    checks = {node.name: unchecked(node, address_types) for node in nodes}

    def make_check(name: str) -> bool:
        """Store one Node's result. Return whether to ask again, as the apiserver may have used its earlier file."""
        asked_at = time.monotonic()
        if asked_at >= deadline:
            if not checks[name].error:
                checks[name] = checks[name]._replace(error="The time ran out before its turn.", out_of_time=True)
            return False
        checks[name] = _ask(api, checks[name]._replace(answered_by="", out_of_time=False), names, deadline)
        return checks[name].status != Status.OK and asked_at < cache_expires

    with ThreadPoolExecutor(_THREADS) as pool:
        # Nodes that are down each hold a thread for a whole timeout, so they go last.
        queue = sorted(checks, key=lambda name: not checks[name].ready)
        doubtful = [name for name, is_doubtful in zip(queue, pool.map(make_check, queue)) if is_doubtful]
        if doubtful:
            time.sleep(max(min(cache_expires, deadline) - time.monotonic(), 0))
            list(pool.map(make_check, doubtful))
    # Of two Nodes with one address, the Ready one has it.
    owners = {address: node.name for node in sorted(nodes, key=lambda node: node.ready) for address in node.ips}
    for name, check in checks.items():
        if check.status == Status.WRONG_NODE and names.current and _leads_to_its_node(check, names, owners):
            checks[name] = check._replace(stale_connection=True)
    return list(checks.values())
