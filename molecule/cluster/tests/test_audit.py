"""The audit's findings about pods and the API. Admin.audit() also checks that no file or process changed."""

import time

from tools.lab import workloads
from tools.lab.cluster import SOLO, WA
from tools.lab.playbooks import follow
from tools.lab.workloads import Pod

# Until then an apiserver may give the old answer.
GO_CACHE = 5


def test_stale_pods_are_named_and_cleared_by_the_printed_command(single):
    single.start(Pod("agent", WA))
    single.add_name()
    assert single.scale("--tags", "etchosts", "--skip-tags", "refresh").rc == 0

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
    clean = single.audit()
    assert (clean.rc, clean.report["skipped_checks"], clean.kinds("error", "warning")) == (0, [], set())
    assert clean.summary[:2] == [
        "This cluster needs the names: the apiservers reach kubelets by name, for kubectl logs and exec.",
        "Audit of 2 nodes: no problems.",
    ]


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


def test_a_ready_node_whose_kubelet_is_down_is_an_error_and_debians_loopback_line_is_no_fault(single):
    workloads.edit_hosts(SOLO, r"/^127\.0\.0\.1/i 127.0.1.1 solo", copies=True)
    WA.run("systemctl stop kubelet")
    time.sleep(GO_CACHE)

    result = single.audit()

    assert "127.0.1.1 solo" in workloads.apiserver_hosts(SOLO)
    assert (result.rc, result.kinds("error", "warning")) == (2, {"apiserver_cannot_reach"})
    assert result.findings("apiserver_cannot_reach")[0]["fix"].startswith("start its kubelet")
