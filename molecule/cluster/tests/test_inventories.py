"""Whatever the groups are called, the nodes say who is a control plane, and the cluster says who is a node."""

import pytest

from tools.lab import nodes, observe
from tools.lab.cluster import CONTROL_PLANES, CP3, SOLO, W1, WA, WB

LAYOUTS = {
    "words": {"control_plane": CONTROL_PLANES, "workers": [W1]},
    "no groups": {"ungrouped": [W1, *CONTROL_PLANES]},
    "other words": {"brains": CONTROL_PLANES, "muscle": [W1]},
}


def test_any_layout_finds_the_stale_apiservers(triple):
    """Real rolls have no groups in test_faults.py, and other words in test_other_layouts.py."""
    triple.add_name()
    for triple.groups in LAYOUTS.values():
        result = triple.scale("--check")

        assert (result.rc, result.report["control_planes"]) == (0, ["cp1", "cp2", "cp3"])
        assert [item["node"] for item in result.report["restarted"]] == ["cp1", "cp2", "cp3"]
        assert result.report["distributions"] == dict.fromkeys(("cp1", "cp2", "cp3", "w1"), "kubeadm")


def test_a_floating_address_gives_way_to_the_nodes_own_also_while_the_api_is_down(single):
    single.groups = {"masters": [SOLO], "workers": [WA]}
    single.variables["etchosts_domain"] = "cluster.local"
    single.host_variables["wa"].update(ansible_host="203.0.113.15", ansible_ssh_extra_args=f"-o HostName={WA.address}")

    result = single.scale()
    blind = single.scale(etchosts_kubeconfig="/no/such/file")

    assert (result.rc, result.report["nodes"]["changed"], result.kinds("warning")) == (0, [], set())
    assert (blind.rc, blind.report["nodes"]["changed"], blind.kinds("error")) == (2, [], {"api_unavailable"})


def test_with_no_groups_a_control_plane_that_is_off_stops_the_roll(triple):
    triple.groups = LAYOUTS["no groups"]
    triple.add_name()
    nodes.stop(CP3)
    before = observe.pids(CONTROL_PLANES[:2], "kube-apiserver")

    result = triple.scale(ansible_timeout=3)

    assert (result.rc, result.recap("failed"), result.report["restarted"]) == (2, {"cp3"}, [])
    assert observe.pids(CONTROL_PLANES[:2], "kube-apiserver") == before
    assert sorted(node for found in result.findings("restart_skipped") for node in found["nodes"]) == ["cp1", "cp2"]


@pytest.fixture
def database():
    node = nodes.Node("db", "10.98.2.40")
    nodes.start(node)
    yield node
    nodes.remove(node)


def connections(node):
    names, values = (line.split() for line in node.run("grep ^Tcp: /proc/net/snmp").splitlines())
    return values[names.index("PassiveOpens")]


def test_a_second_pool_is_written_and_a_database_sees_no_connection(single, database):
    pod = single.join(WB)
    single.groups = {"masters": [SOLO], "workers": [WA], "gpu": [WB], "db": [database]}
    before, pristine = connections(database), WB.read("/etc/hosts")

    written = single.scale("--tags", "etchosts")
    assert (written.report["nodes"]["changed"], written.report["nodes"]["listed_only"]) == (
        ["solo", "wa", "wb"],
        ["db"],
    )
    assert f"{WA.address} wa\n" in WB.read("/etc/hosts")

    limited = single.scale("--limit", "solo,wa")
    assert (limited.rc, limited.findings("left_out")[0]["nodes"]) == (2, ["wb"])
    assert single.kubectl("logs", pod.name) == "hello\n"
    assert single.audit().summary[1] == "Audit of 3 nodes: no problems."

    assert single.play("playbooks/uninstall.yml").rc == 0
    assert (WB.read("/etc/hosts"), connections(database)) == (pristine, before)
