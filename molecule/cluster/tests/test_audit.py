"""The audit's findings about pods and the API. Admin.audit() also checks that no file or process changed."""

import time

from tools.lab import playbooks
from tools.lab.cluster import CP1, W1
from tools.lab.playbooks import follow
from tools.lab.workloads import Pod


def test_a_clean_cluster_takes_one_line(admin):
    admin.converge()

    result = admin.audit()

    assert result.rc == 0
    assert result.report["skipped_checks"] == []
    assert [found for found in result.report["findings"] if found["severity"] != "note"] == []
    assert "Audit of 2 nodes: no problems." in result.output


def test_stale_pods_are_named_and_cleared_by_the_printed_command(admin, pods):
    pods(Pod("agent", W1))
    admin.add_name()
    assert admin.scale("--tags", "etchosts").rc == 0

    result = admin.audit()

    assert result.rc != 0
    stale = {(*found["nodes"], found["detail"].split()[0]) for found in result.findings("stale_pod")}
    assert stale >= {
        ("w1", "default/agent"),
        ("cp1", "kube-system/etcd-cp1"),
        ("cp1", "kube-system/kube-apiserver-cp1"),
    }
    (fix,) = {found["fix"] for found in result.findings("stale_pod")}
    follow(fix)
    assert admin.audit().rc == 0


def test_an_apiserver_that_lacks_a_name_is_found_and_cleared_by_the_printed_command(admin):
    admin.nodes.remove(W1)
    admin.converge()
    admin.nodes.append(W1)

    result = admin.audit()

    assert result.rc != 0
    (found,) = result.findings("apiserver_cannot_resolve")
    assert found["nodes"] == ["cp1"]
    assert "resolve w1." in found["detail"]
    assert "--kubelet-preferred-address-types=InternalDNS,Hostname,InternalIP" in found["detail"]
    follow(found["fix"])
    assert admin.audit().rc == 0


def test_a_node_that_is_not_in_the_inventory(admin):
    admin.nodes.remove(W1)

    result = admin.audit()

    assert result.rc != 0
    (found,) = result.findings("node_not_in_inventory")
    assert f"w1 ({W1.address})" in found["detail"]


def test_a_node_that_the_inventory_knows_by_another_name(admin):
    path = admin.inventory()
    path.write_text(path.read_text().replace('"w1"', '"worker-one"'))

    result = playbooks.run_playbook("playbooks/audit.yml", path)

    assert result.rc != 0
    (found,) = result.findings("node_name_mismatch")
    assert found["nodes"] == ["worker-one"]
    assert "w1" in found["detail"]


def test_a_node_whose_internal_ip_is_not_the_inventorys(admin):
    admin.host_variables["w1"]["ip"] = "10.98.0.99"

    result = admin.audit()

    assert result.rc != 0
    (found,) = result.findings("node_address_mismatch")
    assert found["nodes"] == ["w1"]
    assert W1.address in found["detail"]


def test_a_kubelet_that_is_down_is_only_reported(admin):
    W1.run("systemctl stop kubelet")
    try:
        result = admin.audit()
    finally:
        W1.run("systemctl start kubelet")

    assert result.rc == 0
    (found,) = result.findings("kubelet_down")
    assert "w1" in found["detail"]


def test_debians_loopback_line_for_the_host_name_is_no_fault(admin, module):
    usual = CP1.read("/etc/hosts")
    CP1.write("/etc/hosts", f"127.0.1.1 cp1\n{usual}")
    try:
        module(CP1, "pod_hosts")
        time.sleep(5)  # Until then Go's cache may give the old answer, and the test would pass for nothing.
        info = module(CP1, "apiserver_info", kubelets=True)
    finally:
        CP1.write("/etc/hosts", usual)

    assert [node["status"] for node in info["nodes"] if node["name"] == "cp1"] == ["ok"]
