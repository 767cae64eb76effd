"""The main job: a worker joins a cluster whose apiservers dial kubelets by name."""

import pytest

from tools.lab import cluster, observe
from tools.lab.base import LabError
from tools.lab.cluster import CONTROL_PLANES, W3, W4

ROLLED = {(node.name, program) for node in CONTROL_PLANES for program in ("kubelet", "kube-apiserver")}


@pytest.fixture(autouse=True)
def three(admin):
    admin.grow_to(3)


def assert_no_such_host(pod):
    for node in CONTROL_PLANES:
        with pytest.raises(LabError, match=rf"lookup {pod.node.name} .*no such host"):
            cluster.kubectl("logs", pod.name, via=node)


def assert_logs_and_exec_work(pod):
    for node in CONTROL_PLANES:
        assert cluster.kubectl("logs", pod.name, via=node) == "hello\n"
        assert cluster.kubectl("exec", pod.name, "--", "busybox", "hostname", via=node) == f"{pod.name}\n"


def test_a_rolling_restart_cures_no_such_host(admin, join_worker, assert_rolled):
    pod = join_worker(W3)
    assert_no_such_host(pod)
    (unresolved,) = admin.audit().findings("apiserver_cannot_resolve")
    assert unresolved["nodes"] == ["cp1", "cp2", "cp3"]
    before = admin.pids()

    with observe.polling(CONTROL_PLANES) as polls:
        result = admin.scale()

    assert result.rc == 0
    assert_logs_and_exec_work(pod)
    assert admin.restarted_since(before) == ROLLED
    assert_rolled(polls)

    state = admin.state()
    again = admin.scale()
    assert again.rc == 0
    assert again.report["nodes"]["changed"] == again.report["restarted"] == again.report["refreshed"] == []
    assert admin.state() == state
    assert admin.audit().rc == 0


def test_so_does_a_run_with_no_restart(admin, join_worker, measured):
    pod = join_worker(W4)
    assert_no_such_host(pod)
    before = admin.pids()

    with observe.polling(CONTROL_PLANES) as polls:
        result = admin.scale("--skip-tags", "restart")
        assert_logs_and_exec_work(pod)

    assert result.rc == 0
    assert admin.restarted_since(before) == set()
    assert [failure for poll in polls.values() for failure in poll.failures] == []
    measured(f"0 failed requests beside {sum(len(poll.successes) for poll in polls.values())}")


def test_check_mode_says_what_would_be_restarted_and_touches_nothing(admin):
    admin.add_name()
    before = admin.state()

    result = admin.scale("--check", "--diff", rolling_restart_workers=True)

    assert result.rc == 0
    restarts = [(item["node"], item["what"]) for item in result.report["restarted"]]
    assert restarts == [("cp1", "apiserver"), ("cp2", "apiserver"), ("cp3", "apiserver"), ("w1", "kubelet")]
    assert {"etcd-cp1", "etcd-cp2", "etcd-cp3"} <= {pod["name"] for pod in result.report["refreshed"]}
    assert admin.state() == before
