"""Fixtures that hand a test its nodes as they were at first boot."""

import pytest

from tools.lab import nodes, scenarios
from tools.lab.base import FILES


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two tests run at once: one on `cloud` and `peer`, and one on the other nodes."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("cloud" if "cloud" in item.fixturenames else "plain"))


def reset(*members):
    """Have the nodes running, each with the image's /etc/hosts and nothing of ours beside it."""
    pristine = (FILES / "node/etc/hosts").read_text()
    script = "rm -f /etc/hosts /etc/hosts.*~ /etc/.hosts.*; umask 022; cat >/etc/hosts"
    nodes.start(*members)
    nodes.each(lambda node: node.run(script, stdin=pristine), members)
    return members


@pytest.fixture
def plain():
    """s1 to s6."""
    return reset(*scenarios.PLAIN)


@pytest.fixture
def peer(cloud):
    """A second node for a test on `cloud`."""
    return reset(scenarios.PEER)[0]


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

    def write(members, variables=None, host_variables=None):
        groups = {"kube_control_plane": members[:1], "kube_node": members[1:]}
        return inventory(groups, {"ip": "{{ ansible_host }}", **(variables or {})}, host_variables)

    return write


@pytest.fixture
def three(plain):
    """Three nodes that know each other."""
    lines = "".join(f"{node.address} {node.name}.cluster.local {node.name}\n" for node in plain[:3])
    block = f"# BEGIN kubehosts cluster nodes\n{lines}# END kubehosts cluster nodes\n"
    nodes.each(lambda node: node.run("cat >>/etc/hosts", stdin=block), plain[:3])
    return plain[:3]


@pytest.fixture(scope="session")
def resolve(ssh):
    """resolve(node, *names) is what the node's C library finds for each name, asked by an ordinary user."""

    def ask(node, *names):
        script = "".join(f'echo "=$(getent hosts {name} | head -n1 | cut -d" " -f1)"; ' for name in names)
        return [line[1:] for line in ssh(node, "ops").check_output(script).splitlines()]

    return ask
