"""The state in which every test finds a cluster: each name known everywhere, and nothing else going on."""

from __future__ import annotations

import functools
import tempfile
from pathlib import Path

from tools.lab import nodes, workloads
from tools.lab.admin import Admin
from tools.lab.base import FILES, RUNTIME, LabError, wait_for
from tools.lab.cluster import Cluster, kubelet_root
from tools.lab.nodes import Node

_DEFAULT = "/api/v1/namespaces/default"
_BUILT_IN = ("kubernetes", "kube-root-ca.crt")
RESTART_LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kubehosts-restart"


def establish(cluster: Cluster) -> None:
    """Build the cluster unless it stands. Restore its baseline, or make one if it has none."""
    if not cluster.exists():
        cluster.create()
    saved = RUNTIME / f"{cluster.name}.baseline"
    if not saved.exists():
        with tempfile.TemporaryDirectory() as folder:
            Admin(cluster, Path(folder)).converge()
        nodes.each(save, cluster.members)
        saved.touch()
    restore(cluster)


def save(node: Node) -> None:
    _run(node, "save")


def restore(cluster: Cluster) -> bool:
    """Undo what a test did, and raise LabError unless that worked. Return whether a restart's Lease was left."""
    states = dict(line.split() for line in nodes.podman("ps", "--all", "--format={{.Names}} {{.Exited}}").splitlines())
    if stopped := [node for node in cluster.members if states[node.name] == "true"]:
        nodes.start(*stopped)
    if spares := [node for node in cluster.spares if node.name in states]:
        nodes.remove(*spares)
    nodes.each(_restore_node, cluster.members)
    cluster.wait_until_serving(*cluster.control_planes)
    had_lease = wait_for("the API", lambda: [cluster.request("DELETE", RESTART_LEASE)])[0] is not None
    wait_for(f"the API of {cluster.name} to be clean", lambda: _clean_api(cluster), timeout=90)
    wait_for("the kubelets to remove deleted pods' folders", lambda: not _deleted_pods(cluster), timeout=90)
    for via in cluster.control_planes:
        wait_for(f"{via.name} to reach the worker", functools.partial(_reaches_worker, cluster, via), timeout=90)
    return had_lease


def _run(node: Node, commands: str) -> str:
    return node.run((FILES / "baseline.sh").read_text() + commands)


def _restore_node(node: Node) -> None:
    def differences() -> str:
        return _run(node, "differences")

    found = _run(node, f"if other_apiserver {workloads.MANIFEST}; then echo -n manifest; else restore; differences; fi")
    if found == "manifest":
        workloads.stop_apiserver(node)
        _run(node, "restore")
    try:
        if found:
            wait_for(f"the baseline of {node.name}", lambda: not differences(), interval=1)
    except LabError:
        raise LabError(f"{node.name} differs from its baseline:\n{differences()}") from None


def _clean_api(cluster: Cluster) -> bool:
    """Delete what a test made, and return whether all of it was gone already."""
    members, ready = {node.name for node in cluster.members}, cluster.ready_nodes()
    left = [f"/api/v1/nodes/{name}" for name in ready.keys() - members]
    for kind in ("pods", "configmaps", "services"):
        for item in cluster.request("GET", f"{_DEFAULT}/{kind}")["items"]:
            # With its kubelet gone, nobody would confirm a pod's end.
            at_once = "?gracePeriodSeconds=0" if kind == "pods" and item["spec"].get("nodeName") not in members else ""
            if item["metadata"]["name"] not in _BUILT_IN:
                left.append(f"{_DEFAULT}/{kind}/{item['metadata']['name']}{at_once}")
    for path in left:
        cluster.request("DELETE", path)
    return not left and ready == dict.fromkeys(members, True)


def _deleted_pods(cluster: Cluster) -> set[str]:
    """Return the UIDs of pods that have left the API and still have a folder. A static pod's folder has no dash."""
    listings = nodes.each(lambda node: node.run(f"ls {kubelet_root(node)}/pods"), cluster.members)
    known = {pod["metadata"]["uid"] for pod in cluster.request("GET", "/api/v1/pods")["items"]}
    return {uid for listing in listings for uid in listing.split() if "-" in uid} - known


def _reaches_worker(cluster: Cluster, via: Node) -> bool:
    path = f"/api/v1/nodes/{cluster.worker.name}/proxy/stats/summary?only_cpu_and_memory=true"
    answered_by: str = cluster.request("GET", path, via)["node"]["nodeName"]
    if answered_by != cluster.worker.name:
        # This ends the connection that the apiserver would keep.
        nodes.podman("exec", answered_by, "systemctl", "restart", "kubelet")
    return answered_by == cluster.worker.name
