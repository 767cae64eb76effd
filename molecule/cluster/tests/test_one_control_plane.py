"""With one control plane, a restart is an outage, so the names must get there without one."""

import pytest

from tools.lab import cluster, observe
from tools.lab.base import LabError
from tools.lab.cluster import CP1, W1, W2


def test_a_first_run_over_an_equal_kubespray_block_restarts_nothing(admin):
    admin.converge()
    for node in admin.nodes:
        node.run(r"""
            for file in /etc/hosts $(find /{var/lib,srv}/kubelet/pods -maxdepth 2 -name etc-hosts 2>/dev/null); do
                text=$(sed -E 's/# (BEGIN|END) kubehosts cluster nodes/# Ansible inventory hosts \1/' "$file")
                echo "$text" >"$file"
            done
        """)
    before = admin.pids()

    result = admin.scale()

    assert result.rc == 0
    assert sorted(result.report["nodes"]["changed"]) == ["cp1", "w1"]
    assert "Ansible inventory hosts" not in CP1.read("/etc/hosts")
    assert result.report["refreshed"] == []
    assert result.findings("restart_skipped") == []  # It was not even wanted.
    assert admin.restarted_since(before) == set()


def test_a_new_worker_is_reachable_when_the_run_ends_with_no_restart(admin, join_worker, measured):
    pod = join_worker(W2)
    with pytest.raises(LabError, match=r"lookup w2 .*no such host"):
        cluster.kubectl("logs", pod.name)
    before = admin.pids()

    with observe.polling([CP1]) as polls:
        result = admin.scale()
        assert cluster.kubectl("logs", pod.name) == "hello\n"

    assert result.rc == 0
    assert admin.restarted_since(before) == set()
    assert polls["lb"].failures == polls["cp1"].failures == []
    (skipped,) = result.findings("restart_skipped")
    assert "only control plane" in skipped["detail"]
    assert {"node": "cp1", "namespace": "kube-system", "name": "kube-apiserver-cp1"} in result.report["refreshed"]
    measured(f"0 failed requests beside {len(polls['lb'].successes)}")


def test_force_restarts_even_the_only_control_plane(admin):
    before = admin.pids()

    result = admin.scale("--tags", "restart", rolling_restart_force=True)

    assert result.rc == 0
    assert admin.restarted_since(before) == {("cp1", "kubelet"), ("cp1", "kube-apiserver")}
    assert cluster.kubectl("get", "--raw=/readyz", via=CP1) == "ok"
    cluster.wait_until_serving(CP1)


def test_workers_kubelets_restart_only_if_asked_and_only_once(admin):
    admin.add_name()
    before = admin.pids()

    assert admin.scale(rolling_restart_workers=True).rc == 0
    assert admin.restarted_since(before) == {("w1", "kubelet")}

    before = admin.pids()
    assert admin.scale("--tags", "restart", rolling_restart_workers=True).rc == 0
    assert admin.restarted_since(before) == set()


def test_a_peer_that_is_this_node_does_not_make_a_restart_safe(admin, module):
    admin.add_name()
    assert admin.scale("--tags", "etchosts").rc == 0
    before = admin.pids()

    result = module(CP1, "control_plane_restart", peers=[{"name": "twin", "address": CP1.address}])

    assert (result["outcome"], result["changed"]) == ("skipped", False)
    assert "only control plane" in result["reason"]
    assert admin.restarted_since(before) == set()


def test_force_does_not_override_a_hold(module):
    result = module(CP1, "control_plane_restart", force=True, hold="cp2 was unreachable")

    assert (result["outcome"], result["reason"], result["changed"]) == ("skipped", "cp2 was unreachable.", False)


def test_an_apiserver_is_not_trusted_under_another_authority(module):
    CP1.run("""
        other=$(base64 -w0 /etc/kubernetes/pki/front-proxy-ca.crt)
        sed "s|authority-data: .*|authority-data: $other|" /etc/kubernetes/admin.conf >/tmp/other
    """)

    info = module(CP1, "apiserver_info", kubeconfig="/tmp/other")
    restart = module(CP1, "control_plane_restart", kubeconfig="/tmp/other", force=True)

    assert (info["rc"], info["present"], info["available"]) == (0, True, False)
    assert "TLS" in info["reason"]
    assert (restart["outcome"], restart["changed"]) == ("skipped", False)


def test_a_worker_has_no_apiserver(module):
    assert module(W1, "control_plane_restart", force=True)["outcome"] == "absent"
    assert module(W1, "apiserver_info")["present"] is False
