"""A fault in a node's file does not spread, and one that has reached an apiserver does not pass for health."""

import subprocess

import pytest
import yaml
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import mappings

from tools.lab import workloads
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import CP1, CP2, CP3, SOLO, W1, WA
from tools.lab.playbooks import follow
from tools.lab.workloads import Pod


def wrong_line(worker, other):
    """Return a sed script that sends the worker's name to the other node, above every other entry."""
    return rf"/^127\.0\.0\.1/i {other.address} {worker.name}"


def test_a_wrong_line_above_the_block_never_reaches_the_apiserver(triple):
    (pod,) = triple.start(Pod("app", W1, host_network=False))
    workloads.edit_hosts(CP1, f"1i {CP3.address} w1")
    name, _ = triple.add_name(CP1)
    assert triple.kubectl("logs", pod.name, via=CP1) == "hello\n"
    before = triple.pids()

    result = triple.scale()

    assert triple.restarted_since(before) == set()
    assert name in workloads.apiserver_hosts(CP1)
    assert f"{CP3.address} w1" not in CP1.run("cat /var/lib/kubelet/pods/*/etc-hosts")
    # The connection that it had would hide a wrong address.
    W1.run("systemctl restart kubelet")
    assert wait_for("logs", lambda: triple.kubectl("logs", pod.name, via=CP1), timeout=60) == "hello\n"
    assert result.rc != 0
    (conflict,) = result.findings("conflict")
    assert (conflict["severity"], conflict["nodes"]) == ("error", ["cp1"])
    assert any(f"line 1 maps w1 to {CP3.address}" in line for line in result.summary)
    assert "would hand the apiserver a fault" in result.findings("restart_skipped")[0]["detail"]
    assert result.findings("stale_pod") == []


def test_a_wrong_line_in_an_apiserver_fails_until_the_printed_fix_has_restarted_it(triple):
    pod = triple.mislead(W1, [CP1], wrong_line(W1, CP3), "NotFound")

    audit, scale = triple.audit(), triple.scale()

    assert (audit.rc, scale.rc) == (2, 2)
    (found,) = scale.findings("apiserver_wrong_kubelet")
    assert (found["nodes"], audit.findings("apiserver_wrong_kubelet")[0]["detail"]) == (["cp1"], found["detail"])
    assert "to the kubelet of cp3" in found["detail"]
    before = triple.pids()
    follow(found["fix"])
    assert triple.kubectl("logs", pod.name, via=CP1) == "hello\n"
    assert triple.restarted_since(before) == {("cp1", "kubelet"), ("cp1", "kube-apiserver")}


def test_the_only_apiserver_keeps_its_wrong_connection_and_the_run_says_so(single):
    pod = single.mislead(WA, [SOLO], wrong_line(WA, SOLO), "NotFound")
    before = single.pids()

    with pytest.raises(subprocess.CalledProcessError):
        follow(single.audit().findings("conflict")[0]["fix"])

    assert single.restarted_since(before) == set()
    with pytest.raises(LabError, match="NotFound"):
        single.kubectl("logs", pod.name)
    (found,) = single.audit().findings("apiserver_wrong_kubelet")
    assert "keeps its old connection" in found["detail"]
    follow(found["fix"])
    assert single.restarted_since(before) == {("solo", "kubelet"), ("solo", "kube-apiserver")}
    # The worker's kubelet has each request authorized through the load balancer, which readmits a server seconds late.
    single.cluster.wait_until_serving(SOLO)
    assert single.kubectl("logs", pod.name, via=SOLO) == "hello\n"


def test_a_file_that_was_reset_takes_no_name_from_any_pod(single):
    single.start(Pod("agent", WA))

    def copies():
        paths = "ls /{var/lib,srv}/kubelet/pods/*/etc-hosts 2>/dev/null || true"
        return [mappings(node.read(path).encode()) for node in single.nodes for path in node.run(paths).split()]

    before = copies()
    for node in single.nodes:
        node.write("/etc/hosts", "127.0.0.1 localhost\n")

    refresh, restart = single.scale("--tags", "refresh"), single.scale("--tags", "restart", rolling_restart_force=True)
    audit = single.audit()

    assert len(before) >= 5
    assert all({"solo", "wa", "wa.cluster.local"} <= names.keys() for names in before)
    for earlier, now in zip(before, copies(), strict=True):
        # The one name that the file still has follows the node, and so loses ::1.
        assert now == {**earlier, "localhost": {"127.0.0.1"}}
    assert {node for found in refresh.findings("node_file_disputed") for node in found["nodes"]} == {"solo", "wa"}
    assert restart.report["restarted"] == []
    assert "drift_missing" in audit.kinds("error")
    assert audit.findings("stale_pod") == []


def test_an_apiserver_with_a_line_of_its_own_is_refreshed_and_not_restarted(triple):
    CP2.run("echo '192.0.2.50 by-hand' >>/proc/$(pidof kube-apiserver)/root/etc/hosts")
    name, _ = triple.add_name(CP2)

    result = triple.scale()

    assert (result.rc, result.report["restarted"]) == (0, [])
    assert {name, "by-hand"} <= set(workloads.apiserver_hosts(CP2).split())


def test_a_certificate_that_the_apiserver_rejects_is_an_error(single):
    pod = yaml.safe_load(workloads.stop_apiserver(SOLO))
    # The lab's kubelets sign their own.
    pod["spec"]["containers"][0]["command"].append("--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt")
    workloads.start_apiserver(SOLO, yaml.safe_dump(pod))

    result = single.scale()

    assert (result.rc, result.kinds("error")) == (2, {"kubelet_certificate_rejected"})
    assert any("the kubelet of wa" in found["detail"] for found in result.findings("kubelet_certificate_rejected"))
