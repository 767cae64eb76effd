# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What CoreDNS's pods and the node-local cache answer, held against what they should."""

from __future__ import annotations

import itertools
import re
import time
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.finding import Finding
from .interception import Pair
from .kube_system import CACHE_APPS, COREDNS_APPS, KubeSystem, Pod
from .query import ForwardedServer, Reply, ask

# A name that a pod lacks goes upstream, and can take a whole timeout.
_MOST_NAMED = 5
# While it reloads, a pod may fail for a moment.
UNHEALTHY_SECONDS = 20.0
POLL_SECONDS = 1.0


class ReloadOutcome(NamedTuple):
    problem: str = ""
    # An answer that should have gone. It may come from upstream, so it is no sign of a failed reload.
    left_over: str = ""


class _Sample(NamedTuple):
    """One name that stands for all those of its domain."""

    name: str
    address: str
    # The names by which a pod may find it, in the order in which it tries them.
    searched: Sequence[str]


class Answers:
    def __init__(self, kube_system: KubeSystem, port: int = 53, cluster_domain: str = "cluster.local") -> None:
        self._kube_system = kube_system
        self._port = port
        self._domain = cluster_domain
        self._forwarded: dict[str, ForwardedServer] = {}

    def health_problem(self, pods: Sequence[Pod]) -> str:
        """Return why CoreDNS is unhealthy, or nothing."""
        if not pods:
            return f"kube-system has no pod with the label k8s-app={COREDNS_APPS[0]}"
        service = f"kubernetes.default.svc.{self._domain}"
        for pod in pods:
            if not (pod.ready and pod.address):
                return f"the pod {pod.name} is not ready"
            reply = self._ask(pod, service, ipv6=False)
            if reply.addresses or self._ask(pod, service, ipv6=True).addresses:
                continue
            if self._kube_system.on_pod_network:
                return f"the pod {pod.name} ({pod.address}) does not answer this node for {service}"
            return f"for {service}, the pod {pod.name} answers {reply}"
        return ""

    def missing_names(self, pods: Sequence[Pod], wanted: Sequence[Pair]) -> str:
        """Return which of these a pod does not give, and what it answers instead, or nothing."""
        for pod in pods:
            wrong = list(itertools.islice(self._wrong_answers(pod, wanted), _MOST_NAMED + 1))
            if wrong:
                more = ", and more names are missing" if len(wrong) > _MOST_NAMED else ""
                return f"the pod {pod.name} answers {', '.join(wrong[:_MOST_NAMED])}{more}"
        return ""

    def wait_for_reload(
        self, wanted: Sequence[Pair], unwanted: Sequence[Pair], timeout: float, pods_restart: bool = False
    ) -> ReloadOutcome:
        """Wait until every pod gives all of `wanted`, which has the new names first, and none of `unwanted`.

        Unless the pods restart, one that stops answering ends the wait early.
        """
        healthy_at = time.monotonic()
        deadline = healthy_at + timeout
        while True:
            try:
                pods = self._kube_system.pods(*COREDNS_APPS)
                unhealthy = self.health_problem(pods)
            except Error as error:
                unhealthy = str(error)
            if pods_restart or not unhealthy:
                healthy_at = time.monotonic()
            outcome = ReloadOutcome(unhealthy) if unhealthy else self._reload_outcome(pods, wanted, unwanted)
            has_reloaded = not (outcome.problem or outcome.left_over)
            if has_reloaded or time.monotonic() >= min(deadline, healthy_at + UNHEALTHY_SECONDS):
                return outcome
            time.sleep(POLL_SECONDS)

    def conflicts(self, pods: Sequence[Pod], intercepted: Mapping[Pair, str]) -> Iterator[Finding]:
        """Report each directive that answers for our names in another way than we would."""
        for directive in dict.fromkeys(intercepted.values()):
            its_pairs = [pair for pair, cause in intercepted.items() if cause == directive]
            wrong = self.missing_names(pods, its_pairs)
            if wrong:
                detail = f"the directive {directive} of the Corefile comes before our entries, so {wrong}."
                fix = "narrow that directive with kubectl -n kube-system edit configmap coredns, or choose other names"
                yield Finding("dns_conflict", detail, fix)

    def cache_findings(self, wanted: Sequence[Pair], timeout: float = 0) -> list[Finding]:
        """Report names that a node-local cache hides, as it sends what is outside the cluster's domain upstream."""
        caches = self._kube_system.pods(*CACHE_APPS) if wanted else []
        if not caches:
            return []
        if not self._kube_system.on_pod_network:
            detail = "the node-local DNS cache was not asked, since this control plane has no kubelet, and so no cache."
            return [Finding("check_skipped", detail)]
        local_ip = re.search(r"-localip[= ]([\da-fA-F.:]+)", " ".join(caches[0].arguments))
        samples = self._samples(wanted)
        deadline = time.monotonic() + timeout
        while True:
            hidden = [sample.name for sample in samples if not (local_ip and self._cache_gives(local_ip[1], sample))]
            if not hidden:
                return []
            if time.monotonic() >= deadline:
                detail = f"the node-local cache keeps names like {listing(sorted(hidden), limit=3)} from pods."
                return [Finding("dns_cache", detail)]
            time.sleep(POLL_SECONDS)

    def _samples(self, wanted: Sequence[Pair]) -> list[_Sample]:
        """Return the first name of each domain. A pod's search list lets it find cp1 as cp1.cluster.local."""
        published = set(wanted)
        samples: dict[tuple[str, bool], _Sample] = {}
        for name, address in wanted:
            long_name = f"{name}.{self._domain}"
            has_long_name = (long_name, address) in published
            searched = [long_name, name] if has_long_name else [name]
            samples.setdefault((name.partition(".")[2], has_long_name), _Sample(name, address, searched))
        return list(samples.values())

    def _cache_gives(self, cache_address: str, sample: _Sample) -> bool:
        replies = (ask(cache_address, self._port, name, ":" in sample.address) for name in sample.searched)
        return any(sample.address in reply.addresses for reply in replies)

    def _reload_outcome(self, pods: Sequence[Pod], wanted: Sequence[Pair], unwanted: Sequence[Pair]) -> ReloadOutcome:
        # Until every pod has the first name, asking for the others is a waste.
        problem = self.missing_names(pods, wanted[:1]) or self.missing_names(pods, wanted)
        if problem:
            return ReloadOutcome(problem)
        # A pod loads all of a Corefile or none of it, so a few of the names will do.
        for pod, (name, address) in itertools.product(pods, unwanted[:_MOST_NAMED]):
            if address in self._ask(pod, name, ipv6=":" in address).addresses:
                return ReloadOutcome(left_over=f"the pod {pod.name} still gives {address} for {name}")
        return ReloadOutcome()

    def _wrong_answers(self, pod: Pod, wanted: Iterable[Pair]) -> Iterator[str]:
        for name, address in wanted:
            reply = self._ask(pod, name, ipv6=":" in address)
            if address not in reply.addresses:
                yield f"{reply} for {name} instead of {address}"

    def _ask(self, pod: Pod, name: str, ipv6: bool) -> Reply:
        if self._kube_system.on_pod_network:
            return ask(pod.address, self._port, name, ipv6)
        if pod.name not in self._forwarded:
            self._forwarded[pod.name] = ForwardedServer(self._kube_system.api, pod.path, self._port)
        return self._forwarded[pod.name].ask(name, ipv6)
