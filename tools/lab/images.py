"""Build the node image, the Kubernetes programs and the pod images, each cached under a digest of its inputs."""

from __future__ import annotations

import hashlib
import io
import json
import platform
import shutil
import sys
import tarfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tools.lab.base import CACHE, FILES, REPO, run

KUBERNETES = "1.34.3"
ETCD = "3.4.16"
CONDA_SPECS = (*(f"kubernetes-{part}=={KUBERNETES}" for part in ("server", "node", "client")), f"etcd=={ETCD}")
REGISTRY = "lab.invalid"


def node_image() -> Path:
    """A Debian root filesystem, as a tar file."""
    script = FILES / "build-node.sh"

    def build(folder: Path) -> None:
        run("unshare", "--mount", "bash", script, folder / "rootfs.tar", timeout=1800)

    files = [script, *sorted(path for path in (FILES / "node").rglob("*") if path.is_file())]
    return cached("node", [f"{path.relative_to(FILES)}\n{path.read_text()}" for path in files], build) / "rootfs.tar"


def programs() -> Path:
    """A folder with kubeadm, kubelet, kubectl, the control plane and etcd."""
    return from_conda("kubernetes", *CONDA_SPECS) / "bin"


def oldest_python() -> Path:
    """An installation of the oldest Python that the modules support."""
    return from_conda("python", "python=3.8")


def newer_cloud_init() -> Path:
    """A package of a cloud-init that, unlike the image's, saves the configuration that it has merged."""
    script = FILES / "fetch-cloud-init.sh"

    def build(folder: Path) -> None:
        run("bash", script, folder)

    return cached("cloud-init", [script.read_text()], build) / "cloud-init.deb"


def pod_images() -> Path:
    """A folder of archives for `ctr images import`."""
    rootfs, binaries = node_image(), programs()

    def build(folder: Path) -> None:
        with tarfile.open(rootfs) as debian:
            busybox = {"bin/busybox": _extract(debian, "/bin/busybox")}
            loader_path = "lib64/ld-linux-x86-64.so.2" if _architecture() == "amd64" else "lib/ld-linux-aarch64.so.1"
            # conda-forge's programs need no library, but they do name a loader.
            loader = {loader_path: _extract(debian, f"-linux-gnu/{Path(loader_path).name}")}
        write_image(folder, "pause", "3.10.1", busybox, ["/bin/busybox", "sleep", "2147483647"])
        write_image(folder, "busybox", "1", busybox, ["/bin/busybox"])
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"):
            files = {f"bin/{name}": (binaries / name).read_bytes(), **loader}
            write_image(folder, name, ETCD if name == "etcd" else f"v{KUBERNETES}", files, [name])

    return cached("pods", [rootfs.parent.name, binaries.parent.name, Path(__file__).read_text()], build)


def from_conda(name: str, *specs: str) -> Path:
    def build(folder: Path) -> None:
        run("env", "-C", REPO, sys.executable, "-m", "tools.conda", folder, *specs, timeout=1800)
        # Nodes mount it read-only, so they could not keep what they compile.
        for library in folder.glob("lib/python3.?"):
            run(folder / "bin/python", "-m", "compileall", "-q", "-x", "test|lib2to3|site-packages", library)

    return cached(name, specs, build)


def cached(name: str, inputs: Sequence[str], build: Callable[[Path], None]) -> Path:
    folder = CACHE / f"{name}-{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]}"
    if not (folder / ".complete").exists():
        print(f"lab: building {folder.name}", file=sys.stderr)
        for outdated in CACHE.glob(f"{name}-*"):
            shutil.rmtree(outdated)
        folder.mkdir(parents=True)
        build(folder)
        (folder / ".complete").touch()
    return folder


def _architecture() -> str:
    return "arm64" if platform.machine() == "aarch64" else "amd64"


def _extract(archive: tarfile.TarFile, suffix: str) -> bytes:
    member = next(member for member in archive if member.isfile() and member.name.endswith(suffix))
    stream = archive.extractfile(member)
    return stream.read() if stream else b""


def _tar(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def write_image(folder: Path, name: str, tag: str, files: Mapping[str, bytes], entrypoint: Sequence[str]) -> None:
    layer = _tar(files)
    config = {
        "architecture": _architecture(),
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Entrypoint": entrypoint},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [f"{REGISTRY}/{name}:{tag}"], "Layers": ["layer.tar"]}]
    parts = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    (folder / f"{name}.tar").write_bytes(_tar({"layer.tar": layer, **parts}))
