"""The controller's cost on generated inventories. Nothing connects anywhere: see connection/replay.py."""

from __future__ import annotations

import json
import re
import statistics
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tools.bench.timing import IDIOM, PING, PLAYS, SCALE, WRITE, Controller, Cost, row, spread

SMALL, LARGE = 500, 5_000
# Runs on so few hosts that their cost is that of starting up, and on a sample. The idiom takes seconds a host.
SAMPLES = {"ping": (PING, 5, 205), "--tags etchosts": (WRITE, 5, 205), "blockinfile idiom": (IDIOM, 1, 2)}
LOCAL = "ansible_connection=local"
_SKIPPED = ("read", "derive", "read,derive")
PER_HOST_LINE = re.compile(r"(ok|changed|skipping): \[[^]]*\]|\S+ +: ok=.*")


class Generated:
    """An inventory of three control planes and many workers, with 100 group variables."""

    def __init__(self, controller: Controller, folder: Path, size: int) -> None:
        self.controller, self.folder = controller, folder
        lines = [f"n{number} ansible_host=10.64.{number // 250}.{number % 250 + 1}" for number in range(size)]
        variables = {
            **{f"setting_{number}": f"value {number}" for number in range(75)},
            **{f"derived_{number}": f"{{{{ setting_{number} }}}}/bin" for number in range(20)},
            "ansible_connection": "replay",
            "ansible_pipelining": True,
            "ansible_python_interpreter": sys.executable,
            "etchosts_path": str(folder / "hosts"),
            "idiom_path": str(folder / "idiom"),
        }
        (folder / "inventory/group_vars").mkdir(parents=True)
        (folder / "inventory/hosts").write_text(
            "\n".join(["[kube_control_plane]", *lines[:3], "[kube_node]", *lines[3:]])
        )
        (folder / "inventory/group_vars/all.json").write_text(json.dumps(variables))

    def run(self, arguments: Sequence[str], hosts: int | None = None) -> Cost:
        limit = ["--limit", ",".join(f"n{number}" for number in range(hosts))] if hosts else []
        return self.controller.run(
            self.folder / "inventory",
            *arguments,
            *limit,
            ANSIBLE_CONNECTION_PLUGINS=str(PLAYS.with_name("connection")),
            KUBEHOSTS_ANSWER=str(self.folder / f"{Path(arguments[0]).name}.answer"),
        )

    def record(self, arguments: Sequence[str], runs: int = 2) -> None:
        """Run on one host for real. The answer to a second run is that nothing changed."""
        for _ in range(runs):
            (self.folder / f"{Path(arguments[0]).name}.answer").unlink(missing_ok=True)
            self.run(arguments, 1)


def sampled(controller: Controller, folder: Path, rounds: int) -> None:
    print(f"{LARGE:,} hosts in the inventory, a sample run, {controller.title()}, {rounds} rounds")
    fleet = Generated(controller, folder, LARGE)
    # Without the replay plugin, since Ansible searches every folder of connection plugins for each host that is read.
    derive = partial(controller.run, folder / "inventory", str(PLAYS / "derive.yml"), "-l", "n0", "-e", LOCAL)
    costs = [[derive(f"--skip-tags={tags}").controller_cpu for tags in _SKIPPED] for _ in range(rounds)]
    row("deriving the table", f"CPU {spread(whole - idle for whole, _, idle in costs)} s")
    row("of that, Ansible's reading of hostvars", f"CPU {spread(read - idle for _, read, idle in costs)} s")

    for arguments, _, _ in SAMPLES.values():
        fleet.record(arguments)
    per_host: dict[str, list[float]] = {title: [] for title in SAMPLES}
    for _ in range(rounds):
        for title, (arguments, few, many) in SAMPLES.items():
            extra = fleet.run(arguments, many).controller_cpu - fleet.run(arguments, few).controller_cpu
            per_host[title].append(extra / (many - few))
    pings = per_host.pop("ping")
    row("ping, controller per host", f"CPU {statistics.median(pings) * 1000:.0f} ms")
    for title, own in per_host.items():
        row(f"{title}, controller per host", f"CPU {spread(a / b for a, b in zip(own, pings, strict=True))} x")


def growth(controller: Controller, folder: Path) -> None:
    print(f"Every host run, {controller.title()}, once")
    totals = {}
    for size in (SMALL, LARGE):
        fleet = Generated(controller, folder / str(size), size)
        for title, arguments in (("ping", PING), ("--tags etchosts", WRITE)):
            fleet.record(arguments)
            cost = fleet.run(arguments)
            totals[title, size] = cost.controller_cpu
            times = f", {cost.controller_cpu / totals[title, SMALL]:.1f} x that for {SMALL}" if size > SMALL else ""
            row(
                f"{title}, {size:,} hosts",
                f"controller CPU {cost.controller_cpu:.0f} s{times}, {cost.megabytes:.0f} MB",
            )


def output(controller: Controller, folder: Path, size: int = 1_000) -> None:
    print(f"Output of scale.yml with {size:,} nodes changed alike, less Ansible's lines for each host")
    fleet = Generated(controller, folder, size)
    fleet.record(WRITE, runs=1)
    printed = fleet.run(SCALE).output
    if f"{size} nodes: {size} changed." not in printed:
        raise RuntimeError(f"Not every node changed:\n{printed[-3000:]}")
    lines = [line for line in printed.splitlines() if not PER_HOST_LINE.fullmatch(line)]
    row("lines", f"{len(lines)}, of which {lines.count('')} are blank")
