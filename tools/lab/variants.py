"""Clusters that differ from the usual ones: in their Kubernetes, their Debian or their layout. CI builds none."""

from __future__ import annotations

import dataclasses
import json
import shlex
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from tools.lab import images, nodes
from tools.lab.base import FILES, run, wait_for
from tools.lab.cluster import APISERVER_PORT, Cluster
from tools.lab.nodes import Node

_OLDEST, _PREVIOUS = "1.17.2", "1.33.4"
_CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
_DEBIAN_13_IMAGE = f"{nodes.IMAGE}-trixie"
_NEWER_IMAGE = f"{nodes.IMAGE}-newer"
_MIRROR = "http://deb.debian.org/debian"
_NEWER_ETCD = "3.5.0"
_Layout = tuple[str, Node, tuple[Node, ...], Node, tuple[Node]]


def programs(release: str) -> Path:
    specs = (f"kubernetes-{part}=={release}" for part in ("server", "node"))
    return images.from_conda(f"release{release}", *specs) / "bin"


def pod_images(release: str) -> Path:
    usual, binaries = images.pod_images(), programs(release)

    def build(folder: Path) -> None:
        for name in ("pause", "busybox", "etcd"):
            shutil.copy(usual / f"{name}.tar", folder)
        # Without this file, a program built with Go before 1.16 asks DNS first.
        base = {"etc/nsswitch.conf": b"hosts: files dns\n", **_c_library(images.node_image())}
        for name in _CONTROL_PLANE:
            files = {f"bin/{name}": (binaries / name).read_bytes(), **base}
            images.write_image(folder, name, f"v{release}", files, [name])

    return images.cached(f"images{release}", [usual.name, binaries.parent.name], build)


def debian_13() -> Path:
    """The usual node image, built from the next Debian."""
    return _node_image("trixie", [], [])


def newer_parts() -> Path:
    """That image with parts of Debian's testing release. Not its systemd, which refuses a machine with cgroup v1."""
    parts: tuple[str, ...] = ("containerd", "etcd-server", "python3.14", "runc", "rust-coreutils", "sudo-rs")
    # Those need its C library, and these go with that.
    parts += ("libc6", "libc-bin", "libc-l10n", "locales", "base-files")
    script = (FILES / "use-newer-parts.sh").read_text()
    options = [
        '--aptopt=APT::Default-Release "trixie"',
        f'--customize-hook=chroot "$1" bash -c {shlex.quote(script)}',
        f"--include={' '.join(f'{part}/testing' for part in parts)}",
    ]
    keyring = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
    # The index of testing is valid for only a week, and a mirror's may be older. Its signature is checked all the same.
    sources = [f"deb [{keyring}] {_MIRROR} trixie main", f"deb [{keyring} check-valid-until=no] {_MIRROR} testing main"]
    return _node_image("newer", options, sources)


def _node_image(name: str, options: Sequence[str], sources: Sequence[str]) -> Path:
    """Build from Debian 13, with more options and other sources for mmdebstrap."""
    script = FILES / "build-node.sh"

    def build(folder: Path) -> None:
        text = script.read_text().replace('bookworm "$1"', f'{shlex.join(options)} trixie "$1" {shlex.join(sources)}')
        run("unshare", "--mount", "bash", "-c", text, script, folder / "rootfs.tar", timeout=1800)

    return images.cached(name, [images.node_image().parent.name, *options, *sources], build) / "rootfs.tar"


def newer_pod_images() -> Path:
    """The usual ones, and Debian's etcd under the tag 3.5.0, whatever its last number is."""
    usual, rootfs = images.pod_images(), newer_parts()

    def build(folder: Path) -> None:
        shutil.copytree(usual, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".complete"))
        with tarfile.open(rootfs) as debian:
            stream = debian.extractfile("./usr/bin/etcd")
            files = {"bin/etcd": stream.read() if stream else b"", **_c_library(rootfs)}
        images.write_image(folder, "etcd", _NEWER_ETCD, files, ["etcd"])

    return images.cached("etcd35", [usual.name, rootfs.parent.name], build)


def _c_library(rootfs: Path) -> dict[str, bytes]:
    """Return what programs that are not built statically are linked to, by its path in an image."""
    found = {}
    with tarfile.open(rootfs) as debian:
        for member in debian:
            name = Path(member.name).name
            if name.startswith(("ld-linux", "libc.so", "libdl.so", "libpthread.so")) and member.isfile():
                stream = debian.extractfile(member)
                found[f"{'lib64' if 'x86-64' in name else 'lib'}/{name}"] = stream.read() if stream else b""
    return found


@dataclasses.dataclass(frozen=True)
class _Reconfigured(Cluster):
    """A cluster whose configuration for kubeadm is the usual one, as `_adjust` changes it."""

    def _adjust(self, document: dict[str, Any], node: Node) -> None:
        raise NotImplementedError

    def _render(self, name: str, node: Node) -> str:
        text = super()._render(name, node)
        if name not in ("kubeadm-init.yaml.in", "kubeadm-join.yaml.in"):
            return text
        # Through JSON, so that no two parts of a document are one object.
        documents = json.loads(json.dumps(list(yaml.safe_load_all(text))))
        for document in documents:
            self._adjust(document, node)
        return yaml.safe_dump_all(documents)


@dataclasses.dataclass(frozen=True)
class OtherRelease(_Reconfigured):
    release: str

    def _release_volumes(self) -> list[str]:
        return [
            f"{programs(self.release)}:/usr/local/bin:ro",
            f"{pod_images(self.release)}:/lab/images:ro",
            f"{images.programs()}:/lab/usual/bin:ro",
            f"{images.pod_images()}:/lab/usual/images:ro",
        ]

    def _adjust(self, document: dict[str, Any], node: Node) -> None:
        if document["kind"] == "ClusterConfiguration":
            document["kubernetesVersion"] = f"v{self.release}"

    def upgrade(self, coredns_tag: str) -> str:
        """Upgrade to the usual release with kubeadm, CoreDNS's Deployment and Corefile too. Return what it printed."""
        (first,) = self.control_planes
        path = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
        stored = yaml.safe_load(self.request("GET", path)["data"]["ClusterConfiguration"])
        patch = {"data": {"ClusterConfiguration": yaml.safe_dump({**stored, "dns": {"imageTag": coredns_tag}})}}
        self.kubectl("--namespace=kube-system", "patch", "configmap", "kubeadm-config", "--patch", json.dumps(patch))
        # The pod network does not span nodes, so the new CoreDNS pods must stay on the node that has their clients.
        self.kubectl("cordon", self.worker.name)
        first.run('for image in /lab/usual/images/kube-*.tar; do ctr --namespace k8s.io images import "$image"; done')
        printed = ""
        # The check CreateJob runs /pause, which the lab's pause image does not have.
        for node, command in ((first, f"apply v{images.KUBERNETES} --yes"), (self.worker, "node")):
            printed += node.run(f"""
                mount --bind /lab/usual/bin /usr/local/bin
                kubeadm upgrade {command} --etcd-upgrade=false --patches=/etc/kubeadm-patches \\
                    --ignore-preflight-errors=SystemVerification,CreateJob 2>&1
                systemctl restart kubelet
            """)
        wait_for("the new kubelets", lambda: self.versions() == {f"v{images.KUBERNETES}"}, interval=1)
        self.wait_until_serving(first)
        return printed

    def versions(self) -> set[str]:
        """Return the releases of the apiserver and the kubelets."""
        kubelets = [
            one["status"]["nodeInfo"]["kubeletVersion"] for one in self.request("GET", "/api/v1/nodes")["items"]
        ]
        return {one.partition("-")[0] for one in (self.request("GET", "/version")["gitVersion"], *kubelets)}


@dataclasses.dataclass(frozen=True)
class OldestRelease(OtherRelease):
    """Its kubeadm reads the format v1beta2, and has no patches."""

    def _kubeadm(self, node: Node, command: str) -> None:
        # Its preflight needs crictl, which neither Debian nor conda-forge has.
        skipped = {"init --upload-certs": "preflight,addon", "join": "preflight"}.get(command)
        super()._kubeadm(node, f"{command} --skip-phases={skipped}" if skipped else command)

    def _adjust(self, document: dict[str, Any], node: Node) -> None:
        super()._adjust(document, node)
        document["apiVersion"] = document["apiVersion"].replace("v1beta4", "v1beta2")
        for newer in ("patches", "skipPhases", "encryptionAlgorithm", "dns", "proxy", "localStorageCapacityIsolation"):
            document.pop(newer, None)
        if "nodeRegistration" in document:
            document["nodeRegistration"] = {"criSocket": "/run/containerd/containerd.sock"}
        if document["kind"] == "ClusterConfiguration":
            parts = (document["etcd"]["local"], *map(document.get, ("apiServer", "controllerManager", "scheduler")))
            for part in filter(None, parts):
                part["extraArgs"] = {argument["name"]: argument["value"] for argument in part["extraArgs"]}
        if document["kind"] == "KubeletConfiguration":
            document["featureGates"] = {"LocalStorageCapacityIsolation": False}


def _import_debian_13(rootfs: Path, name: str) -> None:
    # From 256 on, systemd wants to be told to run on a machine with cgroup v1.
    allow_v1 = "ENV SYSTEMD_PROC_CMDLINE=SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"
    nodes.podman("import", "--quiet", "--change", allow_v1, rootfs, name)


@dataclasses.dataclass(frozen=True)
class Debian13(Cluster):
    def create(self) -> None:
        _import_debian_13(debian_13(), _DEBIAN_13_IMAGE)
        super().create()


@dataclasses.dataclass(frozen=True)
class NewerParts(_Reconfigured):
    def create(self) -> None:
        _import_debian_13(newer_parts(), _NEWER_IMAGE)
        super().create()

    def _release_volumes(self) -> list[str]:
        return [f"{images.programs()}:/usr/local/bin:ro", f"{newer_pod_images()}:/lab/images:ro"]

    def _adjust(self, document: dict[str, Any], node: Node) -> None:
        if document["kind"] == "ClusterConfiguration":
            document["etcd"]["local"]["imageTag"] = _NEWER_ETCD


@dataclasses.dataclass(frozen=True)
class KubesprayLayout(_Reconfigured):
    """What differs in a cluster that Kubespray builds with no load balancer of the user's.

    etcd is a unit on the first control plane, whose address is also the cluster's endpoint. Each worker reaches the
    apiservers through a proxy pod of its own. The lab's load balancer serves only as the name server and an observer.
    """

    @property
    def _etcd_url(self) -> str:
        return f"http://{self.control_planes[0].endpoint(2379)}"

    def _adjust(self, document: dict[str, Any], node: Node) -> None:
        endpoint = self.control_planes[0].endpoint(APISERVER_PORT)
        if document["kind"] == "ClusterConfiguration":
            document.update(controlPlaneEndpoint=endpoint, certificatesDir="/etc/kubernetes/ssl")
            document["etcd"] = {"external": {"endpoints": [self._etcd_url]}}
            document["apiServer"]["certSANs"] = ["127.0.0.1"]
            document["apiServer"]["extraArgs"].append({"name": "bind-address", "value": "::"})
        if document["kind"] == "JoinConfiguration":
            document["discovery"]["bootstrapToken"]["apiServerEndpoint"] = endpoint
        if "nodeRegistration" in document:
            document["nodeRegistration"]["ignorePreflightErrors"].append("ExternalEtcdVersion")

    def boot(self, node: Node) -> None:
        super().boot(node)
        # Kubespray gives a node no line for its own name.
        node.write("/etc/hosts", (FILES / "node/etc/hosts").read_text())
        node.run("mkdir -p /etc/kubernetes/ssl; ln -s /etc/kubernetes/ssl /etc/kubernetes/pki")
        if node == self.control_planes[0]:
            node.run(f"""
                systemd-run --unit=etcd --service-type=notify --setenv=GOMAXPROCS=1 etcd --data-dir=/var/lib/etcd \\
                    --unsafe-no-fsync --listen-client-urls={self._etcd_url} --advertise-client-urls={self._etcd_url}
            """)

    def run_join(self, node: Node) -> None:
        super().run_join(node)
        if node in self.control_planes:
            return
        proxy = f"127.0.0.1:{APISERVER_PORT}"
        lines = ["global", "maxconn 100", "listen api", f"bind {proxy}", "retries 3", "option redispatch 1"]
        lines += [f"server {one.name} {one.endpoint(APISERVER_PORT)}" for one in self.control_planes]
        node.write("/etc/haproxy/haproxy.cfg", "".join(f"{line}\n" for line in lines))
        node.write("/etc/kubernetes/manifests/haproxy.yml", self._render("haproxy-pod.yaml.in", node))
        wait_for(f"the proxy on {node.name}", lambda: node.run(f"curl -sSfk https://{proxy}/readyz"), interval=1)
        node.run(f"sed -i 's|server: .*|server: https://{proxy}|' /etc/kubernetes/kubelet.conf")
        node.run("systemctl restart kubelet")


def _layout(name: str, subnet: int, control_planes: int = 1, image: str = nodes.IMAGE) -> _Layout:
    """Return a cluster's name, load balancer, control planes, worker and spare worker."""

    def member(role: str, number: int) -> Node:
        return Node(f"{name}-{role}", f"10.98.{subnet}.{number}", systemd=True, image=image)

    planes = tuple(member(f"cp{number}", 10 + number) for number in range(1, control_planes + 1))
    return name, Node(f"{name}-lb", f"10.98.{subnet}.10"), planes, member("w1", 21), (member("w2", 22),)


OLDEST = OldestRelease(*_layout("oldest", 6), release=_OLDEST)
PREVIOUS = OtherRelease(*_layout("previous", 7), release=_PREVIOUS)
DEBIAN_13 = Debian13(*_layout("trixie", 8, image=_DEBIAN_13_IMAGE))
NEWER_PARTS = NewerParts(*_layout("newer", 10, image=_NEWER_IMAGE))
KUBESPRAY = KubesprayLayout(*_layout("spray", 9, control_planes=2))


if __name__ == "__main__":
    # These need the network, which the sandbox lacks.
    pod_images(_OLDEST)
    pod_images(_PREVIOUS)
    debian_13()
    newer_pod_images()
