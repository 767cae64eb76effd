"""The recipes of docs/inventory.md, as they stand there, on nodes that each have their own interfaces."""

import re

import pytest

from tests.support.scratch_cluster import NODE_PYTHON, REPO

pytestmark = pytest.mark.every_core

# Facts come from /sys, which shows the network of whoever mounted it.
PYTHON = """#!/bin/sh
exec unshare -nm sh -ec '
mount -t sysfs none /sys
ip link add eth1 type veth peer name eth2
ip address add 10.1.0.{number}/24 dev eth1
ip address add 10.2.0.{number}/24 dev eth2
exec {python} "$@"' - "$@"
"""


def recipe(heading):
    page = (REPO / "docs/inventory.md").read_text()
    return re.search(rf"(?s)## {heading}\n.*?```yaml\n(.*?)```", page)[1]


@pytest.fixture
def networked(cluster):
    for number, host in enumerate(("cp1", "w1"), 1):
        python = cluster.put(f"python-{host}", PYTHON.format(number=number, python=NODE_PYTHON))
        python.chmod(0o755)
        cluster.put(f"inventory/host_vars/{host}.yml", f"ansible_python_interpreter: {python}\n")
    return cluster


def test_an_address_chosen_by_interface(networked):
    networked.hosts("[masters]\ncp1 ansible_host=203.0.113.1\n[workers]\nw1 ansible_host=203.0.113.2\n")
    networked.put("inventory/group_vars/all/recipe.yml", recipe("Choose the address by interface"))

    assert networked.run("scale").rc == 0
    assert networked.block("cp1") == networked.block("w1") == ["10.1.0.1 cp1", "10.1.0.2 w1"]


def test_a_second_name_for_each_host_on_a_second_network(networked):
    nodes = "[masters]\ncp1 ip=10.1.0.1\n[workers]\nw1 ip=10.1.0.2\n"
    networked.hosts(f"{nodes}[storage]\ncp1\nw1\nnfs ip=10.1.0.9 storage_ip=10.2.0.9\n")
    networked.put("inventory/group_vars/all/recipe.yml", recipe("Give each host a second name on a second network"))

    assert networked.run("scale").rc == 0
    wanted = ["10.1.0.1 cp1", "10.1.0.2 w1", "10.1.0.9 nfs"]
    wanted += ["10.2.0.1 cp1-storage", "10.2.0.2 w1-storage", "10.2.0.9 nfs-storage"]
    assert networked.block("cp1") == networked.block("w1") == wanted
    assert networked.run("audit").rc == 0
