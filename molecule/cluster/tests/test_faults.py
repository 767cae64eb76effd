"""A roll must not make a bad situation worse."""

import contextlib
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import client as _api
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig as _kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.restart_lease import NoTurnError, RestartLease

from tools.lab import cluster, observe, playbooks, workloads
from tools.lab.base import REPO, wait_for
from tools.lab.cluster import CONTROL_PLANES, CP1, CP2, CP3


@pytest.fixture(autouse=True)
def name(admin):
    """A name that no node has yet."""
    admin.grow_to(3)
    return admin.add_name()[0]


@pytest.fixture(autouse=True)
def no_lease_left():
    yield
    assert (
        cluster.kubectl("delete", "lease", "--namespace=kube-system", "kubehosts-restart", "--ignore-not-found") == ""
    )


def apiserver_sees(node, name):
    return name in node.run("cat /proc/$(pidof kube-apiserver)/root/etc/hosts")


def reasons(result):
    return {node: found["detail"] for found in result.findings("restart_skipped") for node in found["nodes"]}


def leave_lease(holder, seconds):
    """Leave what a node that lost power in its turn would."""
    lease = {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": "kubehosts-restart", "namespace": "kube-system"},
        "spec": {"holderIdentity": holder, "leaseDurationSeconds": seconds},
    }
    cluster.kubectl("apply", "--filename=-", stdin=json.dumps(lease))


def test_two_runs_at_once_never_have_two_apiservers_down(admin, assert_rolled):
    inventory = admin.inventory()

    def restart(node):
        options = ("--tags", "restart", "--limit", node.name)
        return playbooks.run_playbook("scale.yml", inventory, *options, variables={"rolling_restart_force": True})

    with observe.polling(CONTROL_PLANES) as polls, ThreadPoolExecutor() as pool:
        results = list(pool.map(restart, (CP1, CP2)))

    restarted = {item["node"] for result in results for item in result.report["restarted"]}
    assert restarted
    assert {name for name in ("cp1", "cp2", "cp3") if polls[name].failures} == restarted
    assert_rolled({name: polls[name] for name in ("lb", *restarted)})
    assert [result.rc for result in results] == [0, 0]


def test_a_run_that_outlives_its_turn_does_not_end_the_next_ones():
    client = _api.Client(_kubeconfig.load(str(cluster.ADMIN_CONF)))
    slow, second, third = (RestartLease(client, [node.address], cluster.APISERVER_PORT) for node in CONTROL_PLANES)

    with contextlib.ExitStack() as later:
        with slow.held(1):
            time.sleep(1.1)
            later.enter_context(second.held(3600))

        with pytest.raises(NoTurnError, match="Another run is restarting"):
            later.enter_context(third.held(3600))


def test_a_dead_runs_lease_holds_restarts_until_it_expires(admin, name):
    before = admin.pids()

    leave_lease("cp3", 3600)
    held = admin.scale()
    assert admin.restarted_since(before) == set()
    leave_lease("cp3", 1)
    expired = admin.scale("--tags", "restart", "--limit", "cp1", rolling_restart_force=True)

    assert held.rc == 0
    for node in CONTROL_PLANES:
        assert "Another run is restarting cp3" in reasons(held)[node.name]
        assert apiserver_sees(node, name)
    assert [item["node"] for item in expired.report["restarted"]] == ["cp1"]


def test_credentials_that_may_not_create_the_lease_still_restart(module):
    peers = [{"name": node.name, "address": node.address} for node in (CP2, CP3)]
    kubeconfig = "/etc/kubernetes/kubelet.conf"

    result = module(CP1, "control_plane_restart", peers=peers, force=True, kubeconfig=kubeconfig)

    assert result["outcome"] == "restarted"
    assert CP1.run(f"kubectl --kubeconfig {kubeconfig} auth can-i -n kube-system create leases || true").startswith(
        "no"
    )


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
