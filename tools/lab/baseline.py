"""The state in which every test finds a cluster: each name known everywhere, and nothing else going on."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from tools.lab import nodes, workloads
from tools.lab.admin import Admin
from tools.lab.base import FILES, RUNTIME, LabError, wait_for
from tools.lab.cluster import Cluster
from tools.lab.nodes import Node

# Those of the namespace default that a cluster has by itself.
_BUILT_IN = "metadata.name!=kubernetes,metadata.name!=kube-root-ca.crt"


def establish(cluster: Cluster) -> None:
    """Build the cluster unless it stands. Restore its baseline, or make one if it has none."""
    if not cluster.exists():
        cluster.create()
    saved = RUNTIME / f"{cluster.name}.baseline"
    if not saved.exists():
        with tempfile.TemporaryDirectory() as folder:
            Admin(cluster, Path(folder)).converge()
        nodes.each(lambda node: _run(node, "save"), cluster.members)
        saved.touch()
    restore(cluster)


def restore(cluster: Cluster) -> str:
    """Undo what a test did, and raise LabError unless that worked. Return the restart Lease, if one was left."""
    running = set(nodes.podman("ps", "--format={{.Names}}").split())
    if stopped := [node for node in cluster.members if node.name not in running]:
        nodes.start(*stopped)
    nodes.remove(*cluster.spares)
    nodes.each(_restore_node, cluster.members)
    cluster.wait_until_serving(*cluster.control_planes)

    spares = [node.name for node in cluster.spares]
    listed = json.loads(cluster.kubectl("get", "pods,nodes", "--output=json"))["items"]
    # With their kubelet gone, nobody would confirm the end of these.
    orphans = [one["metadata"]["name"] for one in listed if one["spec"].get("nodeName") in spares]
    if any(one["metadata"]["name"] in spares for one in listed):
        cluster.kubectl("delete", "node", "--ignore-not-found", *spares)
    if orphans:
        cluster.kubectl("delete", "pod", "--force", "--ignore-not-found", *orphans)
    cluster.kubectl("delete", "pods,configmaps,services", f"--field-selector={_BUILT_IN}")
    lease = cluster.kubectl("delete", "lease", "--namespace=kube-system", "kubehosts-restart", "--ignore-not-found")
    wait_for(f"the baseline of {cluster.name}", lambda: _check(cluster), timeout=90, interval=0.5)
    return lease


def _run(node: Node, function: str) -> str:
    return node.run((FILES / "baseline.sh").read_text() + function)


def _restore_node(node: Node) -> None:
    manifest = workloads.MANIFEST
    # kubelet would give an apiserver with other flags a minute to end.
    if node.run(f"[ ! -e {manifest} ] || cmp {manifest} /root/baseline{manifest} 2>&1 || true"):
        workloads.stop_apiserver(node)
    _run(node, "restore")


def _check(cluster: Cluster) -> bool:
    if differences := "".join(nodes.each(lambda node: _run(node, "differences"), cluster.members)):
        raise LabError(differences)
    items = json.loads(cluster.kubectl("get", "nodes", "--output=json"))["items"]
    ready = {
        one["metadata"]["name"]: any(
            (condition["type"], condition["status"]) == ("Ready", "True") for condition in one["status"]["conditions"]
        )
        for one in items
    }
    if ready != {node.name: True for node in cluster.members}:
        raise LabError(f"Ready: {ready}")
    for via in cluster.control_planes:
        path = f"/api/v1/nodes/{cluster.worker.name}/proxy/stats/summary?only_cpu_and_memory=true"
        answered_by = json.loads(cluster.kubectl("get", f"--raw={path}", via=via))["node"]["nodeName"]
        if answered_by != cluster.worker.name:
            # This ends the connection that the apiserver would keep.
            nodes.podman("exec", answered_by, "systemctl", "restart", "kubelet")
            raise LabError(f"{via.name} is connected to {answered_by} in place of {cluster.worker.name}")
    return True
