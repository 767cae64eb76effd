"""Look at a lab node's guard from outside, and give it something to do."""

from __future__ import annotations

import json
from typing import Any

from tools.lab.base import FILES, wait_for
from tools.lab.nodes import Node

UNIT = "kubehosts-guard.service"
FOLDER = "/var/lib/kubehosts"
# Arguments for kubectl that select whatever the guards have in a cluster.
OBJECTS = (
    "secret,serviceaccount,configmap,role,rolebinding,clusterrole,clusterrolebinding,namespace",
    "--all-namespaces",
)
OURS = "--selector=app.kubernetes.io/name=kubehosts-guard"
# For tests that need no cluster, and for the stress test.
GUARDED = Node("guarded", "10.98.1.31", systemd=True)


def pid(node: Node) -> int:
    return int(node.run(f"systemctl show --value --property=MainPID {UNIT}"))


def journal(node: Node) -> list[str]:
    return node.run("journalctl --sync; journalctl --quiet --output=cat --identifier=kubehosts-guard").splitlines()


def token(node: Node) -> str:
    """Return the token that a control plane keeps."""
    return str(json.loads(node.read(f"{FOLDER}/access.json"))["data"]["token"])


def files_with_tokens(node: Node) -> list[str]:
    """Return the files of ours, and Ansible's leftovers, that hold anything like a ServiceAccount's token."""
    return node.run(f"grep -rls eyJhbGci {FOLDER} /root/.ansible /tmp || true").split()


def traces(node: Node) -> list[str]:
    """Return the guard's files, units and processes."""
    return node.run(f"""
        find /etc /var/lib /run/systemd/system -xdev -maxdepth 4 -name '*kubehosts*' 2>/dev/null || true
        systemctl list-units --all --plain --no-legend '{UNIT}'
        grep -ls 'guard[.]pyz' /proc/[0-9]*/cmdline || true
    """).splitlines()


def wipe_out(node: Node) -> None:
    """Remove the guard by hand, in whatever state a test has left it."""
    node.run(f"""
        systemctl disable --now {UNIT} 2>/dev/null || true
        rm -rf {FOLDER} /etc/systemd/system/{UNIT}*
        systemctl daemon-reload
    """)


def damage(node: Node, job: str, count: int, seed: int = 1) -> list[dict[str, Any]]:
    """Run one of the jobs of files/damage.py."""
    script = (FILES / "damage.py").read_text()
    return list(json.loads(node.run(f"python3 - {job} {count} {seed}", stdin=script, timeout=60 + 16 * count)))


def wait_for_text(node: Node, text: str, present: bool = True) -> None:
    what = f"{text!r} to {'come into' if present else 'leave'} the hosts file of {node.name}"
    wait_for(what, lambda: (text in node.read("/etc/hosts")) is present, timeout=30, interval=0.1)
