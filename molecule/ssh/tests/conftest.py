"""Fixtures that hand a test its nodes as they were at first boot."""

import pytest

from tools.lab import nodes, scenarios
from tools.lab.base import FILES


@pytest.fixture
def plain():
    """s1 to s6, running, each with the image's /etc/hosts and nothing of ours beside it."""
    pristine = (FILES / "node/etc/hosts").read_text()
    reset = "rm -f /etc/hosts /etc/hosts.*~ /etc/.hosts.*; umask 022; cat >/etc/hosts"
    nodes.start(*scenarios.PLAIN)
    nodes.each(lambda node: node.run(reset, stdin=pristine), scenarios.PLAIN)
    return scenarios.PLAIN


@pytest.fixture
def mounted():
    """A new node whose /etc/hosts is Podman's mount point."""
    nodes.recreate(scenarios.MOUNTED)
    return scenarios.MOUNTED


@pytest.fixture
def cloud():
    """A new systemd node. cloud-init is off until scenarios.enable_cloud_init() and nodes.restart()."""
    nodes.recreate(scenarios.CLOUD)
    return scenarios.CLOUD


@pytest.fixture
def kubespray(inventory):
    """kubespray(nodes, variables, host_variables) is an inventory whose first node is the control plane."""
    return lambda members, *rest: inventory({"kube_control_plane": members[:1], "kube_node": members[1:]}, *rest)


@pytest.fixture
def three(plain, kubespray, play):
    """Three nodes that know each other."""
    assert play("scale.yml", kubespray(plain[:3]), "--tags", "etchosts").rc == 0
    return plain[:3]


@pytest.fixture(scope="session")
def resolve(ssh):
    """resolve(node, *names) is what the node's C library finds for each name, asked by an ordinary user."""

    def ask(node, *names):
        script = "".join(f'echo "=$(getent hosts {name} | head -n1 | cut -d" " -f1)"; ' for name in names)
        return [line[1:] for line in ssh(node, "ops").check_output(script).splitlines()]

    return ask
