"""etcd members that find each other by name, as kops sets them up, and a member that moves."""

import time

import pytest

from tools.lab.base import LabError, wait_for
from tools.lab.cluster import CONTROL_PLANES, CP1, CP3, W1
from tools.lab.workloads import Pod

NAMES = {node: f"etcd-{letter}.internal.lab.test" for node, letter in zip(CONTROL_PLANES, "abc", strict=True)}
# A network of its own. The members' certificates lack these addresses, so only the names vouch for them.
ADDRESSES = {node: f"10.97.0.{number}" for number, node in enumerate(CONTROL_PLANES, 11)}
MOVED = "10.97.0.33"


def etcdctl(node, arguments):
    return node.run(f"""
        cd /etc/kubernetes/pki/etcd
        etcdctl --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key \\
            --endpoints https://127.0.0.1:2379 --command-timeout 3s {arguments}
    """)


def writes(node):
    try:
        return etcdctl(node, "put /lab/probe 1") == "OK\n"
    except LabError:
        return False


def streams_by_name(node):
    """Whether the member has connections to both of its peers on their own network."""
    sockets = node.run("ss -Htn state established '( dport = :2380 )'")
    return all(f"{address}:2380" in sockets for peer, address in ADDRESSES.items() if peer != node)


@pytest.fixture
def peers_by_name(triple):
    for node, address in ADDRESSES.items():
        node.run(f"ip address add {address}/24 dev eth0")
        triple.extra_names[NAMES[node]] = address
    assert triple.scale("--skip-tags", "restart").rc == 0
    members = [line.split(", ") for line in etcdctl(CP1, "member list").splitlines()]
    ids = {member[2]: member[0] for member in members}
    for node in CONTROL_PLANES:
        update = f"member update {ids[node.name]} --peer-urls https://{NAMES[node]}:2380"
        wait_for(f"{node.name}'s new peer URL", lambda update=update: etcdctl(CP1, update))
    # Connections made by address outlive the update, and would hide the outage.
    for node in CONTROL_PLANES:
        node.run(f"iptables -A INPUT -d {node.address} -p tcp --dport 2380 -j REJECT --reject-with tcp-reset")
    wait_for("etcd to work by name", lambda: all(streams_by_name(node) and writes(node) for node in CONTROL_PLANES))
    yield
    # The baseline has none of these names.
    for node in CONTROL_PLANES:
        node.run("iptables -F INPUT")
    for node in CONTROL_PLANES:
        update = f"member update {ids[node.name]} --peer-urls https://{node.address}:2380"
        wait_for(f"{node.name}'s old peer URL", lambda update=update: etcdctl(CP1, update))
    triple.cluster.wait_until_serving(*CONTROL_PLANES)


def test_one_run_reunites_a_moved_member_and_a_workers_pod_follows(triple, peers_by_name, measured):
    (calico,) = triple.start(Pod("calico", W1))
    assert {node: calico.resolve(name) for node, name in NAMES.items()} == ADDRESSES
    before = triple.pids("etcd")

    CP3.run(f"ip address del {ADDRESSES[CP3]}/24 dev eth0; ip address add {MOVED}/24 dev eth0")
    wait_for("the other two to carry on", lambda: writes(CP1))
    assert not writes(CP3)
    triple.extra_names[NAMES[CP3]] = MOVED
    started = time.monotonic()
    result = triple.scale("--skip-tags", "restart")

    assert result.rc == 0
    wait_for("the moved member to write", lambda: writes(CP3))
    measured(f"the member wrote again at most {time.monotonic() - started:.0f} s after the run began")
    triple.cluster.wait_until_serving(*CONTROL_PLANES)
    assert triple.pids("etcd") == before
    assert calico.resolve(NAMES[CP3]) == MOVED
