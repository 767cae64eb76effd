"""Distributions that the lab can't run, as shell scripts with their programs' names, under the real systemd."""

import pytest

from tools.lab import nodes, playbooks
from tools.lab.base import wait_for
from tools.lab.nodes import Node

BARE = Node("bare", "10.98.2.31", systemd=True)
KUBELET = "kubelet --healthz-port=0"


@pytest.fixture
def hosts(inventory):
    nodes.recreate(BARE)
    # It starts the commands in $CHILDREN, and stays.
    BARE.write("/opt/stand-in", '#!/bin/bash\nIFS=, read -ra all <<<"$CHILDREN"\n')
    BARE.run("""
        echo 'for child in "${all[@]}"; do CHILDREN= $child & done; sleep infinity & wait' >>/opt/stand-in
        for name in k0s rke2 kubelet kube-apiserver etcd; do install /opt/stand-in /usr/local/bin/$name; done
    """)
    yield inventory({"kube_node": [BARE]})
    nodes.remove(BARE)


def start_unit(name, command, *children):
    unit = f'[Service]\nEnvironment="CHILDREN={",".join(children)}"\nExecStart={command}\n'
    BARE.write(f"/etc/systemd/system/{name}.service", unit)
    BARE.run(f"systemctl daemon-reload; systemctl start {name}")
    return wait_for("its programs", lambda: BARE.run("pgrep -x 'kubelet|kube-apiserver'") and main_pid(name))


def main_pid(unit):
    return BARE.run(f"systemctl show --value --property MainPID {unit}")


@pytest.mark.parametrize(
    ("unit", "commands", "outcome"),
    [
        ("k0scontroller", ("k0s controller --data-dir=/data", "etcd", "kube-apiserver", KUBELET), "skipped"),
        ("k0sworker", ("k0s worker", KUBELET), "restarted"),
        ("rke2-server", ("rke2 server", KUBELET), "skipped"),
        ("rke2-agent", ("rke2 agent", KUBELET), "restarted"),
    ],
)
def test_a_servers_unit_is_never_restarted_as_kubelet(hosts, unit, commands, outcome):
    before = start_unit(unit, *commands)

    result = playbooks.run_module(hosts, BARE, "kubelet_restart", force=True)

    assert (result["outcome"], main_pid(unit) == before) == (outcome, outcome == "skipped")


def test_a_stale_apiserver_in_docker_is_an_error_with_the_command(hosts, play):
    container = "0123456789ab" + "0" * 52
    BARE.write("/etc/kubernetes/ssl/kubecfg-kube-node.yaml", "")
    BARE.write("/opt/container", "cp /etc/hosts /opt/hosts; mount --bind /opt/hosts /etc/hosts; exec kube-apiserver")
    BARE.run(f"systemd-run --unit docker-{container} unshare --mount sh /opt/container")
    wait_for("the apiserver", lambda: BARE.run("pgrep -x kube-apiserver"))

    result = play("scale.yml", hosts, "--skip-tags", "restart")

    assert result.rc == 2
    assert any("docker restart 0123456789ab" in found["fix"] for found in result.findings("stale_pod"))
