"""Pods for tests to look through, and faults for them to cause."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tools.lab import cluster, images
from tools.lab.base import wait_for
from tools.lab.nodes import Node

MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"


@dataclass(frozen=True)
class Pod:
    """A busybox pod that logs "hello" and sleeps."""

    name: str
    node: Node
    host_network: bool = True
    # (volume, volume mount) pairs, without their names.
    mounts: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]] = ()
    spec: Mapping[str, Any] = field(default_factory=dict)
    container: Mapping[str, Any] = field(default_factory=dict)

    def manifest(self) -> dict[str, Any]:
        container = {
            "name": "main",
            "image": f"{images.REGISTRY}/busybox:1",
            "args": ["sh", "-c", "echo hello; trap exit TERM; busybox sleep 86400 & wait"],
            "volumeMounts": [{"name": f"v{index}", **mount} for index, (_, mount) in enumerate(self.mounts)],
            **self.container,
        }
        spec = {
            "nodeName": self.node.name,
            "hostNetwork": self.host_network,
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 1,
            "containers": [container],
            "volumes": [{"name": f"v{index}", **volume} for index, (volume, _) in enumerate(self.mounts)],
            **self.spec,
        }
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": self.name}, "spec": spec}

    def run(self, script: str) -> str:
        """Run a script through the node's runtime, which works whatever the apiservers can resolve."""
        labels = f'labels."io.kubernetes.pod.name"=={self.name},labels."io.cri-containerd.kind"==container'
        return self.node.run(
            f"""
            container=$(ctr --namespace k8s.io containers list --quiet '{labels}')
            ctr --namespace k8s.io tasks exec --exec-id "test-$$" "$container" busybox sh -c "$(cat)" </dev/null
            """,
            stdin=script,
        )

    def resolve(self, name: str) -> str:
        """Return the address that the pod's C library finds, or nothing."""
        return self.run(f"busybox ping -c1 -W1 -w1 {name} 2>&1 | busybox sed -n '1s/^PING.*(\\(.*\\)).*/\\1/p'").strip()


def start(*pods: Pod) -> None:
    kubectl = cluster.of(pods[0].node).kubectl
    listed = {"apiVersion": "v1", "kind": "List", "items": [pod.manifest() for pod in pods]}
    kubectl("create", "--filename=-", stdin=json.dumps(listed))
    kubectl("wait", "--for=condition=Ready", "--timeout=110s", *(f"pod/{pod.name}" for pod in pods))


def delete(*pods: Pod) -> None:
    cluster.of(pods[0].node).kubectl("delete", "pod", "--ignore-not-found", *(pod.name for pod in pods))


def edit_hosts(node: Node, script: str, copies: bool = False) -> None:
    """Run sed on the node's hosts file, and perhaps on kubelet's copies, keeping their inodes."""
    found = "$(grep -ls 'hosts file (host network)' /{var/lib,srv}/kubelet/pods/*/etc-hosts)" if copies else ""
    node.run(f"""
        for file in /etc/hosts {found}; do
            text=$(sed -E {shlex.quote(script)} "$file")
            echo "$text" >"$file"
        done
    """)


def apiserver_hosts(node: Node) -> str:
    return node.run("cat /proc/$(pidof kube-apiserver)/root/etc/hosts")


def stop_apiserver(node: Node) -> str:
    """Take the static pod away, and return its manifest.

    This does not leave the pod to kubelet, which ends none until it has heard from its apiserver. A kubelet that has
    only just started would never hear from it again.
    """
    manifest = node.read(MANIFEST)
    node.run(f"systemctl stop kubelet; rm {MANIFEST}")

    def gone() -> bool:
        label = f'labels."io.kubernetes.pod.name"==kube-apiserver-{node.name}'
        containers = node.run(f"ctr --namespace k8s.io containers list --quiet '{label}'").split()
        tasks = set(containers) & set(node.run("ctr --namespace k8s.io tasks list --quiet").split())
        for task in tasks:
            node.run(f"ctr --namespace k8s.io tasks kill --signal KILL {task}")
        return not tasks

    wait_for(f"the apiserver's pod on {node.name} to end", gone, interval=0.5)
    node.run("systemctl start kubelet; until pidof -q kubelet; do sleep 0.05; done")
    return manifest


def start_apiserver(node: Node, manifest: str) -> None:
    node.write("/root/kube-apiserver.yaml", manifest)
    # A new kubelet has no back-off to wait out.
    node.run(f"mv /root/kube-apiserver.yaml {MANIFEST}; systemctl restart kubelet")
    cluster.of(node).wait_until_serving(node)


@contextmanager
def apiserver_down(node: Node) -> Iterator[None]:
    manifest = stop_apiserver(node)
    try:
        yield
    finally:
        start_apiserver(node, manifest)


@contextmanager
def apiservers_refusing(control_planes: Sequence[Node]) -> Iterator[None]:
    """They take no new connection, from their own node either. That is quicker to undo than a stop."""
    rule = f"INPUT -p tcp --syn --dport {cluster.APISERVER_PORT} -j REJECT --reject-with tcp-reset"
    for node in control_planes:
        node.run(f"iptables -A {rule}")
    try:
        yield
    finally:
        for node in control_planes:
            node.run(f"iptables -D {rule}")


@contextmanager
def ssh_refused(node: Node) -> Iterator[None]:
    rule = "INPUT -p tcp --dport 22 -j REJECT --reject-with tcp-reset"
    node.run(f"iptables -A {rule}")
    try:
        yield
    finally:
        node.run(f"iptables -D {rule}")
