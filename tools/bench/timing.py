"""Run a playbook, and measure what it cost."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tools.lab.base import REPO
from tools.lab.playbooks import environment

PLAYS = Path(__file__).resolve().parent / "plays"
PING, IDIOM = (str(PLAYS / "ping.yml"),), (str(PLAYS / "idiom.yml"),)
WRITE, SCALE = ("scale.yml", "--tags", "etchosts"), ("scale.yml",)
AUDIT = ("playbooks/audit.yml",)
# Environments that the Makefile sets up.
USUAL_CORE, OLDEST_CORE = REPO / ".venv", REPO / ".cache/core-oldest"


class Cost(NamedTuple):
    wall: float
    # CPU seconds of the whole machine, so of the nodes too.
    cpu: float
    controller_cpu: float
    # Of the controller's largest process.
    megabytes: float
    output: str


class Controller(NamedTuple):
    core: Path
    settings: Mapping[str, str]

    def title(self) -> str:
        (installed,) = self.core.glob("lib/*/site-packages/ansible_core-*")
        version = installed.name.removeprefix("ansible_core-").removesuffix(".dist-info")
        return f"ansible-core {version}" + (", Mitogen" if "ANSIBLE_STRATEGY" in self.settings else "")

    def run(self, inventory: Path, *arguments: str, exit_code: int = 0, **settings: str) -> Cost:
        command = [str(self.core / "bin/ansible-playbook"), "-i", str(inventory), *arguments]
        env = {**environment(), **self.settings, **settings}
        # With this set, Python reads a pipelined module a byte at a time.
        env.pop("PYTHONUNBUFFERED", None)
        with tempfile.TemporaryFile("w+") as log:
            started, busy = time.monotonic(), _busy()
            process = subprocess.Popen(command, cwd=REPO, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            wall, cpu = time.monotonic() - started, _busy() - busy
            log.seek(0)
            output = log.read()
        if process.returncode != exit_code:
            raise RuntimeError(f"{' '.join(command)} failed:\n{output.partition('PLAY RECAP')[0][-3000:]}")
        return Cost(wall, cpu, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output)


def _busy() -> float:
    user, nice, system, _idle, _waiting, hard, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + hard + soft) / os.sysconf("SC_CLK_TCK")


def spread(values: Iterable[float], digits: int = 2) -> str:
    """Give the median, and the range if there is one."""
    found = sorted(values)
    median = f"{statistics.median(found):.{digits}f}"
    return median if len(found) == 1 else f"{median} ({found[0]:.{digits}f} to {found[-1]:.{digits}f})"


def against_ping(run: Callable[[Sequence[str]], Cost], rounds: int, what: str = "cpu") -> None:
    """Run ping, scale and audit in turn, each with nothing to change, and print their ratios."""
    costs = [[getattr(run(arguments), what) for arguments in (PING, SCALE, AUDIT)] for _ in range(rounds)]
    row("ping", f"CPU {spread((ping for ping, *_ in costs), 1)} s")
    for index, title in ((1, "scale"), (2, "audit")):
        row(f"{title}, nothing to change", f"CPU {spread(one[index] / one[0] for one in costs)} x")


def row(title: str, figures: str) -> None:
    print(f"  {title:46}{figures}", flush=True)
