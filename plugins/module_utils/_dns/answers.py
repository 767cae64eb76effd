# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What CoreDNS's pods and the node-local cache answer, asked by DNS from this node."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import socket
import struct
import time
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.finding import Finding
from .interception import Pair
from .kube_system import CACHE_APPS, COREDNS_APPS, KubeSystem, Pod

# A name that a pod lacks goes upstream, and can take a whole timeout.
_MOST_NAMED = 5
# While it reloads, a pod may fail for a moment.
UNHEALTHY_SECONDS = 20.0
POLL_SECONDS = 1.0

_A, _AAAA = 1, 28
_STATUSES = {0: "no address", 2: "SERVFAIL", 3: "NXDOMAIN", 5: "REFUSED"}
# It lets an answer be longer than 512 bytes.
_EDNS = b"\0" + struct.pack("!HHIH", 41, 4096, 0, 0)
_QUERY_TRIES, _QUERY_SECONDS = 2, 1.0


class Reply(NamedTuple):
    addresses: frozenset[str] = frozenset()
    # What to call a reply that has no address.
    status: str = "nothing"

    def __str__(self) -> str:
        return listing(sorted(self.addresses), " and ", 3) or self.status


class ReloadOutcome(NamedTuple):
    problem: str = ""
    # An answer that should have gone. It may come from upstream, so it is no sign of a failed reload.
    left_over: str = ""


class Answers:
    def __init__(self, kube_system: KubeSystem, port: int = 53, cluster_domain: str = "cluster.local") -> None:
        self._kube_system, self._port, self._domain = kube_system, port, cluster_domain

    def health_problem(self, pods: Sequence[Pod]) -> str:
        """Return why CoreDNS is unhealthy, or nothing."""
        service = f"kubernetes.default.svc.{self._domain}"
        for pod in pods:
            if not (pod.ready and pod.address):
                return f"the pod {pod.name} is not ready"
            if not any(ask(pod.address, self._port, service, ipv6).addresses for ipv6 in (False, True)):
                return f"the pod {pod.name} ({pod.address}) does not answer this node for {service}"
        return "" if pods else f"kube-system has no pod with the label k8s-app={COREDNS_APPS[0]}"

    def missing_names(self, pods: Sequence[Pod], wanted: Sequence[Pair]) -> str:
        """Return which of these a pod does not give, and what it answers instead, or nothing."""
        for pod in pods:
            if wrong := list(itertools.islice(self._wrong_answers(pod.address, wanted), _MOST_NAMED + 1)):
                more = ", and more names are missing" if len(wrong) > _MOST_NAMED else ""
                return f"the pod {pod.name} answers {', '.join(wrong[:_MOST_NAMED])}{more}"
        return ""

    def wait_for_reload(
        self, wanted: Sequence[Pair], unwanted: Sequence[Pair], timeout: float, pods_restart: bool = False
    ) -> ReloadOutcome:
        """`wanted` has the new names first. Unless the pods restart, one that stops answering ends the wait early."""
        healthy_at = time.monotonic()
        deadline = healthy_at + timeout
        while True:
            try:
                pods = self._kube_system.pods(*COREDNS_APPS)
                problem = self.health_problem(pods)
            except Error as error:
                problem = str(error)
            healthy_at = healthy_at if problem and not pods_restart else time.monotonic()
            problem = problem or self.missing_names(pods, wanted[:1]) or self.missing_names(pods, wanted)
            found = ReloadOutcome(problem) if problem else ReloadOutcome(left_over=self._left_over(pods, unwanted))
            if not any(found) or time.monotonic() >= min(deadline, healthy_at + UNHEALTHY_SECONDS):
                return found
            time.sleep(POLL_SECONDS)

    def conflicts(self, pods: Sequence[Pod], intercepted: Mapping[Pair, str]) -> Iterator[Finding]:
        """Report each directive that answers for our names in another way than we would."""
        for directive in dict.fromkeys(intercepted.values()):
            if wrong := self.missing_names(pods, [pair for pair, cause in intercepted.items() if cause == directive]):
                detail = f"the directive {directive} of the Corefile comes before our entries, so {wrong}."
                fix = "narrow that directive with kubectl -n kube-system edit configmap coredns, or choose other names"
                yield Finding("dns_conflict", detail, fix)

    def cache_findings(self, wanted: Sequence[Pair], timeout: float = 0) -> list[Finding]:
        """A node-local cache sends what is outside the cluster's domain upstream, past CoreDNS."""
        pods = self._kube_system.pods(*CACHE_APPS) if wanted else []
        if not pods:
            return []
        local = re.search(r"-localip[= ]([\da-fA-F.:]+)", " ".join(pods[0].arguments))
        # A pod's search list has the cluster's domain, so it finds cp1 as cp1.cluster.local.
        published, samples = set(wanted), {}
        for name, address in reversed(wanted):
            forms = [name, *([f"{name}.{self._domain}"] if (f"{name}.{self._domain}", address) in published else [])]
            samples[name.partition(".")[2], len(forms)] = forms, address
        deadline = time.monotonic() + timeout
        while hidden := [
            forms[0]
            for forms, address in samples.values()
            if not (local and any(self._gives(local[1], form, address) for form in reversed(forms)))
        ]:
            if time.monotonic() >= deadline:
                detail = f"the node-local cache keeps names like {listing(sorted(hidden), limit=3)} from pods."
                return [Finding("dns_cache", detail)]
            time.sleep(POLL_SECONDS)
        return []

    def _wrong_answers(self, server: str, wanted: Iterable[Pair]) -> Iterator[str]:
        for name, address in wanted:
            reply = ask(server, self._port, name, ":" in address)
            if address not in reply.addresses:
                yield f"{reply} for {name} instead of {address}"

    def _left_over(self, pods: Sequence[Pod], unwanted: Sequence[Pair]) -> str:
        # A pod loads all of a Corefile or none of it, so a few of the names will do.
        for pod, (name, address) in itertools.product(pods, unwanted[:_MOST_NAMED]):
            if self._gives(pod.address, name, address):
                return f"the pod {pod.name} still gives {address} for {name}"
        return ""

    def _gives(self, server: str, name: str, address: str) -> bool:
        return address in ask(server, self._port, name, ":" in address).addresses


def ask(server: str, port: int, name: str, ipv6: bool = False) -> Reply:
    """Ask one name server for a name's addresses."""
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    question = labels + b"\0" + struct.pack("!HH", _AAAA if ipv6 else _A, 1)
    family = socket.AF_INET6 if ":" in server else socket.AF_INET
    for _ in range(_QUERY_TRIES):
        query = os.urandom(2) + struct.pack("!5H", 0x0100, 1, 0, 0, 1) + question + _EDNS
        with contextlib.suppress(OSError, ValueError), socket.socket(family, socket.SOCK_DGRAM) as channel:
            channel.settimeout(_QUERY_SECONDS)
            channel.connect((server, port))
            channel.send(query)
            if (reply := channel.recv(65535))[:2] == query[:2]:
                found = read_reply(reply)
                # Resolvers drop such a reply, which a rewrite can cause.
                rewritten = found.addresses and not reply[12:].startswith(question)
                return Reply(status="with a different name") if rewritten else found
    return Reply()


def read_reply(reply: bytes) -> Reply:
    """Raise ValueError if it is malformed."""
    found, position = set(), 12
    try:
        questions, answers = struct.unpack_from("!HH", reply, 4)
        for _ in range(questions):
            position = _after_name(reply, position) + 4
        for _ in range(answers):
            position = _after_name(reply, position) + 10
            kind, _class, _ttl, size = struct.unpack_from("!HHIH", reply, position - 10)
            if kind in (_A, _AAAA):
                family = socket.AF_INET if kind == _A else socket.AF_INET6
                found.add(socket.inet_ntop(family, reply[position : position + size]))
            position += size
    except (IndexError, struct.error):
        raise ValueError("the reply is cut short") from None
    status = reply[3] & 0xF
    return Reply(frozenset(found), _STATUSES.get(status, f"the error code {status}"))


def _after_name(reply: bytes, position: int) -> int:
    # A name ends in an empty label, or in a pointer to its rest.
    while 0 < reply[position] < 0xC0:
        position += reply[position] + 1
    return position + (2 if reply[position] else 1)
