"""A kubeadm cluster of lab nodes behind HAProxy. It starts with one control plane and one worker, and can grow."""

from __future__ import annotations

import dataclasses
import functools
import json
from string import Template

from tools.lab import images, nodes
from tools.lab.base import FILES, RUNTIME, run, wait_for
from tools.lab.nodes import Node

LB = Node("lb", "10.98.0.10")
CP1, CP2, CP3 = CONTROL_PLANES = tuple(Node(f"cp{number}", f"10.98.0.1{number}", systemd=True) for number in (1, 2, 3))
W1, W2, W3, W4 = WORKERS = tuple(Node(f"w{number}", f"10.98.0.2{number}", systemd=True) for number in (1, 2, 3, 4))
NODES = (LB, *CONTROL_PLANES, *WORKERS)

LB_PORT = 6443
LB_STATS_PORT = 8404
# Neither of these is the default, so that nothing passes by assuming one.
APISERVER_PORT = 8443
KUBELET_ROOTS = {W1: "/srv/kubelet"}
# These run the modules on the oldest Python, and the others on Debian's.
PYTHONS = dict.fromkeys((CP1, W1), "/opt/python/bin/python3.8")
ADMIN_CONF = RUNTIME / "admin.conf"


def create() -> None:
    nodes.remove(*NODES)
    nodes.start(LB)
    LB.spawn("nameserver.py", LB.address)
    nodes.each(_boot, (CP1, W1))
    CP1.write("/root/kubeadm.yaml", _render("kubeadm-init.yaml.in", CP1))
    CP1.run("kubeadm init phase certs all --config /root/kubeadm.yaml")
    _start_load_balancer()
    CP1.run("kubeadm init --config /root/kubeadm.yaml --upload-certs")
    ADMIN_CONF.write_text(CP1.read("/etc/kubernetes/admin.conf"))
    _join(W1)


def join(node: Node) -> None:
    """Add a control plane or a worker. No other node learns its name."""
    _boot(node)
    _join(node)


def leave(worker: Node) -> None:
    nodes.remove(worker)
    kubectl("delete", "node", worker.name)


def members() -> list[Node]:
    names = kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.name}").split()
    return [node for node in NODES if node.name in names]


def wait_until_serving(*control_planes: Node) -> None:
    """Wait until these apiservers are ready, and the load balancer knows it."""

    def admitted(node: Node) -> bool:
        kubectl("get", "--raw=/readyz", via=node)
        rows = [line.split(",") for line in LB.run(f"curl -sf 'http://{LB.address}:{LB_STATS_PORT}/;csv'").splitlines()]
        return any(row[1] == node.name and row[rows[0].index("status")] == "UP" for row in rows)

    for node in control_planes:
        wait_for(f"the apiserver on {node.name}", functools.partial(admitted, node), interval=0.5)


def kubectl(*arguments: str, via: Node | None = None, stdin: str = "") -> str:
    """Run kubectl through the load balancer, or through the apiserver of `via`."""
    options = [f"--kubeconfig={ADMIN_CONF}", f"--cache-dir={RUNTIME / 'kubectl'}"]
    if via:
        options.append(f"--server=https://{via.address}:{APISERVER_PORT}")
    return run(images.programs() / "kubectl", *options, *arguments, stdin=stdin, timeout=120)


def _boot(node: Node) -> None:
    volumes = (
        # Overlay mounts and subPath mounts need a real file system under them.
        "/var/lib/containerd",
        _kubelet_root(node),
        f"{images.programs()}:/usr/local/bin:ro",
        f"{images.oldest_python()}:/opt/python:ro",
        f"{images.pod_images()}:/lab/images:ro",
        f"{FILES / 'kubernetes'}:/lab/files:ro",
    )
    nodes.recreate(dataclasses.replace(node, volumes=volumes))
    wanted = "*" if node in CONTROL_PLANES else "{pause,busybox}"
    node.run(f"""
        echo '{node.address} {node.name}' >>/etc/hosts
        echo 'nameserver {LB.address}' >/etc/resolv.conf
        cp -r --no-preserve=mode /lab/files/. /
        systemctl daemon-reload
        systemctl enable kubelet
        systemctl enable --now containerd
        for image in /lab/images/{wanted}.tar; do ctr --namespace k8s.io images import "$image"; done
    """)


def _join(node: Node) -> None:
    config = _render("kubeadm-join.yaml.in", node)
    if node in CONTROL_PLANES:
        config += _render("kubeadm-join-control-plane.yaml.in", node)
    node.write("/root/kubeadm.yaml", config)
    node.run("kubeadm join --config /root/kubeadm.yaml")
    wait_for(f"{node.name} to be Ready", lambda: _is_ready(node), interval=1)
    if node in CONTROL_PLANES:
        wait_until_serving(node)


def _is_ready(node: Node) -> bool:
    conditions = json.loads(kubectl("get", "node", node.name, "--output=json"))["status"]["conditions"]
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


def _start_load_balancer() -> None:
    # The health checks sign in, so that they also pass on an apiserver with anonymous auth off.
    pki = "/etc/kubernetes/pki"
    LB.write("/etc/haproxy/client.pem", CP1.run(f"cat {pki}/apiserver-kubelet-client.{{crt,key}}"))
    LB.write("/etc/haproxy/ca.crt", CP1.read(f"{pki}/ca.crt"))
    servers = "".join(f"  server {node.name} {node.address}:{APISERVER_PORT}\n" for node in CONTROL_PLANES)
    LB.write("/etc/haproxy/haproxy.cfg", _render("haproxy.cfg", LB) + servers)
    LB.run("haproxy -D -f /etc/haproxy/haproxy.cfg")


def _kubelet_root(node: Node) -> str:
    return KUBELET_ROOTS.get(node, "/var/lib/kubelet")


def _render(name: str, node: Node) -> str:
    return Template((FILES / "templates" / name).read_text()).substitute(
        address=node.address,
        apiserver_port=APISERVER_PORT,
        endpoint=f"{LB.address}:{LB_PORT}",
        etcd=images.ETCD,
        kubelet_root=_kubelet_root(node),
        kubernetes=images.KUBERNETES,
        registry=images.REGISTRY,
        stats=f"{LB.address}:{LB_STATS_PORT}",
    )
