"""How soon after the start of `scale` a new worker's logs work through every apiserver, with and without the roll."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tools.bench.timing import SCALE, USUAL_CORE, Controller, row, spread
from tools.lab import baseline, observe
from tools.lab.admin import Admin
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import CONTROL_PLANES, TRIPLE, W1
from tools.lab.nodes import Node

UNLISTED_NODES = 10


class Timeline(NamedTuple):
    """Seconds from the start of the run."""

    logs_work: float
    first_restart: float | None
    end: float


def _timeline(admin: Admin, *arguments: str) -> Timeline:
    pod = admin.forget(W1)
    path = f"/api/v1/namespaces/default/pods/{pod.name}/log"

    def logs_work_through(node: Node) -> float:
        wait_for(f"logs through {node.name}", lambda: TRIPLE.request("GET", path, node), interval=0.2)
        return time.monotonic()

    with observe.polling(CONTROL_PLANES) as polls, ThreadPoolExecutor() as pool:
        started = time.monotonic()
        working = pool.map(logs_work_through, CONTROL_PLANES)
        if admin.scale(*arguments).rc:
            raise LabError("scale.yml failed")
        end = time.monotonic()
        logs_work = max(working)
    outages = [failure.started - started for poll in polls.values() for failure in poll.failures]
    baseline.restore(TRIPLE)
    return Timeline(logs_work - started, min(outages, default=None), end - started)


def _report(without_roll: Sequence[Timeline], with_roll: Sequence[Timeline]) -> None:
    ratios = (rolled.logs_work / plain.logs_work for plain, rolled in zip(without_roll, with_roll, strict=True))
    print(f"A worker that three control planes do not know, {len(with_roll)} rounds")
    row("logs work, with --skip-tags restart", f"{spread((run.logs_work for run in without_roll), 1)} s")
    row("logs work, by default", f"{spread((run.logs_work for run in with_roll), 1)} s, or {spread(ratios)} x")
    row("the first apiserver stops", f"{spread((run.first_restart or 0 for run in with_roll), 1)} s")
    row("the run ends", f"{spread((run.end for run in with_roll), 1)} s")


def measure(rounds: int) -> None:
    baseline.establish(TRIPLE)
    with tempfile.TemporaryDirectory() as folder:
        admin = Admin(TRIPLE, Path(folder))
        pairs = [(_timeline(admin, "--skip-tags", "restart"), _timeline(admin)) for _round in range(rounds)]
        _report(*zip(*pairs, strict=True))
        _unlisted_nodes(admin, rounds)


def _unlisted_nodes(admin: Admin, rounds: int) -> None:
    """Compare runs with nothing to change, before and after Nodes that have a line leave the inventory."""
    controller = Controller(USUAL_CORE, {})
    addresses = {f"unlisted-{number}": f"10.98.0.{100 + number}" for number in range(UNLISTED_NODES)}
    admin.make_up_nodes(**addresses)
    admin.extra_names.update(addresses)
    costs = []
    for _step in ("listed", "unlisted"):
        admin.converge()
        costs.append([controller.run(admin.inventory(), *SCALE, "--tags", "etchosts").cpu for _round in range(rounds)])
        admin.extra_names.clear()
    admin.kubectl("delete", "node", "--selector=made-up")
    baseline.restore(TRIPLE)
    ratios = (unlisted / listed for listed, unlisted in zip(*costs, strict=True))
    row(f"nothing to change, {UNLISTED_NODES} Nodes unlisted", f"CPU {spread(ratios)} x that with all listed")
