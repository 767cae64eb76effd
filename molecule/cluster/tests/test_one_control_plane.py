"""With one control plane, a restart is an outage, so the names must get there without one."""

import pytest

from tools.lab import observe, workloads
from tools.lab.base import LabError
from tools.lab.cluster import SOLO, WA, WB


def test_a_first_run_over_an_equal_kubespray_block_restarts_nothing(single):
    for node in single.nodes:
        workloads.edit_hosts(
            node, r"s/# (BEGIN|END) kubehosts cluster nodes/# Ansible inventory hosts \1/", copies=True
        )
    before = single.pids()

    result = single.scale()

    assert result.rc == 0
    assert sorted(result.report["nodes"]["changed"]) == ["solo", "wa"]
    assert "Ansible inventory hosts" not in SOLO.read("/etc/hosts")
    assert result.report["refreshed"] == []
    assert result.findings("restart_skipped") == []  # It was not even wanted.
    assert single.restarted_since(before) == set()


def test_a_new_worker_is_reachable_when_the_run_ends_with_no_restart(single, measured):
    pod = single.join(WB)
    with pytest.raises(LabError, match=r"lookup wb .*no such host"):
        single.kubectl("logs", pod.name)
    before = single.pids()

    with observe.polling([SOLO]) as polls:
        result = single.scale()
        assert single.kubectl("logs", pod.name) == "hello\n"

    assert result.rc == 0
    assert single.restarted_since(before) == set()
    assert polls["lb"].failures == polls["solo"].failures == []
    (skipped,) = result.findings("restart_skipped")
    assert "only control plane" in skipped["detail"]
    assert {"node": "solo", "namespace": "kube-system", "name": "kube-apiserver-solo"} in result.report["refreshed"]
    measured(f"0 failed requests beside {len(polls['lb'].successes)}")


def test_workers_kubelets_restart_only_if_asked_and_only_once(single):
    single.add_name()
    before = single.pids()

    assert single.scale(rolling_restart_workers=True).rc == 0
    assert single.restarted_since(before) == {("wa", "kubelet")}

    before = single.pids()
    assert single.scale("--tags", "restart", rolling_restart_workers=True).rc == 0
    assert single.restarted_since(before) == set()


def test_the_module_restarts_nothing_that_it_cannot_restart_safely(single):
    SOLO.run("echo 192.0.2.9 new >>/etc/hosts")
    before = single.pids()

    result = single.module(SOLO, "control_plane_restart", peers=[{"name": "twin", "address": SOLO.address}])

    assert (result["outcome"], result["changed"]) == ("skipped", False)
    assert "only control plane" in result["reason"]
    assert single.restarted_since(before) == set()

    # Force overrides no hold.
    result = single.module(SOLO, "control_plane_restart", force=True, hold="cp2 was unreachable")

    assert (result["outcome"], result["reason"], result["changed"]) == ("skipped", "cp2 was unreachable.", False)

    # An apiserver is not trusted under another authority.
    SOLO.run("""
        other=$(base64 -w0 /etc/kubernetes/pki/front-proxy-ca.crt)
        sed "s|authority-data: .*|authority-data: $other|" /etc/kubernetes/admin.conf >/tmp/other
    """)

    info = single.module(SOLO, "apiserver_info", kubeconfig="/tmp/other")
    restart = single.module(SOLO, "control_plane_restart", kubeconfig="/tmp/other", force=True)

    assert (info["rc"], info["present"], info["available"]) == (0, True, False)
    assert "TLS" in info["reason"]
    assert (restart["outcome"], restart["changed"]) == ("skipped", False)

    # A worker has none.
    assert single.module(WA, "control_plane_restart", force=True)["outcome"] == "absent"
    assert single.module(WA, "apiserver_info")["present"] is False
