"""A roll must not make a bad situation worse."""

import os
import signal
import subprocess

import pytest

from tools.lab import cluster, observe, playbooks, workloads
from tools.lab.base import REPO, wait_for
from tools.lab.cluster import CONTROL_PLANES, CP1, CP2, CP3


@pytest.fixture(autouse=True)
def name(admin):
    """A name that no node has yet."""
    admin.grow_to(3)
    return admin.add_name()[0]


def apiserver_sees(node, name):
    return name in node.run("cat /proc/$(pidof kube-apiserver)/root/etc/hosts")


def reasons(result):
    return {node: found["detail"] for found in result.findings("restart_skipped") for node in found["nodes"]}


def test_no_apiserver_is_restarted_while_a_peer_is_down(admin, name):
    with workloads.apiserver_down(CP3):
        before = admin.pids()
        result = admin.scale(rolling_restart_force=True)
        assert admin.restarted_since(before) == set()

    assert result.rc == 0
    for node in (CP1, CP2):
        assert "not ready (cp3" in reasons(result)[node.name]
        assert apiserver_sees(node, name)
    assert "not running" in reasons(result)["cp3"]


def test_an_unreachable_control_plane_holds_the_roll(admin, name):
    before = admin.pids()

    with workloads.ssh_refused(CP2):
        result = admin.scale()
    with workloads.ssh_refused(CP1):
        lost_in_the_roll = admin.scale("--tags", "restart", rolling_restart_force=True)

    assert admin.restarted_since(before) == set()
    assert result.rc != 0
    assert result.report["nodes"]["unreachable"] == ["cp2"]
    for node in (CP1, CP3):
        assert "cp2 was unreachable" in reasons(result)[node.name]
        assert apiserver_sees(node, name)
    assert lost_in_the_roll.rc != 0
    assert "cp1 was unreachable" in reasons(lost_in_the_roll)["cp2"]


def test_the_run_stops_at_an_apiserver_that_does_not_come_back(admin):
    before = admin.pids()
    # The running apiserver has read this key, and the next one can't start without it.
    CP1.run("mv /etc/kubernetes/pki/sa.pub /root")
    try:
        with observe.polling(CONTROL_PLANES) as polls:
            result = admin.scale(rolling_restart_timeout=20)
        restarted = admin.restarted_since(before)
    finally:
        CP1.run("mv /root/sa.pub /etc/kubernetes/pki; systemctl restart kubelet")
        cluster.wait_until_serving(CP1)

    assert result.rc != 0
    (failed,) = result.findings("restart_failed")
    assert failed["nodes"] == ["cp1"]
    assert "The apiserver did not come back within 20 s" in failed["detail"]
    assert restarted == {("cp1", "kubelet"), ("cp1", "kube-apiserver")}
    assert polls["cp2"].failures == polls["cp3"].failures == observe.avoidable_failures(polls, [CP1]) == []


def test_a_rerun_finishes_a_roll_that_was_killed(admin, name, assert_rolled):
    before = admin.pids()

    with observe.polling(CONTROL_PLANES) as polls:
        # Without pipelining the module has a terminal, and so gets SIGHUP when the connection goes.
        command = playbooks.command("scale.yml", admin.inventory(), "-e", "ansible_pipelining=false")
        run = subprocess.Popen(
            command, cwd=REPO, env=playbooks.environment(), stdin=subprocess.DEVNULL, start_new_session=True
        )
        try:
            wait_for("the roll to reach cp2", lambda: polls["cp2"].failures, interval=0.05)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
        CP2.run("kill $(ps -o pid= --ppid $(systemctl show --value --property MainPID ssh)) || true")
        at_the_kill = admin.pids()
        result = admin.scale()

    assert result.rc == 0
    assert [item["node"] for item in result.report["restarted"]] == ["cp3"]
    assert at_the_kill["cp3", "kube-apiserver"] == before["cp3", "kube-apiserver"]
    assert admin.pids()["cp1", "kube-apiserver"] == at_the_kill["cp1", "kube-apiserver"]
    assert all(apiserver_sees(node, name) for node in CONTROL_PLANES)
    assert_rolled(polls)
