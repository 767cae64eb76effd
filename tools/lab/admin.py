"""The cluster's administrator: keeps an inventory, and runs the playbooks on it."""

from __future__ import annotations

import itertools
import json
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tools.lab import nodes, observe, playbooks, workloads
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import PYTHONS, Cluster
from tools.lab.nodes import Node
from tools.lab.workloads import Pod
from tools.outcome import Outcome

PROGRAMS = ("kubelet", "kube-apiserver", "etcd")


class Admin:
    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self.cluster = cluster
        self.kubectl = cluster.kubectl
        self._path = folder / "hosts.yml"
        self._addresses = (f"192.0.2.{number}" for number in itertools.cycle(range(1, 255)))
        self.nodes = cluster.members
        # In place of Kubespray's groups.
        self.groups: Mapping[str, Sequence[Node]] | None = None
        self.user = "root"
        self.extra_names: dict[str, str] = {}
        # HAProxy readmits a server after two checks, one second apart.
        self.variables: dict[str, Any] = {"rolling_restart_pause": 3}
        self.host_variables: dict[str, dict[str, Any]] = {
            node.name: {"ansible_python_interpreter": PYTHONS[node]} if node in PYTHONS else {}
            for node in (*cluster.members, *cluster.spares)
        }
        for node in cluster.members:
            if node.dual_stack:
                self.host_variables[node.name].update(ip=str(node.ipv4), ip6=node.address)

    @property
    def control_planes(self) -> list[Node]:
        return [node for node in self.nodes if node in self.cluster.control_planes]

    def start(self, *pods: Pod) -> tuple[Pod, ...]:
        workloads.start(*pods)
        return pods

    def join(self, worker: Node) -> Pod:
        """Add a spare to the cluster and the inventory, and return a pod on it. No other node learns its name."""
        self.cluster.join(worker)
        self.nodes.append(worker)
        return self.start(Pod(f"app-{worker.name}", worker, host_network=False))[0]

    def leave(self, worker: Node) -> None:
        self.nodes.remove(worker)
        nodes.remove(worker)
        self.kubectl("delete", "node", worker.name)

    def make_up_nodes(self, **addresses: str) -> None:
        """Create Nodes that no machine stands behind. They have the label made-up."""
        items = [
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": {"made-up": "yes"}},
                "status": {"addresses": [{"type": "InternalIP", "address": address}]},
            }
            for name, address in addresses.items()
        ]
        self.kubectl("create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    def forget(self, worker: Node) -> Pod:
        """Leave the control planes as if the worker had just joined, and return a pod on it."""
        return self.mislead(worker, self.control_planes, f"/^{worker.address} /d", "no such host")

    def mislead(self, worker: Node, control_planes: Sequence[Node], edit: str, error: str) -> Pod:
        """Edit their files and copies with sed, and return a pod on the worker once its logs fail with this error."""
        nodes.each(lambda node: workloads.edit_hosts(node, edit, copies=True), control_planes)
        (pod,) = self.start(Pod(f"app-{worker.name}", worker, host_network=False))

        def failure(via: Node) -> str:
            try:
                self.kubectl("logs", pod.name, via=via)
            except LabError as found:
                return str(found)
            return ""

        def fails() -> bool:
            failures = [failure(node) for node in control_planes]
            connections = f"ss --no-header --tcp state established dst {worker.endpoint(10250)}"
            if any(node.run(connections) for node in control_planes):
                # An apiserver that has a connection looks no name up.
                worker.run("systemctl restart kubelet")
                return False
            return all(error in one for one in failures)

        wait_for(f"the logs of {pod.name} to fail", fails, interval=1)
        return pod

    def add_name(self, *only_on: Node) -> tuple[str, str]:
        """Add a name to the inventory, so that the next write makes copies stale. Return it and its address."""
        name, address = f"extra-{uuid.uuid4().hex[:6]}", next(self._addresses)
        for node in only_on:
            self.host_variables[node.name]["etchosts_extra_entries"] = [{"address": address, "names": [name]}]
        if not only_on:
            self.extra_names[name] = address
        return name, address

    def inventory(self) -> Path:
        groups = self.groups or {
            "kube_control_plane": self.control_planes,
            "kube_node": [node for node in self.nodes if node not in self.control_planes],
        }
        extra = [{"address": address, "names": [name]} for name, address in self.extra_names.items()]
        # In a block this small, dropping one name would trip the loss guard.
        variables = {"etchosts_extra_entries": extra, "etchosts_max_loss": "100%", **self.variables}
        return playbooks.write_inventory(self._path, groups, variables, self.host_variables)

    def scale(self, *arguments: str, **variables: Any) -> Outcome:
        return self.play("scale.yml", *arguments, **variables)

    def converge(self) -> None:
        result = self.scale("--skip-tags", "restart,verify")
        if result.rc:
            raise AssertionError(f"scale.yml exited with {result.rc}")

    def audit(self, **variables: Any) -> Outcome:
        """Run the audit, which must leave every file and process as it was."""
        before = self.state()
        result = self.play("playbooks/audit.yml", **variables)
        if self.state() != before:
            raise AssertionError(f"The audit changed {before} to {self.state()}")
        return result

    def pids(self, *programs: str) -> dict[tuple[str, str], str]:
        return observe.pids(self.nodes, *(programs or PROGRAMS))

    def restarted_since(self, before: dict[tuple[str, str], str]) -> set[tuple[str, str]]:
        """Return each (node, program) whose process is not the one in `before`, an earlier result of pids()."""
        now = self.pids()
        return {key for key in {*before, *now} if before.get(key) != now.get(key)}

    def state(self) -> tuple[object, ...]:
        return self.pids(), observe.hosts_files(self.nodes)

    def play(self, playbook: str | Path, *arguments: str, inventory: Path | None = None, **variables: Any) -> Outcome:
        result = playbooks.run_playbook(
            playbook, inventory or self.inventory(), *arguments, variables=variables, user=self.user
        )
        print(result.output)  # pytest shows it if the test fails
        return result

    def module(self, node: Node, module: str, /, *options: str, **arguments: object) -> dict[str, Any]:
        """Run one of our modules, with options for `ansible`, and return its result and the exit code as `rc`."""
        return playbooks.run_module(self.inventory(), node, module, *options, **arguments)
