"""Runs the real playbooks on nodes that are scratch files."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.namespaces import unshare
from tools.outcome import Outcome

REPO = Path(__file__).resolve().parents[2]
NODE_PYTHON = os.environ.get("KUBEHOSTS_NODE_PYTHON", sys.executable)
BEGIN, END = "# BEGIN kubehosts cluster nodes", "# END kubehosts cluster nodes"
# Ansible would take the home folder from /etc/passwd, where a build's user often has none.
REMOTE_TMP = {"ANSIBLE_REMOTE_TMP": str(Path.home() / ".ansible/tmp")}
# In a test's namespaces the user is root. If Ansible knows that, `become` needs no sudo.
AS_ROOT = {"USER": "root", "LOGNAME": "root", **REMOTE_TMP}
LOCALHOST = "127.0.0.1 localhost\n"
# Nothing listens on this port of the loopback address.
DOWN = "ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=1"
THREE_NODES = """
[kube_control_plane]
cp1 ip=192.0.2.11
[kube_node]
w1 ip=192.0.2.21
w2 ip=192.0.2.22
"""
THREE_LINES = ["192.0.2.11 cp1.cluster.local cp1", "192.0.2.21 w1.cluster.local w1", "192.0.2.22 w2.cluster.local w2"]
# ansible-core 2.16.20 says this of the task that it adds itself to any role with argument specs.
_ANSIBLES_OWN = re.compile(r"(?s)\[DEPRECATION WARNING\]: Using a mapping for `action`.*?ansible\.cfg\.")


def no_network():
    """A command prefix that takes the network away. The inventories here name addresses that are not ours."""
    return [*unshare(), "--net"]


def tool(name, *arguments, cwd=REPO, env=None):
    """Run one of the commands of the ansible-core under test."""
    usual = {"ANSIBLE_NOCOLOR": "1", "ANSIBLE_PIPELINING": "1", "ANSIBLE_COLLECTIONS_PATH": str(REPO / "collections")}
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    done = subprocess.run(
        [*no_network(), Path(sys.executable).with_name(name), *map(str, arguments)],
        cwd=cwd,
        env={**inherited, **usual, **AS_ROOT, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    print(done.stdout)  # pytest shows it if the test fails
    return done


class ScratchCluster:
    def __init__(self, folder):
        self.folder = folder
        self.inventory = folder / "inventory"
        (folder / "nodes").mkdir()
        # Stands in front of the nodes' Python, to count module runs.
        python = self.put("python", f'#!/bin/sh\necho "${{0##*.}}" >>{folder}/module-runs\nexec {NODE_PYTHON} "$@"\n')
        python.chmod(0o755)
        self.put(
            "inventory/group_vars/all/scratch.yml",
            f"ansible_connection: local\nansible_python_interpreter: {python}\n"
            f"etchosts_path: '{folder}/nodes/{{{{ inventory_hostname }}}}'\netchosts_report: {folder}/report.json\n",
        )

    def put(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def hosts(self, text):
        self.put("inventory/hosts", text)

    def boot(self, *nodes, text=LOCALHOST):
        for node in nodes:
            self.put(f"nodes/{node}", text)

    def file(self, node):
        return self.folder / "nodes" / node

    def files(self):
        return {path.name: path.read_text() for path in (self.folder / "nodes").glob("[!.]*")}

    def block(self, node):
        lines = self.file(node).read_text().splitlines()
        return lines[lines.index(BEGIN) + 1 : lines.index(END)]

    def module_runs(self):
        """Return how many modules ran since the last call."""
        log = self.folder / "module-runs"
        runs = len(log.read_text().splitlines()) if log.exists() else 0
        log.unlink(missing_ok=True)
        return runs

    def run(self, playbook, *arguments, cwd=REPO, env=None, **variables):
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        playbook = f"playbooks/{playbook}.yml" if str(playbook).isalpha() else playbook
        extra = ["-e", json.dumps(variables)] if variables else []
        done = tool("ansible-playbook", "-i", self.inventory, playbook, *extra, *arguments, cwd=cwd, env=env)
        assert "deprecat" not in _ANSIBLES_OWN.sub("", done.stdout).lower() or "mitogen" in str(env)
        return Outcome.of(done, report)

    def write(self, *arguments, **variables):
        return self.run("scale", "--tags", "etchosts", *arguments, **variables)

    def play(self, text, *arguments, **options):
        return self.run(self.put("play.yml", text), *arguments, **options)
