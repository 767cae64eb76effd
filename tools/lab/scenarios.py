"""The nodes of each Molecule scenario. Names and addresses are distinct, so that scenarios can share a sandbox."""

from __future__ import annotations

from pathlib import Path

from tools.lab import cluster, images, nodes
from tools.lab.base import RUNTIME
from tools.lab.nodes import Node
from tools.lab.playbooks import write_inventory

NAMES = ("ssh", "cluster")

PLAIN = tuple(Node(f"s{number}", f"10.98.1.{10 + number}") for number in range(1, 7))
MOUNTED = Node("mounted", "10.98.1.21", mounted_hosts=True)
CLOUD = Node("cloud", "10.98.1.22", systemd=True)
PEER = Node("peer", "10.98.1.23")
SSH_NODES = (*PLAIN, MOUNTED, CLOUD, PEER)


def inventory(scenario: str) -> Path:
    return RUNTIME / f"{scenario}.yml"


def create(scenario: str) -> None:
    if scenario == "ssh":
        nodes.start(*SSH_NODES)
        groups = {"kube_control_plane": PLAIN[:3], "kube_node": SSH_NODES[3:]}
    else:
        nodes.each(cluster.Cluster.create, cluster.CLUSTERS)
        groups = {"kube_control_plane": (cluster.SOLO,), "kube_node": (cluster.WA,)}
    write_inventory(inventory(scenario), groups)


def destroy(scenario: str) -> None:
    if scenario == "ssh":
        nodes.remove(*SSH_NODES)
    else:
        nodes.each(cluster.Cluster.destroy, cluster.CLUSTERS)
    inventory(scenario).unlink(missing_ok=True)


def enable_cloud_init(node: Node, user_data: str) -> None:
    """Have Debian's cloud-init run with this user-data from the node's next boot on."""
    node.write("/var/lib/cloud/seed/nocloud/meta-data", f"instance-id: {node.name}\nlocal-hostname: {node.name}\n")
    node.write("/var/lib/cloud/seed/nocloud/user-data", user_data)
    node.run("rm -f /etc/cloud/cloud-init.disabled")


def upgrade_cloud_init(node: Node) -> None:
    nodes.podman("cp", images.newer_cloud_init(), f"{node.name}:/root/cloud-init.deb")
    # What it lacks, such as a DHCP client, is for other datasources.
    node.run("DEBIAN_FRONTEND=noninteractive dpkg --install --force-depends --force-confold /root/cloud-init.deb")
    node.run("rm -f /etc/cloud/cloud.cfg.d/90_dpkg.cfg")
