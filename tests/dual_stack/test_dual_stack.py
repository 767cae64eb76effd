"""A cluster with both families, which a worker with only IPv6 joins. `make dual-stack` runs this in the lab."""

import itertools
import json

import pytest

from tools.lab import baseline, coredns, guard, nodes, observe, workloads
from tools.lab.admin import Admin
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import D1, D2, DUAL, DW, ONLY6
from tools.lab.workloads import Pod


@pytest.fixture
def dual(tmp_path):
    baseline.establish(DUAL)
    yield Admin(DUAL, tmp_path)
    nodes.each(guard.wipe_out, DUAL.members)


def resolved(node, name):
    return {line.split()[0] for line in node.run(f"getent ahosts {name}").splitlines()}


def test_a_roll_teaches_the_apiservers_a_worker_with_only_ipv6(dual):
    pod = dual.join(ONLY6)
    assert "inet " not in ONLY6.run("ip address show eth0")
    with pytest.raises(LabError, match="no such host"):
        dual.kubectl("logs", pod.name)
    assert dual.audit().findings("apiserver_cannot_resolve")[0]["nodes"] == ["d1", "d2"]

    with observe.polling(DUAL.control_planes) as polls:
        result = dual.scale()

    assert (result.rc, result.kinds("warning"), result.report["skipped_checks"]) == (0, set(), [])
    assert [one["node"] for one in result.report["restarted"]] == ["d1", "d2"]
    for (_, end), (start, _) in itertools.pairwise(sorted(polls[name].outage() for name in ("d1", "d2"))):
        assert end < start
    assert observe.avoidable_failures(polls, DUAL.control_planes) == []
    assert [dual.kubectl("logs", pod.name, via=node) for node in (D1, D2)] == ["hello\n"] * 2
    assert (resolved(D1, "dw"), resolved(DW, "only6")) == (set(DW.addresses), {ONLY6.address})
    assert DW.address in resolved(ONLY6, "dw")
    assert (dual.scale().summary, dual.audit().rc) == (["4 nodes: 4 unchanged."], 0)


@pytest.mark.parametrize("family", [0, 1], ids=["IPv6", "IPv4"])
def test_verify_fails_on_a_wrong_line_of_either_family(dual, family):
    workloads.edit_hosts(D1, f"1i {D2.addresses[family]} dw")

    result = dual.scale()

    assert (result.rc, result.recap("failed"), result.report["restarted"]) == (2, {"d1"}, [])
    assert f"{D2.addresses[family]} dw" not in workloads.apiserver_hosts(D1)


def test_the_guard_mends_both_families_and_follows_nodes_of_both(dual):
    dual.nodes.remove(DW)
    assert dual.scale(etchosts_guard=True, etchosts_follow_nodes=["dw", "only6"]).rc == 0
    before = dual.pids()

    D1.run(": >/etc/hosts")
    DUAL.join(ONLY6)
    (pod,) = dual.start(Pod("app", ONLY6))

    for node in (D1, D2):
        wait_for("logs", lambda via=node: dual.kubectl("logs", pod.name, via=via), timeout=30)
    assert [resolved(D1, node.name) for node in (D2, DW, ONLY6)] == [set(node.addresses) for node in (D2, DW, ONLY6)]
    assert (dual.restarted_since(before), dual.audit().report["followed_nodes"]) == (set(), ["dw", "only6"])
    assert dual.play("playbooks/uninstall.yml").rc == 0


def test_coredns_answers_with_both_families(dual):
    with coredns.deployed(DUAL, coredns.QUICK) as dns:
        (client,) = dual.start(Pod("client", D1, host_network=False))
        dual.join(ONLY6)

        result = dual.scale("--skip-tags", "restart", etchosts_coredns=True)

        def answer(kind, name):
            said = client.run(f"busybox nslookup -type={kind} {name}. | busybox sed -n '3,$s/^Address: //p'")
            return said.split()

        assert (result.rc, result.kinds("warning")) == (0, set())
        assert answer("aaaa", "dw") + answer("a", "dw") == DW.addresses
        assert (answer("aaaa", "only6"), answer("a", "only6")) == ([ONLY6.address], [])
        assert dual.audit(etchosts_coredns=True).rc == 0
        assert dual.play("playbooks/uninstall.yml").rc == 0
        assert dns.corefile == coredns.QUICK


def test_the_inventory_plugin_gives_both_families(dual, tmp_path):
    source = tmp_path / "dual.kubehosts.yml"
    source.write_text(
        json.dumps({"plugin": "kubehosts.cluster.nodes", "kubeconfig": str(DUAL.admin_conf), "names": ["*"]})
    )
    dual.join(ONLY6)

    result = dual.play("playbooks/preview.yml", inventory=source)

    found = {row["for"]: set(row["addresses"]) for row in result.report["table"]}
    assert found == {node.name: set(node.addresses) for node in dual.nodes}
