"""250 guards, as plain processes on scratch roots, follow the table in the lab's three-control-plane cluster."""

from __future__ import annotations

import json
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import cluster_table, state
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.account import (
    CONTROL_PLANES,
    WATCH_NODES,
    Account,
    Objects,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.next_revision import StoreRequest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.table_store import store_table
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Table
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Api, Client
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.node_code import build_guard

from tools.lab import baseline, guard
from tools.lab.base import wait_for
from tools.lab.cluster import APISERVER_PORT, CP1, TRIPLE

GUARDS, JOINS, LARGE, IDLE_SECONDS, WRITES = 250, 100, 5000, 60, 10
PUBLISHERS = len(TRIPLE.control_planes)
_TABLE = cluster_table.PATH
_PATTERNS = ("joined-*",)
_KUBELET_CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"
_TICKS = os.sysconf("SC_CLK_TCK")
_START = (
    "import sys; sys.path.insert(0, sys.argv[1]); from kubehosts._guard.daemon.main import main;"
    " main(sys.argv[2] + '/state', sys.argv[2])"
)


def _lines(count: int) -> str:
    return "".join(f"10.200.{n // 250}.{1 + n % 250} node-{n}.cluster.local node-{n}\n" for n in range(count))


def _cpu(stat: str) -> float:
    return sum(map(int, stat.rpartition(")")[2].split()[11:13])) / _TICKS


def _apiserver_cpu() -> float:
    return sum(_cpu(node.run("cat /proc/$(pidof kube-apiserver)/stat")) for node in TRIPLE.control_planes)


class Fleet:
    """The first three guards also follow the Nodes, each through one apiserver, as control planes do."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.roots = folder, [folder / str(number) for number in range(GUARDS)]
        self.objects = Objects(Api(Client(kubeconfig.load(str(TRIPLE.admin_conf))), CP1.address, APISERVER_PORT))
        self.processes: list[subprocess.Popen[bytes]] = []
        self._servers = [(node.address, APISERVER_PORT) for node in TRIPLE.control_planes]
        self._number = 0

    def store(self, lines: str) -> None:
        table = Table(lines, patterns=_PATTERNS)
        request = StoreRequest(table, self._number, apiservers=self._servers, coredns=False)
        self._number = store_table(self.objects, request).revision.number

    def _install(self, root: Path, access: state.Access | None) -> None:
        """Every guard signs in as the lab's worker does. One with `access` is a control plane's."""
        settings = state.Settings(follow_nodes=_PATTERNS, follow_cluster=True)
        block = state.GuardedBlock(settings, following=state.Following(), path=str(root / "hosts"))
        store = state.Store(str(root / "state"))
        store.write(state.STATE, block._replace(control_plane=access is not None).encoded())
        store.write(state.ACCESS, access and state.encoded(access))
        (root / "hosts").write_text("127.0.0.1 localhost\n")
        (root / "etc/kubernetes").mkdir(parents=True)
        (root / "etc/kubernetes/kubelet.conf").symlink_to(self.folder / "kubelet.conf")

    @contextmanager
    def running(self) -> Iterator[None]:
        self.store(_lines(GUARDS))
        self.objects.grant(WATCH_NODES)
        ca, token = Account(self.objects, CONTROL_PLANES).token("bench", lambda *_: False)
        accesses = [state.Access(address, port, ca, token) for address, port in self._servers]
        (self.folder / "client.pem").write_text(TRIPLE.worker.read(_KUBELET_CERTIFICATE))
        own_kubeconfig = TRIPLE.worker.read("/etc/kubernetes/kubelet.conf")
        (self.folder / "kubelet.conf").write_text(
            own_kubeconfig.replace(_KUBELET_CERTIFICATE, f"{self.folder}/client.pem")
        )
        (self.folder / "guard.pyz").write_bytes(build_guard())
        with ExitStack() as stack:
            for number, root in enumerate(self.roots):
                self._install(root, accesses[number] if number < PUBLISHERS else None)
                command = ["/usr/bin/python3", "-I", "-S", "-c", _START, str(self.folder / "guard.pyz"), str(root)]
                log = stack.enter_context((root / "log").open("w"))
                process = subprocess.Popen(command, env={"NOTIFY_SOCKET": str(self.folder / "nobody")}, stderr=log)
                stack.callback(process.wait)
                stack.callback(process.kill)
                self.processes.append(process)
                if number % 10 == 9:
                    self.wait(lambda one: _status(one).watches_table, self.roots[number - 9 : number - 5])
            self.wait(lambda one: _status(one).revision > 0)
            yield

    def wait(self, is_done: Callable[[Path], bool], roots: Sequence[Path] = ()) -> None:
        waiting = list(roots or self.roots)

        def all_done() -> bool:
            while waiting and is_done(waiting[-1]):
                waiting.pop()
            return not waiting

        wait_for("the guards", all_done, timeout=240, interval=0.25)

    def delays(self, text: str, since: float, count: int = GUARDS) -> list[float]:
        """Go by each file's own time, so that looking at them does not count."""
        self.wait(lambda root: text in (root / "hosts").read_text(), self.roots[:count])
        return [(root / "hosts").stat().st_mtime - since for root in self.roots[:count]]

    def memory(self, field: str) -> float:
        """Return the most that a guard has, in MB."""
        texts = (Path(f"/proc/{process.pid}/status").read_text() for process in self.processes)
        return max(int(re.findall(rf"{field}:\s+(\d+)", text)[0]) for text in texts) * 1024 / 1e6

    def cpu(self) -> float:
        return sum(_cpu(Path(f"/proc/{process.pid}/stat").read_text()) for process in self.processes)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The workers' guards keep their watches, and take no CPU."""
        for process in self.processes[PUBLISHERS:]:
            process.send_signal(signal.SIGSTOP)
        yield
        for process in self.processes[PUBLISHERS:]:
            process.send_signal(signal.SIGCONT)

    def stored(self) -> tuple[cluster_table.StoredTable, int]:
        answer = self.objects.api.get(_TABLE)
        return cluster_table.read(json.loads(answer.body)), len(answer.body)


def _status(root: Path) -> state.Status:
    return state.Store(str(root / "state")).status()


def _idle_share() -> float:
    # What came before has to die down.
    time.sleep(IDLE_SECONDS / 3)
    started, before = time.monotonic(), _apiserver_cpu()
    time.sleep(IDLE_SECONDS)
    return (_apiserver_cpu() - before) / (time.monotonic() - started)


def _cost_of_a_write(fleet: Fleet, idle: float) -> None:
    """The writes come close together, so that they stand out from the idle load."""
    table = fleet.objects.send("GET", _TABLE)
    before, started = _apiserver_cpu(), time.monotonic()
    for number in range(WRITES):
        table["metadata"].setdefault("annotations", {})["write"] = str(number)
        table = fleet.objects.send("PUT", _TABLE, table)
        time.sleep(0.1)
    time.sleep(1)
    added = (_apiserver_cpu() - before - idle * (time.monotonic() - started)) / WRITES
    print(f"  to store it and send it to every guard takes the apiservers {added * 1000:.0f} ms of CPU")


def _changes(fleet: Fleet, size: int, rounds: int, count: int) -> None:
    """Time how long the first `count` guards take."""
    before, delays = fleet.cpu(), []
    for number in range(rounds):
        line, since = f"10.250.0.{1 + number} added-{size}-{number}\n", time.time()
        fleet.store(_lines(size) + line)
        delays += fleet.delays(line, since, count)
        time.sleep(1)
    own, median = (fleet.cpu() - before) / rounds / count, statistics.median(delays)
    print(f"Changes of a table of {size} hosts, which takes {fleet.stored()[1] / 1000:.0f} kB, with {count} guards:")
    print(f"  until a guard has one: median {median:.1f} s, slowest {max(delays):.1f} s; its CPU: {own * 1000:.0f} ms")
    print(f"  the largest guard: {fleet.memory('VmRSS'):.1f} MB, at its peak {fleet.memory('VmHWM'):.1f} MB")


def _burst(fleet: Fleet) -> None:
    started = time.time()
    for number in range(JOINS):
        status = {"addresses": [{"type": "InternalIP", "address": f"10.251.0.{1 + number}"}]}
        node = {"metadata": {"name": f"joined-{number}", "labels": {"made-up": "yes"}}, "status": status}
        fleet.objects.send("POST", "/api/v1/nodes", node)
        time.sleep(max(started + (number + 1) / 10 - time.time(), 0))
    ended = time.time()
    wait_for("every Node in the table", lambda: fleet.stored()[0].table.followed.count("\n") == JOINS, interval=0.5)
    print(
        f"{JOINS} Nodes join in {ended - started:.0f} s: {fleet.stored()[0].revision.followed} writes of the object,"
        f" which has them all {time.time() - ended:.1f} s after the last join"
    )


def _restart(fleet: Fleet) -> None:
    """A guard logs the break and then its new watch, so the log's time is that of the reconnection."""
    again, node = "watching the cluster's table again", TRIPLE.control_planes[1]
    before = {root: (root / "log").read_text().count(again) for root in fleet.roots}
    node.run("kill -KILL $(pidof kube-apiserver)")
    killed = time.time()
    time.sleep(15)
    moved = [root for root in fleet.roots if (root / "log").read_text().count(again) > before[root]]
    times = [(root / "log").stat().st_mtime - killed for root in moved if root not in fleet.roots[:PUBLISHERS]]
    busiest = max(Counter(map(int, times)).values())
    print(f"An apiserver is killed: {len(times)} guards are back in {max(times):.1f} s, at most {busiest} in a second")
    TRIPLE.wait_until_serving(node)


def measure(rounds: int) -> None:
    baseline.establish(TRIPLE)
    # Each node has a disk of its own, whereas here 250 would queue for one.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        fleet, alone = Fleet(Path(folder)), _idle_share()
        try:
            with fleet.running():
                started, before, idle = time.monotonic(), fleet.cpu(), _idle_share()
                own = (fleet.cpu() - before) / (time.monotonic() - started) / GUARDS
                print(
                    f"Idle, the three apiservers use {alone:.1%} of a core alone, and {idle:.1%} with {GUARDS} guards"
                )
                print(f"An idle guard uses {own:.3%} of a core")
                _changes(fleet, GUARDS, rounds, GUARDS)
                with fleet.paused():
                    _cost_of_a_write(fleet, idle)
                time.sleep(15)
                _restart(fleet)
                # Real guards have cores of their own. Here, 250 with a large table would starve the apiservers.
                with fleet.paused():
                    _changes(fleet, LARGE, 1, PUBLISHERS)
                    _cost_of_a_write(fleet, idle)
                    _burst(fleet)
        finally:
            TRIPLE.kubectl("delete", *guard.OBJECTS, guard.OURS, "--wait=false")
            TRIPLE.kubectl("delete", "--raw", "/api/v1/nodes?labelSelector=made-up")
