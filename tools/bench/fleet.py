"""Whole runs on real sshd nodes, as ratios to ping. This runs in the lab's sandbox."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tools.bench.timing import IDIOM, PING, SCALE, WRITE, Controller, Cost, against_ping, row
from tools.lab import nodes
from tools.lab.nodes import Node
from tools.lab.playbooks import write_inventory

VARIABLES = {
    # No run may pay for the connections that another run gets for nothing.
    "ansible_ssh_args": "-C -o ControlMaster=auto -o ControlPersist=2h",
    "idiom_path": "/root/hosts",
}


def measure(controller: Controller, size: int, rounds: int) -> None:
    fleet = nodes.fleet(size)
    nodes.start(*fleet)
    with tempfile.TemporaryDirectory() as folder:

        def run(
            arguments: Sequence[str], changed: int = 0, members: Sequence[Node] = fleet, pipelining: bool = True
        ) -> Cost:
            groups = {"kube_control_plane": members[:3], "kube_node": members[3:]}
            variables = {**VARIABLES, "ansible_pipelining": pipelining}
            addresses = {node.name: {"ip": node.address} for node in members}
            cost = controller.run(write_inventory(Path(folder, "hosts.yml"), groups, variables, addresses), *arguments)
            if len(re.findall(r"(?m)^changed: ", cost.output)) != changed:
                raise RuntimeError(f"{' '.join(arguments)} should have changed {changed} nodes:\n{cost.output[-3000:]}")
            return cost

        run(WRITE, size - 1, fleet[:-1])
        run(PING)  # Opens the last connection.
        added, idiom, ping = run(SCALE, size), run(IDIOM, size), run(PING)
        print(f"{size} SSH nodes, {controller.title()}, once")
        row("scale, one node added", f"CPU {added.cpu / ping.cpu:.2f} x")
        row("blockinfile idiom, one node added", f"CPU {idiom.cpu / ping.cpu:.2f} x")
        for pipelining in (True, False):
            print(f"The same, pipelining {'on' if pipelining else 'off'}, {rounds} rounds")
            against_ping(partial(run, pipelining=pipelining), rounds)
    nodes.remove(*fleet)
