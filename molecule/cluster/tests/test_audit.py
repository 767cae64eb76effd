"""The audit's findings about pods and the API. Admin.audit() also checks that no file or process changed."""

import time

from tools.lab import playbooks, workloads
from tools.lab.cluster import SOLO, WA
from tools.lab.playbooks import follow
from tools.lab.workloads import Pod

# Until then an apiserver may give the old answer.
GO_CACHE = 5


def test_a_clean_cluster_takes_one_line(single):
    result = single.audit()

    assert result.rc == 0
    assert result.report["skipped_checks"] == []
    assert [found for found in result.report["findings"] if found["severity"] != "note"] == []
    assert "Audit of 2 nodes: no problems." in result.output


def test_stale_pods_are_named_and_cleared_by_the_printed_command(single):
    single.start(Pod("agent", WA))
    single.add_name()
    assert single.scale("--tags", "etchosts").rc == 0

    result = single.audit()

    assert result.rc != 0
    stale = {(*found["nodes"], found["detail"].split()[0]) for found in result.findings("stale_pod")}
    assert stale >= {
        ("wa", "default/agent"),
        ("solo", "kube-system/etcd-solo"),
        ("solo", "kube-system/kube-apiserver-solo"),
    }
    (fix,) = {found["fix"] for found in result.findings("stale_pod")}
    follow(fix)
    assert single.audit().rc == 0


def test_an_apiserver_that_lacks_a_name_is_found_and_cleared_by_the_printed_command(single):
    workloads.edit_hosts(SOLO, f"/^{WA.address} /d", copies=True)
    time.sleep(GO_CACHE)

    result = single.audit()

    assert result.rc != 0
    (found,) = result.findings("apiserver_cannot_resolve")
    assert found["nodes"] == ["solo"]
    assert "resolve wa." in found["detail"]
    assert "--kubelet-preferred-address-types=InternalDNS,Hostname,InternalIP" in found["detail"]
    follow(found["fix"])
    assert single.audit().rc == 0


def test_a_node_that_is_not_in_the_inventory(single):
    single.nodes.remove(WA)

    result = single.audit()

    assert result.rc != 0
    (found,) = result.findings("node_not_in_inventory")
    assert f"wa ({WA.address})" in found["detail"]


def test_a_node_that_the_inventory_knows_by_another_name(single):
    path = single.inventory()
    path.write_text(path.read_text().replace('"wa"', '"worker-one"'))

    result = playbooks.run_playbook("playbooks/audit.yml", path)

    assert result.rc != 0
    (found,) = result.findings("node_name_mismatch")
    assert found["nodes"] == ["worker-one"]
    assert "wa" in found["detail"]


def test_a_node_whose_internal_ip_is_not_the_inventorys(single):
    single.host_variables["wa"]["ip"] = "10.98.2.99"

    result = single.audit()

    assert result.rc != 0
    (found,) = result.findings("node_address_mismatch")
    assert found["nodes"] == ["wa"]
    assert WA.address in found["detail"]


def test_a_kubelet_that_is_down_is_only_reported(single):
    WA.run("systemctl stop kubelet")

    result = single.audit()

    assert result.rc == 0
    (found,) = result.findings("kubelet_down")
    assert "wa" in found["detail"]


def test_debians_loopback_line_for_the_host_name_is_no_fault(single):
    workloads.edit_hosts(SOLO, r"/^127\.0\.0\.1/i 127.0.1.1 solo", copies=True)
    time.sleep(GO_CACHE)

    info = single.module(SOLO, "apiserver_info", kubelets=True)

    assert "127.0.1.1 solo" in workloads.apiserver_hosts(SOLO)
    assert [node["status"] for node in info["nodes"] if node["name"] == "solo"] == ["ok"]
