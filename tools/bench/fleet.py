"""Whole runs on real sshd nodes, as ratios to ping. This runs in the lab's sandbox."""

from __future__ import annotations

import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tools.bench.timing import AUDIT, IDIOM, PING, SCALE, WRITE, Controller, Cost, row, spread
from tools.lab import nodes
from tools.lab.nodes import Node
from tools.lab.playbooks import write_inventory

VARIABLES = {
    # No run may pay for the connections that another run gets for nothing.
    "ansible_ssh_args": "-C -o ControlMaster=auto -o ControlPersist=2h",
    "idiom_path": "/root/hosts",
}
ADDED = "--tags etchosts, one node added"
UNCHANGED = {
    "ping": PING,
    "--tags etchosts, nothing to change": WRITE,
    "scale.yml, nothing to change": SCALE,
    "audit.yml": AUDIT,
}


def measure(controller: Controller, size: int, rounds: int) -> None:
    """Each round adds a node, and then runs everything on the same hosts. The last round has `size` nodes."""
    fleet = nodes.fleet(size)
    nodes.start(*fleet)
    costs: dict[str, list[Cost]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:

        def run(members: Sequence[Node], arguments: Sequence[str], changed: int) -> Cost:
            groups = {"kube_control_plane": members[:3], "kube_node": members[3:]}
            cost = controller.run(write_inventory(Path(folder, "hosts.yml"), groups, VARIABLES), *arguments)
            if len(re.findall(r"(?m)^changed: ", cost.output)) != changed:
                raise RuntimeError(f"{' '.join(arguments)} should have changed {changed} nodes:\n{cost.output[-3000:]}")
            return cost

        run(fleet, PING, 0)  # Opens the connections.
        run(fleet[: size - rounds], WRITE, size - rounds)
        for count in range(size - rounds + 1, size + 1):
            costs[ADDED].append(run(fleet[:count], WRITE, count))
            for title, arguments in UNCHANGED.items():
                costs[title].append(run(fleet[:count], arguments, 0))
            costs["blockinfile idiom, one node added"].append(run(fleet[:count], IDIOM, count))

    pings = costs.pop("ping")
    print(f"{size} SSH nodes, {controller.title()}, {rounds} rounds")
    row("ping", f"CPU {spread((ping.cpu for ping in pings), 1)} s, wall {spread((ping.wall for ping in pings), 1)} s")
    for title, own in costs.items():
        pairs = list(zip(own, pings, strict=True))
        cpu, wall = (spread(getattr(a, what) / getattr(b, what) for a, b in pairs) for what in ("cpu", "wall"))
        row(title, f"CPU {cpu} x, wall {wall} x")
