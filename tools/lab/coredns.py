"""CoreDNS as a Deployment with kubeadm's plugins, behind a Service that kube-proxy serves."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template
from typing import Any

from tools.lab import images, nodes
from tools.lab.base import FILES, wait_for
from tools.lab.cluster import Cluster

VERSION = "1.8.4"
COREFILE = (FILES / "Corefile").read_text()
# kubeadm's looks for a change every 30 s, and takes 5 s to leave.
QUICK = COREFILE.replace("reload", "reload 2s 1s").replace("lameduck 5s", "lameduck 1s")
# With these, kube-proxy changes nothing outside the node's own network namespace.
_PROXY = (
    "--kubeconfig=/etc/kubernetes/admin.conf --masquerade-all --oom-score-adj=0 --iptables-localhost-nodeports=false "
    "--conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0"
)


def program() -> Path:
    return images.from_conda("coredns", f"coredns=={VERSION}") / "bin/coredns"


def image() -> Path:
    def build(folder: Path) -> None:
        images.write_image(folder, "coredns", VERSION, {"bin/coredns": program().read_bytes()}, ["coredns"])

    return images.cached("dns-image", [program().parents[1].name], build) / "coredns.tar"


class CoreDns:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def kubectl(self, *arguments: str) -> str:
        return self._cluster.kubectl("--namespace=kube-system", *arguments)

    @property
    def corefile(self) -> str:
        return self.kubectl("get", "configmap", "coredns", "--output=jsonpath={.data.Corefile}")

    def edit(self, corefile: str) -> None:
        self.kubectl("patch", "configmap", "coredns", "--patch", json.dumps({"data": {"Corefile": corefile}}))

    def pods(self) -> list[dict[str, Any]]:
        return list(json.loads(self.kubectl("get", "pods", "--selector=k8s-app=kube-dns", "--output=json"))["items"])

    def containers(self) -> set[str]:
        """Return the IDs of its containers, which a restart changes."""
        return {one["containerID"] for pod in self.pods() for one in pod["status"]["containerStatuses"]}

    def start_afresh(self) -> None:
        self.kubectl("delete", "pods", "--selector=k8s-app=kube-dns")
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            conditions = [one for pod in self.pods() for one in pod["status"].get("conditions", ())]
            return sum((one["type"], one["status"]) == ("Ready", "True") for one in conditions) == 2

        wait_for("CoreDNS to be ready", ready, interval=0.5)


@contextmanager
def deployed(cluster: Cluster, corefile: str = COREFILE) -> Iterator[CoreDns]:
    """Have it run on the cluster's first control plane, where its clients have to be too."""
    node, dns = cluster.control_planes[0], CoreDns(cluster)
    nodes.podman("cp", image(), f"{node.name}:/root/coredns.tar")
    node.run(
        f"ctr --namespace k8s.io images import /root/coredns.tar; systemd-run --collect -u proxy kube-proxy {_PROXY}"
    )
    manifests = Template((FILES / "templates/coredns.yaml.in").read_text()).substitute(
        address=ipaddress.ip_network(cluster.service_ranges[0])[10],
        corefile=json.dumps(corefile),
        image=f"{images.REGISTRY}/coredns:{VERSION}",
        node=node.name,
    )
    try:
        cluster.kubectl("create", "--filename=-", stdin=manifests)
        dns.wait_until_ready()
        yield dns
    finally:
        cluster.kubectl("delete", "--ignore-not-found", "--cascade=foreground", "--filename=-", stdin=manifests)
        dns.kubectl("delete", "--ignore-not-found", "configmap", "kubehosts-coredns")
        node.run(f"systemctl stop proxy; kube-proxy {_PROXY} --cleanup || true")
