"""The controller's cost on generated inventories. Nothing connects anywhere: see connection/replay.py."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tools.bench.timing import PING, PLAYS, SCALE, WRITE, Controller, Cost, row, spread

LARGE = 5_000
LOCAL = "ansible_connection=local"
_SKIPPED = ("read", "derive", "read,derive")
PER_HOST_LINE = re.compile(r"(ok|changed|skipping): \[[^]]*\]|\S+ +: ok=.*")


class Generated:
    """An inventory of three control planes and many workers, with 100 group variables."""

    def __init__(self, controller: Controller, folder: Path, size: int) -> None:
        self.controller, self.folder = controller, folder
        lines = [f"n{number} ip=10.64.{number // 250}.{number % 250 + 1}" for number in range(size)]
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


def derivation(controller: Controller, folder: Path, rounds: int) -> None:
    print(f"{LARGE:,} hosts in the inventory, {controller.title()}, {rounds} rounds")
    Generated(controller, folder, LARGE)
    # Without the replay plugin, since Ansible searches every folder of connection plugins for each host that is read.
    derive = partial(controller.run, folder / "inventory", str(PLAYS / "derive.yml"), "-l", "n0", "-e", LOCAL)
    costs = [[derive(f"--skip-tags={tags}").controller_cpu for tags in _SKIPPED] for _ in range(rounds)]
    row("deriving the table", f"CPU {spread(whole - idle for whole, _, idle in costs)} s")
    row("reading one variable of each in Jinja", f"CPU {spread(read - idle for _, read, idle in costs)} s")


def every_host(controller: Controller, folder: Path, size: int, rounds: int) -> None:
    print(f"The controller alone, {size:,} hosts, {controller.title()}, {rounds} rounds")
    fleet = Generated(controller, folder, size)
    for arguments in (PING, WRITE):
        fleet.record(arguments)
    costs = [(fleet.run(PING), fleet.run(SCALE)) for _ in range(rounds)]
    printed = costs[0][1].output
    if f"{size} nodes: {size} unchanged." not in printed:
        raise RuntimeError(f"Not every node was visited:\n{printed[-3000:]}")
    row("ping", f"CPU {spread((ping.controller_cpu for ping, _ in costs), 1)} s")
    row("scale", f"CPU {spread(scale.controller_cpu / ping.controller_cpu for ping, scale in costs)} x")
    row("its memory", f"{costs[0][1].megabytes:.0f} MB")
    row(
        "its lines, less those for each host",
        str(sum(not PER_HOST_LINE.fullmatch(line) for line in printed.splitlines() if line)),
    )
