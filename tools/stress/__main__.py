"""Stress hosts_block, with blockinfile beside it. Exits non-zero if hosts_block lost or tore anything."""

from __future__ import annotations

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.stress.harness import Module, Tally
from tools.stress.scenarios import RIVALS, Stress

# Every other count is of faults.
SIZES = ("updates", "trials", "reads", "kills")
CONTENDERS = ("hosts_block", "blockinfile")


def scenarios(scale: float) -> dict[str, Callable[[Stress], Tally]]:
    def scaled(count: int) -> int:
        return math.ceil(count * scale)

    def collide(rival: str) -> Callable[[Stress], Tally]:
        return lambda stress: stress.collisions(rival, scaled(3334))

    return {
        "16 writers": lambda stress: stress.writers(scaled(100)),
        **{f"rival: {rival}": collide(rival) for rival in RIVALS},
        "readers": lambda stress: stress.readers(4 * scaled(100)),
        "SIGKILL": lambda stress: stress.kills(scaled(1000)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.stress", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full run, such as 0.01")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="TEXT", help="run the scenarios whose title has this in it")
    parser.add_argument("--folder", type=Path, help="where to put the scratch files, to try another filesystem")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the counts here")
    parser.add_argument(
        "--view",
        choices=["mount", "descriptor", "mount-here"],
        default="mount" if os.geteuid() == 0 else "descriptor",
        help="how to see the file as a container does: a bind mount in a private namespace (the default for root),"
        " a descriptor that pins the inode, or a bind mount in this namespace",
    )
    options = parser.parse_args()
    if options.view == "mount":
        return subprocess.call(
            ["unshare", "-m", sys.executable, "-m", "tools.stress", *sys.argv[1:], "--view=mount-here"]
        )
    chosen = {title: scenario for title, scenario in scenarios(options.scale).items() if options.only in title}
    if not chosen or options.scale <= 0:
        parser.error(f"nothing to run: --scale must be above 0, and --only part of one of {list(scenarios(1))}")

    results: dict[str, dict[str, Tally]] = {}
    print(f"{'':44}" + "".join(f"{name:>13}" for name in CONTENDERS), flush=True)
    for title, scenario in chosen.items():
        results[title] = {}
        for name in CONTENDERS:
            with tempfile.TemporaryDirectory(prefix="kubehosts-stress-", dir=options.folder) as folder:
                stress = Stress(Module(name), Path(folder), options.seed, options.view != "descriptor")
                results[title][name] = scenario(stress)
        print(title)
        for count in results[title]["hosts_block"]:
            print(f"  {count:42}" + "".join(f"{results[title][name][count]:13,}" for name in CONTENDERS), flush=True)
    if options.json:
        options.json.write_text(json.dumps(results, indent=2))
    ours = (result["hosts_block"] for result in results.values())
    return int(any(number for tally in ours for count, number in tally.items() if count not in SIZES))


if __name__ == "__main__":
    sys.exit(main())
