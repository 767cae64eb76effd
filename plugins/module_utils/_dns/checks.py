# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What CoreDNS's pods answer, asked by DNS from this node."""

from __future__ import annotations

import itertools
import re
import time
from typing import Iterable, Iterator, NamedTuple, Sequence, Tuple

from .._base.errors import Error, listing
from .._base.finding import Finding
from . import query
from .objects import Objects, Pod

# A name and an address.
Pair = Tuple[str, str]

APPS = ("kube-dns", "coredns")
_CACHE_APPS = ("node-local-dns", "nodelocaldns")
# A name that a pod lacks goes upstream, and can take a whole timeout.
_MOST_NAMED = 5
# While it reloads, a pod may fail for a moment.
SILENCE = 20.0
INTERVAL = 1.0


class Reload(NamedTuple):
    problem: str = ""
    # An answer that should have gone. It may come from upstream, so it is no sign of a failed reload.
    left_over: str = ""


class Checks:
    def __init__(self, objects: Objects, port: int = 53, cluster_domain: str = "cluster.local") -> None:
        self._objects, self._port, self._service = objects, port, f"kubernetes.default.svc.{cluster_domain}"

    def health_problem(self, pods: Sequence[Pod]) -> str:
        """Return why CoreDNS is unwell, or nothing."""
        for pod in pods:
            if not (pod.ready and pod.address):
                return f"the pod {pod.name} is not ready"
            if not any(query.addresses(pod.address, self._port, self._service, ipv6) for ipv6 in (False, True)):
                return f"the pod {pod.name} ({pod.address}) does not answer this node for {self._service}"
        return "" if pods else f"kube-system has no pod with the label k8s-app={APPS[0]}"

    def lack(self, pods: Sequence[Pod], wanted: Iterable[Pair]) -> str:
        """Return which of these a pod does not give, or nothing."""
        for pod in pods:
            missing = (f"{name} ({address})" for name, address in wanted if not self._gives(pod.address, name, address))
            if named := list(itertools.islice(missing, _MOST_NAMED + 1)):
                more = " and more" if len(named) > _MOST_NAMED else ""
                return f"the pod {pod.name} lacks {', '.join(named[:_MOST_NAMED])}{more}"
        return ""

    def await_reload(self, wanted: Sequence[Pair], unwanted: Sequence[Pair], timeout: float) -> Reload:
        """`wanted` has the new names first. A pod that stops answering ends the wait early."""
        well_at = time.monotonic()
        deadline = well_at + timeout
        while True:
            try:
                pods = self._objects.pods(*APPS)
                problem = self.health_problem(pods)
            except Error as error:
                problem = str(error)
            well_at = well_at if problem else time.monotonic()
            problem = problem or self.lack(pods, wanted[:1]) or self.lack(pods, wanted)
            found = Reload(problem) if problem else Reload(left_over=self._excess(pods, unwanted))
            if not any(found) or time.monotonic() >= min(deadline, well_at + SILENCE):
                return found
            time.sleep(INTERVAL)

    def caches(self, wanted: Sequence[Pair]) -> Iterator[Finding]:
        """A node-local cache sends what is outside the cluster's domain upstream, past CoreDNS."""
        for pod in self._objects.pods(*_CACHE_APPS)[:1]:
            local = re.search(r"-localip[= ]([\da-fA-F.:]+)", " ".join(pod.arguments))
            # One name of each domain.
            sample = {name.partition(".")[2]: (name, address) for name, address in wanted}.values()
            if kept := [name for name, address in sample if not (local and self._gives(local[1], name, address))]:
                yield Finding("dns_cache", f"the node-local cache keeps names like {listing(kept, limit=3)} from pods.")

    def _excess(self, pods: Sequence[Pod], unwanted: Sequence[Pair]) -> str:
        # A pod loads all of a Corefile or none of it, so a few of the names will do.
        for pod, (name, address) in itertools.product(pods, unwanted[:_MOST_NAMED]):
            if self._gives(pod.address, name, address):
                return f"the pod {pod.name} still gives {address} for {name}"
        return ""

    def _gives(self, server: str, name: str, address: str) -> bool:
        return address in query.addresses(server, self._port, name, ":" in address)
