"""kubeadm clusters of lab nodes behind HAProxy: SINGLE has one control plane, TRIPLE three, and DUAL both families."""

from __future__ import annotations

import base64
import dataclasses
import functools
import json
import re
import ssl
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from string import Template
from typing import Any

from tools.lab import images, nodes
from tools.lab.base import FILES, RUNTIME, LabError, run, wait_for
from tools.lab.nodes import Node

CP1, CP2, CP3 = CONTROL_PLANES = tuple(Node(f"cp{number}", f"10.98.0.1{number}", systemd=True) for number in (1, 2, 3))
W1, W2, W3, W4 = (Node(f"w{number}", f"10.98.0.2{number}", systemd=True) for number in (1, 2, 3, 4))
SOLO = Node("solo", "10.98.2.11", systemd=True)
WA, WB = Node("wa", "10.98.2.21", systemd=True), Node("wb", "10.98.2.22", systemd=True)
D1, D2, DW = (
    Node(name, f"fd00:98::a62:4{end}", systemd=True, dual_stack=True)
    for name, end in (("d1", "0b"), ("d2", "0c"), ("dw", "15"))
)
ONLY6 = Node("only6", "fd00:98::a62:416", systemd=True)

LB_PORT = 6443
LB_STATS_PORT = 8404
# Neither of these is the default, so that nothing passes by assuming one.
APISERVER_PORT = 8443
KUBELET_ROOTS = dict.fromkeys((W1, WA), "/srv/kubelet")
# These run the modules on the oldest Python, and the others on Debian's.
PYTHONS = dict.fromkeys((CP1, SOLO, WA), "/opt/python/bin/python3.8")
_CNI = "/etc/cni/net.d/10-lab.conflist"
_CLUSTER_OF: dict[Node, Cluster] = {}


@dataclasses.dataclass(frozen=True)
class Cluster:
    name: str
    # Also the name server, which knows no names.
    lb: Node
    control_planes: Sequence[Node]
    worker: Node
    # Workers that a test may join.
    spares: Sequence[Node]

    def __post_init__(self) -> None:
        _CLUSTER_OF.update(dict.fromkeys((*self.members, *self.spares), self))

    @property
    def members(self) -> list[Node]:
        return [*self.control_planes, self.worker]

    @property
    def service_ranges(self) -> list[str]:
        return ["fd00:233::/112", "10.233.0.0/18"] if self.lb.ipv6 else ["10.233.0.0/18"]

    @property
    def admin_conf(self) -> Path:
        return RUNTIME / f"{self.name}.conf"

    def exists(self) -> bool:
        return (RUNTIME / f"{self.name}.built").exists()

    def create(self) -> None:
        """No node learns another's name."""
        self.destroy()
        first, *others = self.control_planes

        def bring_up(node: Node) -> None:
            self.boot(node)
            if node == first:
                self._init(first)

        nodes.each(bring_up, self.members)
        # etcd takes one new member at a time.
        nodes.each(lambda queue: list(map(self.run_join, queue)), ([self.worker], others))
        wait_for("the default service account", lambda: self.kubectl("get", "serviceaccount", "default"))
        (RUNTIME / f"{self.name}.built").touch()

    def destroy(self) -> None:
        nodes.remove(self.lb, *self.members, *self.spares)
        for path in RUNTIME.glob(f"{self.name}.*"):
            path.unlink()

    def join(self, worker: Node) -> None:
        self.boot(worker)
        self.run_join(worker)

    def wait_until_serving(self, *control_planes: Node) -> None:
        """Wait until these apiservers are ready, and the load balancer knows it."""

        def admitted(node: Node) -> bool:
            self.request("GET", "/readyz", node)
            table = self._lb_statistics()
            rows = [line.split(",") for line in table.splitlines()]
            return any(row[1] == node.name and row[rows[0].index("status")] == "UP" for row in rows)

        for node in control_planes:
            wait_for(f"the apiserver on {node.name}", functools.partial(admitted, node))

    def kubectl(self, *arguments: str, via: Node | None = None, stdin: str = "") -> str:
        """Run kubectl through the load balancer, or through the apiserver of `via`."""
        options = [f"--kubeconfig={self.admin_conf}", f"--cache-dir={RUNTIME / 'kubectl'}"]
        if via:
            options.append(f"--server=https://{via.endpoint(APISERVER_PORT)}")
        return run(images.programs() / "kubectl", *options, *arguments, stdin=stdin, timeout=120)

    def request(self, method: str, path: str, via: Node | None = None) -> Any:
        """Return an apiserver's answer, or None for a 404. This takes a fraction of kubectl's time."""
        address = (via or self.control_planes[0]).address
        with closing(HTTPSConnection(address, APISERVER_PORT, context=self.tls(), timeout=30)) as connection:
            connection.request(method, path)
            response = connection.getresponse()
            body = response.read().decode()
        if response.status not in (200, 404):
            raise LabError(f"{method} {path} on {address} gave {response.status}: {body}")
        return None if response.status == 404 else json.loads(body) if body.startswith("{") else body

    def tls(self) -> ssl.SSLContext:
        """Return a context that signs in as the administrator."""
        context, pem = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), RUNTIME / f"{self.name}.tls"
        context.load_verify_locations(pem)
        context.load_cert_chain(pem)
        return context

    def ready_nodes(self) -> dict[str, bool]:
        return {
            node["metadata"]["name"]: any(
                (one["type"], one["status"]) == ("Ready", "True") for one in node["status"]["conditions"]
            )
            for node in self.request("GET", "/api/v1/nodes")["items"]
        }

    def _release_volumes(self) -> list[str]:
        return [f"{images.programs()}:/usr/local/bin:ro", f"{images.pod_images()}:/lab/images:ro"]

    def _kubeadm(self, node: Node, command: str) -> None:
        node.run(f"kubeadm {command} --config /root/kubeadm.yaml")

    def boot(self, node: Node) -> None:
        volumes = (
            # Overlay mounts and subPath mounts need a real file system under them.
            "/var/lib/containerd",
            kubelet_root(node),
            *self._release_volumes(),
            f"{images.oldest_python()}:/opt/python:ro",
            f"{FILES / 'kubernetes'}:/lab/files:ro",
        )
        nodes.recreate(dataclasses.replace(node, volumes=volumes))
        wanted = "*" if node in self.control_planes else "{pause,busybox}"
        node.run(f"""
            echo '{node.address} {node.name}' >>/etc/hosts
            echo 'nameserver {self.lb.address}' >/etc/resolv.conf
            cp -r --no-preserve=mode /lab/files/. /
            systemctl daemon-reload
            systemctl enable kubelet
            systemctl enable --now containerd
            for image in /lab/images/{wanted}.tar; do ctr --namespace k8s.io images import "$image"; done
        """)
        if node.ipv6:
            network = json.loads(node.read(_CNI))
            network["plugins"][0]["ipam"]["ranges"] = [[{"subnet": "fd00:244::/64"}]]
            node.write(_CNI, json.dumps(network))

    def _init(self, node: Node) -> None:
        node.write("/root/kubeadm.yaml", self._render("kubeadm-init.yaml.in", node))
        self._kubeadm(node, "init phase certs all")
        self._start_load_balancer(node)
        self._kubeadm(node, "init --upload-certs")
        self.admin_conf.write_text(node.read("/etc/kubernetes/admin.conf"))
        # The certificate and its key, and then the authority.
        fields = ("client-certificate", "client-key", "certificate-authority")
        encoded = dict(re.findall(r"(\S+)-data: (\S+)", self.admin_conf.read_text()))
        (RUNTIME / f"{self.name}.tls").write_bytes(b"".join(base64.b64decode(encoded[field]) for field in fields))

    def run_join(self, node: Node) -> None:
        config = self._render("kubeadm-join.yaml.in", node)
        if node in self.control_planes:
            config += self._render("kubeadm-join-control-plane.yaml.in", node)
        node.write("/root/kubeadm.yaml", config)
        self._kubeadm(node, "join")
        wait_for(f"{node.name} to be Ready", lambda: self.ready_nodes().get(node.name))
        if node in self.control_planes:
            self.wait_until_serving(node)

    def _start_load_balancer(self, first: Node) -> None:
        lb, pki = self.lb, "/etc/kubernetes/pki"
        nodes.start(lb)
        lb.spawn("nameserver.py", lb.address)
        # The health checks sign in, so that they also pass on an apiserver with anonymous auth off.
        lb.write("/etc/haproxy/client.pem", first.run(f"cat {pki}/apiserver-kubelet-client.{{crt,key}}"))
        lb.write("/etc/haproxy/ca.crt", first.read(f"{pki}/ca.crt"))
        servers = "".join(f"  server {node.name} {node.endpoint(APISERVER_PORT)}\n" for node in self.control_planes)
        lb.write("/etc/haproxy/haproxy.cfg", self._render("haproxy.cfg", lb) + servers)
        lb.run("haproxy -D -f /etc/haproxy/haproxy.cfg")

    def _lb_statistics(self) -> str:
        with closing(HTTPConnection(self.lb.address, LB_STATS_PORT, timeout=10)) as connection:
            connection.request("GET", "/;csv")
            return connection.getresponse().read().decode()

    def _render(self, name: str, node: Node) -> str:
        return Template((FILES / "templates" / name).read_text()).substitute(
            address=node.address,
            apiserver_port=APISERVER_PORT,
            endpoint=self.lb.endpoint(LB_PORT),
            etcd=images.ETCD,
            kubelet_root=kubelet_root(node),
            kubernetes=images.KUBERNETES,
            node_ip=",".join(node.addresses) if node.ipv6 else "",
            registry=images.REGISTRY,
            services=",".join(self.service_ranges),
            stats=self.lb.endpoint(LB_STATS_PORT),
        )


SINGLE = Cluster("single", Node("solo-lb", "10.98.2.10"), (SOLO,), WA, (WB,))
TRIPLE = Cluster("triple", Node("lb", "10.98.0.10"), CONTROL_PLANES, W1, (W2, W3, W4))
CLUSTERS = (SINGLE, TRIPLE)
# IPv6 is its first family, so that a node with no IPv4 can join.
DUAL = Cluster("dual", Node("dual-lb", "fd00:98::a62:40a"), (D1, D2), DW, (ONLY6,))


def of(node: Node) -> Cluster:
    return _CLUSTER_OF[node]


def kubelet_root(node: Node) -> str:
    return KUBELET_ROOTS.get(node, "/var/lib/kubelet")
