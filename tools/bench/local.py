"""Whole runs on hosts that are scratch files, with a local connection."""

from __future__ import annotations

import re
import sys
from functools import partial
from pathlib import Path

from tools.bench.timing import AUDIT, Controller, against_ping, row


def _converged(folder: Path, size: int) -> tuple[Path, dict[str, str]]:
    """Return the inventory, and each node's own line."""
    lines = {f"n{number}": f"10.64.{number // 250}.{number % 250 + 1} n{number}\n" for number in range(size)}
    variables = f"ansible_connection=local\nansible_python_interpreter={sys.executable}\n"
    hosts = "".join(f"{node} ip={line.split()[0]}\n" for node, line in lines.items())
    inventory = folder / "inventory.ini"
    inventory.write_text(f"{hosts}[all:vars]\n{variables}etchosts_path={folder}/{{{{ inventory_hostname }}}}\n")

    block = f"# BEGIN kubehosts cluster nodes\n{''.join(lines.values())}# END kubehosts cluster nodes\n"
    for node in lines:
        (folder / node).write_text(f"127.0.0.1 localhost\n{block}")
    return inventory, lines


def unchanged(controller: Controller, folder: Path, rounds: int, size: int = 30) -> None:
    inventory, _lines = _converged(folder, size)
    for pipelining in ("true", "false"):
        print(f"{size} local hosts, {controller.title()}, pipelining {pipelining}, {rounds} rounds")
        run = partial(controller.run, inventory, ANSIBLE_PIPELINING=pipelining)
        # With a local connection, the modules are the controller's children.
        against_ping(lambda arguments: run(*arguments), rounds, "controller_cpu")  # noqa: B023


def first_audit(controller: Controller, folder: Path, size: int = 50) -> None:
    """An audit in which every node's file differs, against a clean one."""
    inventory, lines = _converged(folder, size)
    clean = controller.run(inventory, *AUDIT)
    for node, line in lines.items():
        (folder / node).write_text(f"127.0.0.1 localhost\n{line}")
    first = controller.run(inventory, *AUDIT, exit_code=2)

    (summary,) = re.findall(r"(?ms)^Audit of.*?(?=^ok: )", first.output)
    cost = f"CPU {first.controller_cpu / clean.controller_cpu:.2f} x a clean one's {clean.controller_cpu:.0f} s"
    row(f"first audit of {size} nodes", f"{cost}; {len(summary.splitlines())} lines, {len(summary)} characters")
