"""Lab nodes: Podman containers that Ansible reaches over SSH. Everything here runs inside the sandbox."""

from __future__ import annotations

import ipaddress
import shlex
import socket
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tools.lab import images
from tools.lab.base import FILES, RUNTIME, STATE, LabError, run, wait_for

NETWORK = ipaddress.IPv4Network("10.98.0.0/16")
GATEWAY = NETWORK[1]
# The last 32 bits of a node's IPv6 address are an address in NETWORK, which Podman knows it by.
NETWORK6 = ipaddress.IPv6Network("fd00:98::/64")
IMAGE = "localhost/kubehosts-node"
SSH_KEY = RUNTIME / "key"
SSH_CONFIG = RUNTIME / "ssh_config"
# What an inventory needs, besides ansible_host, to reach a node. Users: root, and ops with sudo.
SSH_VARIABLES: dict[str, object] = {
    "ansible_ssh_common_args": f"-F {SSH_CONFIG}",
    "ansible_control_path_dir": str(RUNTIME / "ansible-ssh"),
    "ansible_pipelining": True,
    "ansible_python_interpreter": "/usr/bin/python3",
}

T = TypeVar("T")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Node:
    name: str
    address: str
    # Boot systemd, with the rights that kubelet needs. Otherwise the node runs only sshd.
    systemd: bool = False
    # Let Podman mount /etc/hosts, as container runtimes do. Otherwise it is a regular file.
    mounted_hosts: bool = False
    # Arguments for `podman run --volume`.
    volumes: tuple[str, ...] = ()
    # Beside an IPv6 address, keep the IPv4 one.
    dual_stack: bool = False
    image: str = IMAGE

    @property
    def ipv6(self) -> bool:
        return ":" in self.address

    @property
    def ipv4(self) -> ipaddress.IPv4Address:
        return ipaddress.IPv4Address(ipaddress.ip_address(self.address).packed[-4:])

    @property
    def addresses(self) -> list[str]:
        return [self.address, str(self.ipv4)] if self.dual_stack else [self.address]

    def endpoint(self, port: int) -> str:
        return f"[{self.address}]:{port}" if self.ipv6 else f"{self.address}:{port}"

    def run(self, script: str, stdin: str = "", timeout: float = 600) -> str:
        """Return the output of a shell script, run as root. It needs neither sshd nor the network."""
        return podman("exec", "-i", self.name, "bash", "-euc", script, stdin=stdin, timeout=timeout)

    def read(self, path: str) -> str:
        return podman("exec", self.name, "cat", path)

    def write(self, path: str, text: str) -> None:
        """Write a file, keeping its inode if it exists."""
        podman("exec", "-i", self.name, "sh", "-c", 'mkdir -p "${1%/*}/" && cat >"$1"', "sh", path, stdin=text)

    def spawn(self, script: str, *arguments: str) -> str:
        """Start one of the lab's Python scripts in the background, and return its process ID."""
        self.write(f"/root/{script}", (FILES / script).read_text())
        return self.run(
            f"setsid python3 /root/{script} {shlex.join(arguments)} &>>/root/{script}.log & echo $!"
        ).strip()


def fleet(count: int, prefix: str = "n") -> list[Node]:
    """Describe up to 1,000 sshd-only nodes (a Linux bridge has 1,023 ports), on addresses that no scenario uses."""
    return [Node(f"{prefix}{i + 1}", f"10.98.{100 + i // 250}.{1 + i % 250}") for i in range(count)]


def start(*nodes: Node) -> None:
    """Create the nodes that don't exist, start those that are stopped, and wait until all accept SSH."""
    existing = set(podman("ps", "--all", "--format={{.Names}}").split())

    def start_one(node: Node) -> None:
        if node.name in existing:
            podman("start", node.name)
        else:
            podman("run", "--detach", *_run_arguments(node))
        if node.ipv6:
            _give_ipv6(node)
        wait_for(f"sshd on {node.name}", lambda: _greets(node), interval=0.05)
        if node.systemd:
            # "degraded" exits with 1, and is booted all the same.
            node.run("systemctl is-system-running --wait || true")

    each(start_one, nodes)


def stop(*nodes: Node) -> None:
    """Power the nodes off. Their files stay."""
    podman("stop", "--time=0", *(node.name for node in nodes))


def restart(*nodes: Node) -> None:
    stop(*nodes)
    start(*nodes)


def remove(*nodes: Node) -> None:
    podman("rm", "--force", "--ignore", "--volumes", "--time=0", *(node.name for node in nodes))


def recreate(*nodes: Node) -> None:
    remove(*nodes)
    start(*nodes)


def each(job: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(job, items))


def podman(*arguments: str | Path, stdin: str = "", timeout: float = 600) -> str:
    if not RUNTIME.is_dir():
        raise LabError("Lab nodes exist only in the sandbox. Start this with `python -m tools.lab run COMMAND`.")
    options = [
        f"--root={STATE / 'storage'}",
        f"--runroot={RUNTIME / 'podman'}",
        f"--network-config-dir={RUNTIME / 'networks'}",
        "--cgroup-manager=cgroupfs",
        "--events-backend=none",
        "--runtime=runc",
    ]
    return run("podman", *options, *arguments, stdin=stdin, timeout=timeout)


def prepare() -> None:
    """Give a new sandbox its SSH key, image and network."""
    RUNTIME.mkdir()
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", SSH_KEY)
    SSH_CONFIG.write_text((FILES / "ssh_config").read_text().format(runtime=RUNTIME))
    run("ip", "address", "add", f"{NETWORK6[1]}/{NETWORK6.prefixlen}", "dev", "lab0", "nodad")
    podman("import", "--quiet", images.node_image(), IMAGE)
    (RUNTIME / "networks").mkdir(exist_ok=True)
    # `podman network create` can't be told to use a bridge that exists.
    network = (FILES / "network.json").read_text()
    (RUNTIME / "networks/lab.json").write_text(network % {"subnet": NETWORK, "gateway": GATEWAY})


def _run_arguments(node: Node) -> list[str]:
    # A fixed MAC address keeps the neighbours' ARP caches right when a node is replaced.
    mac = "02:00:" + node.ipv4.packed.hex(":")
    arguments = [
        f"--name={node.name}",
        f"--hostname={node.name}",
        f"--network=lab:ip={node.ipv4},mac={mac}",
        "--dns=none",
        "--pull=never",
        "--cap-add=AUDIT_WRITE",
        "--ulimit=nofile=20000:20000",
        "--ulimit=nproc=4096:4096",
        "--pids-limit=-1",
        f"--volume={SSH_KEY}.pub:/etc/ssh/lab_key.pub:ro",
        *(f"--volume={volume}" for volume in node.volumes),
    ]
    if not node.mounted_hosts:
        arguments.append("--no-hosts")
    if not node.systemd:
        # bash as PID 1 reaps what sessions leave behind.
        return [*arguments, node.image, "bash", "-c", "mkdir -p /run/sshd; /usr/sbin/sshd -D -e & wait"]
    return [
        *arguments,
        "--cap-add=SYS_ADMIN,SYS_PTRACE,NET_ADMIN,NET_RAW,MKNOD",
        "--security-opt=apparmor=unconfined",
        "--sysctl=net.ipv4.ip_forward=1",
        "--cgroupns=private",
        "--systemd=false",
        "--tmpfs=/run",
        "--tmpfs=/tmp",
        f"--volume={FILES / 'boot-node.sh'}:/boot-node.sh:ro",
        node.image,
        "bash",
        "/boot-node.sh",
    ]


def _give_ipv6(node: Node) -> None:
    script = f"""
        echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
        ip address add {node.address}/{NETWORK6.prefixlen} dev eth0 nodad
        ip -6 route add default via {NETWORK6[1]}
        {"" if node.dual_stack else "ip -4 address flush dev eth0"}
    """
    pid = podman("inspect", "--format={{.State.Pid}}", node.name).strip()
    run("nsenter", f"--target={pid}", "--net", "sh", "-ec", script)


def _greets(node: Node) -> bool:
    with socket.create_connection((node.address, 22), timeout=2) as connection:
        return connection.recv(4) == b"SSH-"
