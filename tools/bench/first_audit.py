"""An audit in which every node's file differs, against a clean one. The nodes are scratch files."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from tools.bench.timing import AUDIT, Controller, row


def measure(controller: Controller, folder: Path, size: int) -> None:
    lines = {f"n{number}": f"10.64.{number // 250}.{number % 250 + 1} n{number}\n" for number in range(size)}
    variables = f"ansible_connection=local\nansible_pipelining=true\nansible_python_interpreter={sys.executable}\n"
    hosts = "".join(f"{node} ip={line.split()[0]}\n" for node, line in lines.items())
    inventory = folder / "inventory.ini"
    inventory.write_text(f"{hosts}[all:vars]\n{variables}etchosts_path={folder}/{{{{ inventory_hostname }}}}\n")

    block = f"# BEGIN kubehosts cluster nodes\n{''.join(lines.values())}# END kubehosts cluster nodes\n"
    for node in lines:
        (folder / node).write_text(f"127.0.0.1 localhost\n{block}")
    clean = controller.run(inventory, *AUDIT)
    for node, line in lines.items():
        (folder / node).write_text(f"127.0.0.1 localhost\n{line}")
    first = controller.run(inventory, *AUDIT, exit_code=2)

    (summary,) = re.findall(r"(?ms)^Audit of.*?(?=^ok: )", first.output)
    # With a local connection, the modules are the controller's children.
    cost = f"CPU {first.controller_cpu / clean.controller_cpu:.2f} x a clean one's {clean.controller_cpu:.0f} s"
    row(f"first audit of {size} nodes", f"{cost}; {len(summary.splitlines())} lines, {len(summary)} characters")
