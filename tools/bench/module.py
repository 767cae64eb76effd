"""How the module's time and memory grow with the file: python -m tools.bench.module."""

from __future__ import annotations

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from tools import run_module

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


def measure(repeats: int = 5) -> dict[str, float]:
    """Return the medians for the full size and for a tenth of it, and their ratios."""
    with tempfile.TemporaryDirectory(prefix="kubehosts-bench-") as folder:
        runs = [
            (*_cost(Path(folder), LINES, ENTRIES), *_cost(Path(folder), LINES // 10, ENTRIES // 10))
            for _ in range(repeats)
        ]
    seconds, mebibytes, tenth_seconds, tenth_mebibytes = map(statistics.median, zip(*runs, strict=True))
    return {
        "time_ratio": seconds / tenth_seconds,
        "memory_ratio": mebibytes / tenth_mebibytes,
        "cpu_seconds": seconds,
        "peak_mib": mebibytes,
        "tenth_cpu_seconds": tenth_seconds,
        "tenth_peak_mib": tenth_mebibytes,
    }


if __name__ == "__main__":
    print(json.dumps({name: round(value, 2) for name, value in measure().items()}, indent=2))
