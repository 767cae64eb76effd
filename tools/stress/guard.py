"""Damage a guarded node's hosts file many times. Exits non-zero if a repair was missed, or a line lost or joined."""

from __future__ import annotations

import argparse
import contextlib
import statistics
import sys
import tempfile
from pathlib import Path

from tools.lab import guard, machine, nodes, playbooks, sandbox
from tools.lab.__main__ import session
from tools.lab.base import REPO, RUNTIME, LabError
from tools.lab.nodes import Node

NODE = Node("stressed", "10.98.1.32", systemd=True)
NO_BACK_OFF = "[Service]\nEnvironment=KUBEHOSTS_GUARD_BACK_OFF=no\n"


def stress(count: int, seed: int) -> int:
    nodes.recreate(NODE)
    try:
        NODE.write(f"/etc/systemd/system/{guard.UNIT}.d/stress.conf", NO_BACK_OFF)
        with tempfile.TemporaryDirectory() as folder:
            groups = {"etchosts_nodes": [NODE], "listed": nodes.fleet(100)}
            inventory = playbooks.write_inventory(Path(folder, "hosts.yml"), groups, {"etchosts_guard": True})
            installed = playbooks.run_playbook("scale.yml", inventory)
        if installed.rc:
            raise LabError(f"The guard could not be installed:\n{installed.output}")
        pid = guard.pid(NODE)
        trials = guard.damage(NODE, "storm", count, seed) + guard.damage(NODE, "two-parts", count // 5, seed)
        restarted = guard.pid(NODE) != pid
    finally:
        nodes.remove(NODE)

    print(
        f"{'the guard, with a block of 101 hosts':38}{'trials':>8}{'missed':>8}{'lost':>8}{'median':>10}{'slowest':>10}"
    )
    for kind in dict.fromkeys(trial["kind"] for trial in trials):
        own = [trial for trial in trials if trial["kind"] == kind]
        seconds = [trial["seconds"] for trial in own if trial["seconds"] is not None]
        times = f"{statistics.median(seconds):8.3f} s{max(seconds):8.3f} s" if seconds else ""
        print(f"  {kind:36}{len(own):8}{len(own) - len(seconds):8}{sum(len(trial['lost']) for trial in own):8}{times}")
    for trial in trials:
        if trial["lost"]:
            print(f"  {trial}")
    if restarted:
        print("  The guard crashed, and systemd started it again.")
    return int(restarted or any(trial["seconds"] is None or trial["lost"] for trial in trials))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.stress.guard", description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if RUNTIME.is_dir():
        return stress(options.count, options.seed)
    machine.check()
    with contextlib.nullcontext() if sandbox.is_up() else session():
        return sandbox.start([sys.executable, "-m", "tools.stress.guard", *sys.argv[1:]], REPO).wait()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"stress: {error}")
