"""The sandbox: network (no uplink), mount, PID, IPC, UTS and cgroup namespaces that hold everything the lab runs."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.lab import nodes
from tools.lab.base import FILES, REPO, STATE, LabError, wait_for

NAMESPACES = ("--net", "--mount", "--pid", "--ipc", "--uts", "--cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_NAME = f"kubehosts-lab-{hashlib.sha256(bytes(STATE)).hexdigest()[:8]}"
PID_FILE = STATE / "pid"
CGROUPS_FILE = STATE / "cgroups"


def is_up() -> bool:
    return _init_pid() is not None


def up() -> None:
    if is_up():
        return
    down()  # whatever a crash or a reboot left
    STATE.mkdir(parents=True)
    try:
        _start()
        if start([sys.executable, "-c", "from tools.lab import nodes; nodes.prepare()"], cwd=REPO).wait():
            raise LabError("Podman could not be set up in the sandbox; see its message above.")
    except BaseException:
        down()
        raise


def down() -> None:
    if pid := _init_pid():
        os.kill(pid, signal.SIGKILL)
    for cgroup in _cgroups():
        _remove_cgroup(cgroup)
    if STATE.exists():
        shutil.rmtree(STATE)


def start(command: Sequence[str], cwd: Path) -> subprocess.Popen[bytes]:
    """Start a command in the sandbox, with this Python's programs first on its PATH."""
    pid = _init_pid()
    if pid is None:
        raise LabError("The lab is not up. Run `python -m tools.lab up` first.")
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env.get("PATH", os.defpath)])
    cgroups = [cgroup / "control" if _is_v2() else cgroup for cgroup in _cgroups()]
    return subprocess.Popen(
        ["nsenter", f"--target={pid}", *NAMESPACES, "env", "-C", str(cwd), *command],
        env=env,
        preexec_fn=lambda: _join(cgroups),
    )


def _start() -> None:
    cgroups = _create_cgroups()
    script = ["bash", str(FILES / "sandbox-init.sh"), str(PID_FILE), f"{nodes.GATEWAY}/{nodes.NETWORK.prefixlen}"]
    log = STATE / "init.log"
    with log.open("w") as stream:
        subprocess.run(
            ["setsid", "--fork", "unshare", *NAMESPACES, "--fork", *script],
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            preexec_fn=lambda: _join(cgroups),
            check=True,
        )
    try:
        wait_for("the sandbox", is_up, timeout=30, interval=0.05)
    except LabError:
        raise LabError(f"The sandbox did not start:\n{log.read_text()}") from None
    if _is_v2():
        _delegate(cgroups[0])


def _init_pid() -> int | None:
    try:
        pid = int(PID_FILE.read_text())
        # After a reboot, or in a copy of the checkout, the number belongs to some other process.
        ours = CGROUP_NAME in Path(f"/proc/{pid}/cgroup").read_text()
        return pid if ours and os.readlink(f"/proc/{pid}/ns/net") else None
    except (OSError, ValueError):
        return None


def _is_v2() -> bool:
    return (CGROUP_ROOT / "cgroup.controllers").exists()


def _cgroups() -> list[Path]:
    recorded = CGROUPS_FILE.read_text().splitlines() if CGROUPS_FILE.exists() else []
    return [path for path in map(Path, recorded) if path.name == CGROUP_NAME]


def _create_cgroups() -> list[Path]:
    if _is_v2():
        # Our own cgroup has processes, so under v2 it can't pass controllers on. The root can.
        parents = [CGROUP_ROOT]
        available = (CGROUP_ROOT / "cgroup.controllers").read_text().split()
        wanted = [name for name in ("cpu", "cpuset", "memory", "pids") if name in available]
        (CGROUP_ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in wanted))
    else:
        own = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        parents = [CGROUP_ROOT / (name.removeprefix("name=") or "unified") / path[1:] for _, name, path in own]
    cgroups = [parent / CGROUP_NAME for parent in parents if parent.is_dir()]
    CGROUPS_FILE.write_text("".join(f"{cgroup}\n" for cgroup in cgroups))
    for cgroup in cgroups:
        cgroup.mkdir(exist_ok=True)
        # A new v1 cpuset has no CPUs and no memory, and takes no process until it does.
        for name in ("cpuset.cpus", "cpuset.mems"):
            if not _is_v2() and (cgroup / name).exists():
                (cgroup / name).write_text((cgroup.parent / name).read_text())
    return cgroups


def _delegate(cgroup: Path) -> None:
    """Pass a v2 cgroup's controllers to its children, which works only once it has no process of its own."""
    (cgroup / "control").mkdir(exist_ok=True)

    def delegated() -> bool:
        for pid in (cgroup / "cgroup.procs").read_text().split():
            (cgroup / "control/cgroup.procs").write_text(pid)
        controllers = (cgroup / "cgroup.controllers").read_text().split()
        (cgroup / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
        return True

    wait_for(f"the controllers of {cgroup}", delegated, timeout=10)


def _join(cgroups: Iterable[Path]) -> None:
    for cgroup in cgroups:
        (cgroup / "cgroup.procs").write_text("0")


def _remove_cgroup(cgroup: Path) -> None:
    def removed() -> bool:
        for folder, _, _ in os.walk(cgroup, topdown=False):
            with contextlib.suppress(FileNotFoundError):
                os.rmdir(folder)
        return not cgroup.exists()

    wait_for(f"the processes in {cgroup} to end", removed, timeout=60, interval=0.1)
