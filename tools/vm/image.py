"""Build the machine's disk from Debian's packages, and the lab's kubelet and images."""

from __future__ import annotations

from pathlib import Path

from tools.lab import images
from tools.lab.base import run

FILES = Path(__file__).resolve().parent / "files"


def folder() -> Path:
    """A folder with `disk`, `kernel`, `initrd` and the SSH key `key`."""
    parts = images.programs(), images.pod_images(), images.node_image().parent
    files = [FILES / "build.sh", *sorted(path for path in (FILES / "root").rglob("*") if path.is_file())]

    def build(target: Path) -> None:
        run("unshare", "--mount", "bash", FILES / "build.sh", target, *parts, timeout=3600)

    return images.cached("vm", [*(path.read_text() for path in files), parts[0].parent.name, parts[2].name], build)
