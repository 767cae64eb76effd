"""Write an inventory of lab nodes, and run this repository's playbooks on it as an operator would."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tools.lab.base import REPO
from tools.lab.nodes import SSH_VARIABLES, Node
from tools.outcome import Outcome


def write_inventory(
    path: Path,
    groups: Mapping[str, Iterable[Node]],
    variables: Mapping[str, object] | None = None,
    host_variables: Mapping[str, Mapping[str, object]] | None = None,
) -> Path:
    """Write a YAML inventory in which each node has its address as ansible_host. `variables` go on `all`."""
    children = {
        group: {
            "hosts": {
                node.name: {"ansible_host": node.address, **(host_variables or {}).get(node.name, {})}
                for node in members
            }
        }
        for group, members in groups.items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"all": {"vars": {**SSH_VARIABLES, **(variables or {})}, "children": children}}))
    return path


def environment() -> dict[str, str]:
    """This process's environment without Molecule's Ansible settings, so that the repository's own apply."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
    return {**kept, "ANSIBLE_NOCOLOR": "1", "ANSIBLE_COLLECTIONS_PATH": str(REPO / "collections")}


def command(playbook: str | Path, inventory: Path, *arguments: str, user: str = "root") -> list[str]:
    return ["ansible-playbook", "-i", str(inventory), str(playbook), "-b", "-u", user, *arguments]


def follow(fix: str) -> None:
    """Run the command that a finding's fix ends with, as if it were pasted into a shell."""
    subprocess.run(
        fix.rpartition(", run ")[2], shell=True, cwd=REPO, env=environment(), stdin=subprocess.DEVNULL, check=True
    )


def run_module(inventory: Path, node: Node, module: str, /, *options: str, **arguments: object) -> dict[str, Any]:
    words = ["ansible", node.name, "-i", str(inventory), "-m", f"kubehosts.cluster.{module}", *options]
    words += ["-a", json.dumps(arguments)] if arguments else []
    env = {**environment(), "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
    done = subprocess.run(words, cwd=REPO, env=env, input="", capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return {"rc": done.returncode, **json.loads(done.stdout.partition(" => ")[2])}


def run_playbook(
    playbook: str | Path,
    inventory: Path,
    *arguments: str,
    variables: Mapping[str, object] | None = None,
    user: str = "root",
    env: Mapping[str, str] | None = None,
) -> Outcome:
    """Run a playbook, given from the repository's root, with `variables` as extra variables."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        extra = json.dumps({"etchosts_report": str(report), **(variables or {})})
        done = subprocess.run(
            command(playbook, inventory, "-e", extra, *arguments, user=user),
            cwd=REPO,
            env={**environment(), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        return Outcome.of(done, report)
