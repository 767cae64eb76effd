"""The main job: a worker joins a cluster whose apiservers dial kubelets by name."""

import json

import pytest

from tools.lab import observe, workloads
from tools.lab.base import LabError
from tools.lab.cluster import CONTROL_PLANES, CP1, TRIPLE, W1, W2

ROLLED = {(node.name, program) for node in CONTROL_PLANES for program in ("kubelet", "kube-apiserver")}


def assert_no_such_host(pod):
    for node in CONTROL_PLANES:
        with pytest.raises(LabError, match=rf"lookup {pod.node.name} .*no such host"):
            TRIPLE.kubectl("logs", pod.name, via=node)


def assert_logs_and_exec_work(pod):
    for node in CONTROL_PLANES:
        assert TRIPLE.kubectl("logs", pod.name, via=node) == "hello\n"
        assert TRIPLE.kubectl("exec", pod.name, "--", "busybox", "hostname", via=node) == f"{pod.name}\n"


def test_a_rolling_restart_cures_no_such_host(triple, assert_rolled):
    pod = triple.join(W2)
    assert_no_such_host(pod)
    (unresolved,) = triple.audit().findings("apiserver_cannot_resolve")
    assert unresolved["nodes"] == ["cp1", "cp2", "cp3"]
    before = triple.pids()

    with observe.polling(CONTROL_PLANES) as polls:
        result = triple.scale()

    assert result.rc == 0
    assert_logs_and_exec_work(pod)
    assert triple.restarted_since(before) == ROLLED
    assert_rolled(polls)

    state = triple.state()
    again = triple.scale()
    assert again.rc == 0
    assert again.report["nodes"]["changed"] == again.report["restarted"] == again.report["refreshed"] == []
    assert triple.state() == state
    assert len([line for line in again.output.partition("PLAY RECAP")[0].splitlines() if line]) <= 2 + 25
    assert triple.audit().rc == 0

    triple.leave(W2)
    before = triple.pids()
    removal = triple.scale()
    assert (removal.rc, triple.restarted_since(before)) == (0, set())
    assert [W2.name in workloads.apiserver_hosts(node).split() for node in CONTROL_PLANES] == [False] * 3


ROLE = [{"hosts": "all", "gather_facts": False, "roles": ["kubehosts.cluster.etchosts"]}]


def test_so_do_the_tag_etchosts_and_the_role_with_no_restart(triple, tmp_path, measured):
    pod = triple.forget(W1)
    before = triple.pids()
    (tmp_path / "role.yml").write_text(json.dumps(ROLE))

    with observe.polling(CONTROL_PLANES) as polls:
        tagged = triple.scale("--tags", "etchosts", "--limit", "cp1,cp2")
        role = triple.play(tmp_path / "role.yml")
        assert_logs_and_exec_work(pod)

    assert (tagged.rc, role.rc, triple.restarted_since(before)) == (0, 0, set())
    assert {"etcd-cp1", "kube-apiserver-cp1"} <= {one["name"] for one in tagged.report["refreshed"]}
    assert {"etcd-cp3", "kube-apiserver-cp3"} <= {one["name"] for one in role.report["refreshed"]}
    assert [failure for poll in polls.values() for failure in poll.failures] == []
    measured(f"0 failed requests beside {sum(len(poll.successes) for poll in polls.values())}")


def test_check_mode_says_what_would_be_restarted_and_touches_nothing(triple):
    triple.add_name()
    before = triple.state()

    result = triple.scale("--check", "--diff", rolling_restart_workers=True)

    assert result.rc == 0
    restarts = [(item["node"], item["what"]) for item in result.report["restarted"]]
    assert restarts == [("cp1", "apiserver"), ("cp2", "apiserver"), ("cp3", "apiserver"), ("w1", "kubelet")]
    assert {"etcd-cp1", "etcd-cp2", "etcd-cp3"} <= {pod["name"] for pod in result.report["refreshed"]}
    assert triple.state() == before


def test_three_restarts_in_a_row_meet_no_back_off(triple, assert_rolled):
    cursor = CP1.run("journalctl -n0 --show-cursor").split()[-1]

    for _ in range(3):
        triple.add_name(CP1)
        before = triple.pids()
        with observe.polling([CP1]) as polls:
            result = triple.scale("--tags", "etchosts,restart", "--limit", "cp1")

        assert result.rc == 0
        assert triple.restarted_since(before) == {("cp1", "kubelet"), ("cp1", "kube-apiserver")}
        assert_rolled(polls)

    log = CP1.run(f"journalctl --unit kubelet --after-cursor '{cursor}'")
    assert "Started kubelet" in log
    assert "restarting failed container=kube-apiserver" not in log
