"""The cluster's administrator: keeps an inventory, and runs the playbooks on it."""

from __future__ import annotations

import itertools
import uuid
from pathlib import Path
from typing import Any

from tools.lab import cluster, observe, playbooks
from tools.lab.nodes import Node
from tools.outcome import Outcome

PROGRAMS = ("kubelet", "kube-apiserver", "etcd")


class Admin:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "hosts.yml"
        self._addresses = (f"192.0.2.{number}" for number in itertools.cycle(range(1, 255)))
        self.nodes = cluster.members()
        self.extra_names: dict[str, str] = {}
        self.variables: dict[str, Any] = {}
        self.host_variables: dict[str, dict[str, Any]] = {
            node.name: {"ansible_python_interpreter": python} for node, python in cluster.PYTHONS.items()
        }

    @property
    def control_planes(self) -> list[Node]:
        return [node for node in self.nodes if node in cluster.CONTROL_PLANES]

    def grow_to(self, size: int) -> None:
        """Have at least this many control planes, with every name known everywhere."""
        for node in cluster.CONTROL_PLANES[:size]:
            if node not in self.nodes:
                cluster.join(node)
                self.nodes.append(node)
                self.converge()
        cluster.wait_until_serving(*self.control_planes)

    def add_name(self) -> tuple[str, str]:
        """Add a name to the inventory, so that the next write makes every copy stale. Return it and its address."""
        name = f"extra-{uuid.uuid4().hex[:6]}"
        self.extra_names[name] = next(self._addresses)
        return name, self.extra_names[name]

    def inventory(self) -> Path:
        groups = {
            "kube_control_plane": self.control_planes,
            "kube_node": [node for node in self.nodes if node in cluster.WORKERS],
        }
        extra = [{"address": address, "names": [name]} for name, address in self.extra_names.items()]
        # Tests drop one another's names, which in a block this small would trip the loss guard.
        variables = {"etchosts_extra_entries": extra, "etchosts_max_loss": "100%", **self.variables}
        return playbooks.write_inventory(self._path, groups, variables, self.host_variables)

    def scale(self, *arguments: str, **variables: object) -> Outcome:
        return self._play("scale.yml", arguments, variables)

    def converge(self) -> None:
        result = self.scale("--skip-tags", "restart,verify")
        if result.rc:
            raise AssertionError(f"scale.yml exited with {result.rc}")

    def audit(self, **variables: object) -> Outcome:
        """Run the audit, which must leave every file and process as it was."""
        before = self.state()
        result = self._play("playbooks/audit.yml", (), variables)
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

    def _play(self, playbook: str, arguments: tuple[str, ...], variables: dict[str, object]) -> Outcome:
        result = playbooks.run_playbook(playbook, self.inventory(), *arguments, variables=variables)
        print(result.output)  # pytest shows it if the test fails
        return result
