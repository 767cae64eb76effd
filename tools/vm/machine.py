"""The machine under QEMU's emulation. It runs in the lab's sandbox, and can reach nothing: only SSH leads in."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tools.lab.base import REPO, RUNTIME, LabError, run, wait_for
from tools.lab.nodes import SSH_CONFIG
from tools.vm import image

ADDRESS, SSH_PORT = "10.0.2.15", 2222


def new_disk(path: Path) -> Path:
    run("cp", "--sparse=always", image.folder() / "disk", path)
    return path


@contextmanager
def powered(disk: Path, console: int | IO[str], *kernel_options: str) -> Iterator[subprocess.Popen[str]]:
    """Leaving it cuts the power: what the machine's kernel has not written by then is lost."""
    if not RUNTIME.is_dir():
        raise LabError("The machine runs only in the lab's sandbox. Start this with `make vm`.")
    built = image.folder()
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "3G", "-no-reboot"),
        *("-nodefaults", "-display", "none", "-serial", "stdio", "-device", "virtio-rng"),
        *("-kernel", str(built / "kernel"), "-initrd", str(built / "initrd")),
        *("-append", " ".join(["root=/dev/vda rw console=ttyS0 quiet panic=1 mitigations=off", *kernel_options])),
        *("-drive", f"file={disk},format=raw,if=virtio"),
        *("-nic", f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{SSH_PORT}-{ADDRESS}:22"),
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=console, text=True, errors="replace") as qemu:
        try:
            yield qemu
        finally:
            qemu.kill()


def ssh_options() -> list[str]:
    return ["-F", str(SSH_CONFIG), "-i", str(image.folder() / "key"), "-p", str(SSH_PORT), "-o", "ConnectTimeout=60"]


def shell(script: str, stdin: str = "", timeout: float = 900) -> str:
    """Return the output of a script, run as root."""
    return run("ssh", *ssh_options(), "root@127.0.0.1", f"set -eu; {script}", stdin=stdin, timeout=timeout)


@contextmanager
def booted(disk: Path) -> Iterator[None]:
    """Have it running with SELinux permissive, and with the present node code and lab in /root/repo."""
    with disk.with_suffix(".log").open("w") as console, powered(disk, console, "security=selinux enforcing=0"):
        wait_for("the machine's sshd", lambda: shell("echo up"), timeout=900, interval=2)
        code = "ansible_collections/kubehosts/cluster/plugins/module_utils"
        sources = ["-C", REPO, "tools", "-C", "collections", code, "-C", image.FILES, "writes.py"]
        archive = run("sh", "-c", 'tar --exclude=__pycache__ -cz "$@" | base64', "-", *map(str, sources))
        shell("base64 -d | tar -xz -C /root/repo", stdin=archive)
        yield
