"""What the collection costs, as ratios to Ansible's ping within one run. Use a machine that is otherwise idle."""

from __future__ import annotations

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from tools.bench import fleet, large, local, many_nodes, module, names_first
from tools.bench.timing import OLDEST_CORE, USUAL_CORE, Controller
from tools.lab import machine, sandbox
from tools.lab.__main__ import session
from tools.lab.base import REPO, RUNTIME, LabError

# Without arguments, these are run.
USUAL_PARTS = ("module", "local", "audit", "derive", "controller", "ssh50")
PARTS = (*USUAL_PARTS, "controller5000", "ssh50-oldest", "ssh50-mitogen", "ssh250", "nodes", "guards", "names")


def on_nodes(part: str, rounds: int) -> None:
    if not RUNTIME.is_dir():
        machine.check()
        with session():
            if sandbox.start([sys.executable, "-m", "tools.bench", part, f"--rounds={rounds}"], REPO).wait():
                raise LabError("The benchmark failed; see its message above.")
        return
    if part == "guards":
        # It runs the collection's own code.
        sys.path.append(str(REPO / "collections"))
        importlib.import_module("tools.bench.guards").measure(rounds)
        return
    if part == "names":
        names_first.measure(rounds)
        return
    if part == "nodes":
        many_nodes.measure(rounds)
        return
    size, _, variant = part.removeprefix("ssh").partition("-")
    settings = _mitogen() if variant == "mitogen" else {}
    fleet.measure(Controller(OLDEST_CORE if variant else USUAL_CORE, settings), int(size), rounds)


def _mitogen() -> dict[str, str]:
    (strategies,) = OLDEST_CORE.glob("lib/*/site-packages/ansible_mitogen/plugins/strategy")
    return {
        "ANSIBLE_STRATEGY": "mitogen_linear",
        "ANSIBLE_STRATEGY_PLUGINS": str(strategies),
        # Mitogen overrides the lab's ssh_config, which keeps no list of its throwaway nodes' keys.
        "ANSIBLE_HOST_KEY_CHECKING": "false",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; the ssh parts and the last three need root"
    )
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 21), metavar="N", help="default: 3")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    usual = Controller(USUAL_CORE, {})
    for part in options.parts or USUAL_PARTS:
        with tempfile.TemporaryDirectory(prefix="kubehosts-bench-") as folder:
            if part == "module":
                module.measure(options.rounds)
            elif part == "local":
                local.unchanged(usual, Path(folder), options.rounds)
            elif part == "audit":
                local.first_audit(usual, Path(folder))
            elif part == "derive":
                large.derivation(usual, Path(folder), options.rounds)
            elif part.startswith("controller"):
                large.every_host(usual, Path(folder), int(part.removeprefix("controller") or 1000), options.rounds)
            else:
                on_nodes(part, options.rounds)


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"bench: {error}")
