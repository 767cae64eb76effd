"""The guard and the inventory plugin against thousands of Node objects in a real API, in the lab's sandbox."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import kubernetes

from tools.bench.timing import row, spread
from tools.lab import guard, playbooks
from tools.lab.admin import Admin
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import Cluster
from tools.lab.nodes import Node

CONTROL_PLANE, WORKER = Node("big", "10.98.3.11", systemd=True), Node("big-w", "10.98.3.21", systemd=True)
CLUSTER = Cluster("big", Node("big-lb", "10.98.3.10"), [CONTROL_PLANE], WORKER, ())
SIZES = (500, 5000)
IDLE_SECONDS = 180
UPDATES = 1000
COPY = "/proc/$(pidof kube-apiserver)/root/etc/hosts"


def measure(rounds: int) -> None:
    CLUSTER.create()
    try:
        with tempfile.TemporaryDirectory() as folder:
            _measure(Path(folder), rounds)
    finally:
        CLUSTER.destroy()


def _measure(folder: Path, rounds: int) -> None:
    variables = {"etchosts_guard": True, "etchosts_follow_nodes": ["worker-*"]}
    installed = playbooks.run_playbook("scale.yml", Admin(CLUSTER, folder).inventory(), variables=variables)
    if installed.rc:
        raise LabError(f"The guard could not be installed:\n{installed.output}")
    # No kubelet stands behind these Nodes, and the controllers would spend the machine on that.
    CONTROL_PLANE.run("rm /etc/kubernetes/manifests/kube-{controller-manager,scheduler}.yaml")
    client = kubernetes.config.new_client_from_config(str(CLUSTER.admin_conf))  # type: ignore[no-untyped-call]
    api: Any = kubernetes.client.CoreV1Api(client)
    _idle("The guard, idle", [WORKER, CONTROL_PLANE])

    print(f"The inventory plugin, Nodes of {len(json.dumps(_node(0))) / 1000:.0f} KB, {rounds} rounds")
    source = folder / "big.kubehosts.yml"
    source.write_text(
        json.dumps({"plugin": "kubehosts.cluster.nodes", "kubeconfig": str(CLUSTER.admin_conf), "names": ["*"]})
    )
    for start, end in zip((0, 0, *SIZES), (0, *SIZES), strict=False):
        _each(lambda number: api.create_node(_node(number), _preload_content=False).data, range(start, end))
        wall, cpu, megabytes = zip(*(_list(source, end) for _ in range(rounds)), strict=True)
        row(f"{end:,} Nodes more", f"CPU {spread(cpu)} s, wall {spread(wall)} s, {spread(megabytes, 0)} MB")

    _following(api)


def _following(api: Any) -> None:
    def follows(count: int) -> None:
        wait_for(f"{count} lines", lambda: int(CONTROL_PLANE.run(f"grep -c ' worker-' {COPY}")) == count, interval=0.1)

    print(f"The guard, following {SIZES[-1]:,} Nodes")
    follows(SIZES[-1])
    row("having watched them join", _memory(CONTROL_PLANE))
    CONTROL_PLANE.run(f"systemctl restart {guard.UNIT}")
    status = f"{guard.FOLDER}/status.json"
    wait_for("a list", lambda: json.loads(CONTROL_PLANE.read(status))["data"]["listed_with"], interval=1)
    time.sleep(12)
    row("having listed them", f"{_memory(CONTROL_PLANE)}, CPU {_cpu(CONTROL_PLANE):.1f} s")

    stamps = f"stat -c %y /etc/hosts {COPY} {guard.FOLDER}/hosts"
    before, cpu = CONTROL_PLANE.run(stamps), _cpu(CONTROL_PLANE)
    beat = {
        "status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}]}
    }
    _each(lambda number: api.patch_node_status(f"worker-{number}", beat, _preload_content=False).data, range(UPDATES))
    time.sleep(2)
    each = 1000 * (_cpu(CONTROL_PLANE) - cpu) / UPDATES
    if CONTROL_PLANE.run(stamps) != before:
        raise LabError("A status update made the guard write.")
    row(f"{UPDATES:,} status updates", f"no write, CPU {each:.2f} ms each")

    started = time.monotonic()
    api.create_node(_node(SIZES[-1]))
    follows(SIZES[-1] + 1)
    row("one more, until the apiserver's copy has it", f"{time.monotonic() - started:.1f} s, {_memory(CONTROL_PLANE)}")
    _idle("The same, with no news", [CONTROL_PLANE])


def _idle(title: str, members: list[Node]) -> None:
    time.sleep(12)
    before, started = list(map(_cpu, members)), time.monotonic()
    time.sleep(IDLE_SECONDS)
    print(f"{title}, for {IDLE_SECONDS} s")
    for node, earlier in zip(members, before, strict=True):
        share = (_cpu(node) - earlier) / (time.monotonic() - started)
        row("on the worker" if node == WORKER else "on the control plane", f"{_memory(node)}, {share:.3%} of a core")


def _cpu(node: Node) -> float:
    lines = node.run(f"cat /proc/{guard.pid(node)}/task/*/schedstat").splitlines()
    return sum(int(line.split()[0]) for line in lines) / 1e9


def _memory(node: Node) -> str:
    sizes = dict(re.findall(r"(Vm\w+):\s*(\d+) kB", node.read(f"/proc/{guard.pid(node)}/status")))
    return f"{int(sizes['VmRSS']) * 1024 / 1e6:.1f} MB (at most {int(sizes['VmHWM']) * 1024 / 1e6:.1f})"


def _list(source: Path, expected: int) -> tuple[float, float, float]:
    """Return the wall time, CPU and memory of ansible-inventory."""
    started = time.monotonic()
    with subprocess.Popen(
        ["ansible-inventory", "-i", source, "--graph", "kubehosts_discovered"],
        env=playbooks.environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        output = "".join(process.stdout or ())
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode or output.count("|--worker-") != expected:
        raise LabError(f"ansible-inventory did not list {expected} workers:\n{output[-2000:]}")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def _each(request: Callable[[int], object], numbers: Iterable[int]) -> None:
    with ThreadPoolExecutor(4) as pool:
        for _ in pool.map(request, numbers):
            pass


def _node(number: int) -> dict[str, object]:
    """Return a Node of a usual size: kubelet reports up to 50 images."""
    name = f"worker-{number}"
    images = [
        {"names": [f"registry.example.test/app-{index}@sha256:{index:064}", f"registry.example.test/app-{index}:1.0"]}
        for index in range(50)
    ]
    status = {
        "addresses": [{"type": "InternalIP", "address": f"10.98.{200 + number // 250}.{1 + number % 250}"}],
        "conditions": [{"type": "Ready", "status": "True"}],
        "images": images,
    }
    labels = {"kubernetes.io/hostname": name, **{f"example.test/label-{index}": "value" for index in range(10)}}
    return {"metadata": {"name": name, "labels": labels}, "status": status}
