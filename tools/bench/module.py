"""How the module's time and memory grow with the file."""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
from pathlib import Path

from tools import run_module
from tools.bench.timing import row, spread

LINES = 1_000_000
ENTRIES = 5_000

# A child's peak memory starts from that of its parent, so a small process has to be the parent.
_METER = """
import os, sys
pid = os.fork() or os.execvp(sys.argv[2], sys.argv[2:])
usage = os.wait4(pid, 0)[2]
with open(sys.argv[1], "w") as report:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=report)
"""


def _cost(folder: Path, lines: int, entries: int) -> tuple[float, float]:
    """Return the CPU seconds and peak MiB of a run that adds the block."""
    path, report = folder / "hosts", folder / "usage"
    with path.open("w") as stream:
        stream.write("127.0.0.1 localhost\n")
        stream.writelines(f"0.0.0.0 ads{number}.example.test\n" for number in range(lines - 1))
    block = "".join(f"10.0.{n // 250}.{n % 250 + 1} node{n}.cluster.local node{n}\n" for n in range(entries))
    meter = [sys.executable, "-S", "-c", _METER, os.fspath(report)]
    result = run_module.run("hosts_block", {"path": str(path), "block": block}, meter)
    if len(result.get("added", ())) != 2 * entries:
        raise RuntimeError(f"The module did not add the block: {result.get('msg')}")
    seconds, mebibytes = map(float, report.read_text().split())
    return seconds, mebibytes


def measure(rounds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="kubehosts-bench-") as folder:
        pairs = [
            (_cost(Path(folder), LINES, ENTRIES), _cost(Path(folder), LINES // 10, ENTRIES // 10))
            for _ in range(rounds)
        ]
    print(f"The module alone, {ENTRIES:,} entries into {LINES:,} lines, against a tenth of each, {rounds} rounds")
    for index, (title, unit) in enumerate((("CPU", "s"), ("memory", "MiB"))):
        ratios = spread(whole[index] / tenth[index] for whole, tenth in pairs)
        row(title, f"{ratios} x, at {statistics.median(whole[index] for whole, _ in pairs):.3g} {unit}")
