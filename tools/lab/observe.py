"""Watch the cluster from outside, with none of the collection's own code."""

from __future__ import annotations

import http.client
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tools.lab import cluster, nodes
from tools.lab.base import wait_for
from tools.lab.nodes import Node


class Failure(NamedTuple):
    started: float
    ended: float
    problem: str


@dataclass
class Poll:
    """What one client saw, with a new connection for each request."""

    address: str
    port: int
    successes: list[float] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def outage(self) -> tuple[float, float]:
        """Return the times of the last success before the first failure, and of the first after the last."""
        first, last = self.failures[0].ended, self.failures[-1].ended
        return max(at for at in self.successes if at < first), min(at for at in self.successes if at > last)

    def was_closing_during(self, request: Failure) -> bool:
        """Whether the request was under way, to within a second, as this server stopped answering."""
        closed = self.failures[0].ended
        last_answer = max(at for at in self.successes if at < closed)
        return request.started < closed + 1 and request.ended > last_answer - 1

    def ask(self, context: ssl.SSLContext) -> None:
        started = time.monotonic()
        connection = http.client.HTTPSConnection(self.address, self.port, context=context, timeout=30)
        try:
            connection.request("GET", "/api/v1/namespaces/default")
            response = connection.getresponse()
            response.read()
            problem = "" if response.status == 200 else f"HTTP {response.status}"
        except (OSError, http.client.HTTPException) as error:
            problem = repr(error)
        finally:
            connection.close()
        if problem:
            self.failures.append(Failure(started, time.monotonic(), problem))
        else:
            self.successes.append(time.monotonic())


@contextmanager
def polling(control_planes: Sequence[Node]) -> Iterator[dict[str, Poll]]:
    """Poll the load balancer (as "lb") and each apiserver ten times a second."""
    polls = {node.name: Poll(node.address, cluster.APISERVER_PORT) for node in control_planes}
    own = cluster.of(control_planes[0])
    polls["lb"] = Poll(own.lb.address, cluster.LB_PORT)
    context, done = own.tls(), threading.Event()

    def keep_asking(poll: Poll) -> None:
        while not done.wait(0.1):
            poll.ask(context)
        poll.ask(context)

    for poll in polls.values():
        poll.ask(context)
    threads = [threading.Thread(target=keep_asking, args=(poll,)) for poll in polls.values()]
    for thread in threads:
        thread.start()
    try:
        yield polls
    finally:
        done.set()
        for thread in threads:
            thread.join()


def avoidable_failures(polls: Mapping[str, Poll], undrained: Iterable[Node]) -> list[Failure]:
    """Return the load balancer's failures, less the one request that each of these apiservers may drop as it closes.

    With no shutdown delay, an apiserver closes before any health check can know, whoever restarts it.
    """
    failures = list(polls["lb"].failures)
    for node in undrained:
        if caught := next(filter(polls[node.name].was_closing_during, failures), None):
            failures.remove(caught)
    return failures


def resolves(node: Node, name: str) -> str:
    """Return the address that the node's hosts file gives a name, or nothing."""
    return node.run(f"getent -s files hosts {name} || true").partition(" ")[0]


def seconds_until(since: float, **conditions: Callable[[], object]) -> str:
    """Wait for all at once, and say how long each took."""

    def wait(what: str) -> str:
        wait_for(what, conditions[what], timeout=150, interval=0.5)
        return f"{what.replace('_', ' ')} {time.monotonic() - since:.1f} s"

    with ThreadPoolExecutor() as pool:
        return ", ".join(pool.map(wait, conditions))


def pids(members: Iterable[Node], *programs: str) -> dict[tuple[str, str], str]:
    """Map (node, program) to the process ID, for those that run."""
    script = "".join(f'echo "$(pidof {program} || true)"\n' for program in programs)
    members = list(members)
    answers = nodes.each(lambda node: node.run(script).splitlines(), members)
    return {
        (node.name, program): pid
        for node, answer in zip(members, answers, strict=True)
        for program, pid in zip(programs, answer, strict=True)
        if pid
    }


def hosts_files(members: Iterable[Node]) -> list[str]:
    """Describe each node's hosts file, what lies beside it, and the pods' copies, so that any write shows."""
    script = r"""
        find /etc /run /{var/lib,srv}/kubelet/pods -maxdepth 2 -type f -name '*hosts*' \
            -printf '%p %i %m %T@ ' -exec sha256sum {} \; 2>/dev/null | sort
    """
    return nodes.each(lambda node: node.run(script), members)
