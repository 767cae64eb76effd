"""A roll must not make a bad situation worse."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import client as api
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.restart_lease import (
    LeaseUnavailableError,
    RestartLease,
)

from tools.lab import cluster, observe, playbooks, workloads
from tools.lab.base import REPO, wait_for
from tools.lab.baseline import RESTART_LEASE
from tools.lab.cluster import CONTROL_PLANES, CP1, CP2, CP3, LB_PORT, TRIPLE


@pytest.fixture(autouse=True)
def name(triple):
    """A name that no node has yet."""
    return triple.add_name()[0]


def apiserver_sees(node, name):
    return name in workloads.apiserver_hosts(node)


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
    TRIPLE.kubectl("apply", "--filename=-", stdin=json.dumps(lease))


def test_two_runs_at_once_never_have_two_apiservers_down(triple, assert_rolled):
    inventory = triple.inventory()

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
    client = api.Client(kubeconfig.load(str(TRIPLE.admin_conf)))
    slow, second, third = (RestartLease(client, [node.address], cluster.APISERVER_PORT) for node in CONTROL_PLANES)

    with contextlib.ExitStack() as later:
        with slow.held(1):
            time.sleep(1.1)
            later.enter_context(second.held(3600))

        with pytest.raises(LeaseUnavailableError, match="Another run is restarting"):
            later.enter_context(third.held(3600))


def test_a_dead_runs_lease_holds_restarts_until_it_expires(triple, name):
    before = triple.pids()

    leave_lease("cp3", 3600)
    held = triple.scale()
    assert triple.restarted_since(before) == set()
    leave_lease("cp3", 1)
    expired = triple.scale("--tags", "restart", "--limit", "cp1", rolling_restart_force=True)

    assert held.rc == 0
    for node in CONTROL_PLANES:
        assert "Another run is restarting cp3" in reasons(held)[node.name]
        assert apiserver_sees(node, name)
    assert [item["node"] for item in expired.report["restarted"]] == ["cp1"]


def test_credentials_that_may_not_create_the_lease_restart_nothing(triple):
    CP1.run("echo 192.0.2.9 new >>/etc/hosts")
    # kubelet's own server is this node, which would pass for the cluster's endpoint.
    CP1.run(f"sed 's|server: .*|server: https://{TRIPLE.lb.endpoint(LB_PORT)}|' /etc/kubernetes/kubelet.conf >/root/k")
    options = {"peers": [{"name": "cp2", "address": CP2.address}], "kubeconfig": "/root/k"}
    before = triple.pids()

    unsure = triple.module(CP1, "control_plane_restart", discover_peers="require", **options)
    dry, real = (triple.module(CP1, "control_plane_restart", *flag, **options) for flag in (["--check"], []))
    forced = triple.module(CP1, "control_plane_restart", "--check", force=True, discover_peers="try", **options)

    assert "The other control planes are not known" in unsure["reason"]
    assert dry["reason"] == real["reason"]
    assert (real["outcome"], "may not create the Lease" in real["reason"]) == ("skipped", True)
    assert (forced["outcome"], triple.restarted_since(before)) == ("restarted", set())


@pytest.fixture
def endpoint_on_cp1():
    """As with a controlPlaneEndpoint that is simply the first control plane."""
    get = ("--namespace=kube-system", "get", "configmap", "kubeadm-config", "--output=jsonpath={.data}")
    saved = TRIPLE.kubectl(*get)

    def put(data):
        TRIPLE.kubectl("--namespace=kube-system", "patch", "configmap", "kubeadm-config", f'--patch={{"data": {data}}}')

    put(saved.replace(TRIPLE.lb.endpoint(cluster.LB_PORT), CP1.endpoint(cluster.APISERVER_PORT)))
    yield
    put(saved)


def test_an_apiserver_that_serves_the_endpoint_is_refreshed_in_place(triple, endpoint_on_cp1):
    triple.extra_names.clear()
    name, _ = triple.add_name(CP1, CP2)
    # A stand-in for kube-vip, on the node that holds its address.
    CP2.write(
        "/etc/systemd/system/vip.service", "[Service]\nEnvironment=address=10.98.0.99\nExecStart=/root/kube-vip 999\n"
    )
    CP2.run("cp /bin/sleep /root/kube-vip; ip address add 10.98.0.99/32 dev eth0")
    CP2.run("systemctl daemon-reload; systemctl start vip")
    before = triple.pids()

    with observe.polling([CP1, CP2]) as polls:
        result = triple.scale()

    assert (result.rc, triple.restarted_since(before), polls["cp1"].failures, polls["cp2"].failures) == (
        0,
        set(),
        [],
        [],
    )
    assert f"endpoint {CP1.address} is an address of this node" in reasons(result)["cp1"]
    assert "kube-vip holds the cluster's endpoint 10.98.0.99" in reasons(result)["cp2"]
    assert all(apiserver_sees(node, name) for node in (CP1, CP2))


def test_no_apiserver_is_restarted_while_a_peer_is_down(triple, name, inventory):
    workloads.stop_apiserver(CP3)
    before = triple.pids()
    alone = inventory({"all_there_is": [CP1]})

    with ThreadPoolExecutor() as pool:
        # Told of no peer at all, the module learns from the API that there is one.
        options = {"force": True, "discover_peers": "try"}
        ask = functools.partial(playbooks.run_module, alone, CP1, "control_plane_restart", "--check", **options)
        found, taken_off = pool.submit(ask), pool.submit(ask, not_peers=["cp3", CP3.address])
        result = triple.scale(rolling_restart_force=True)

    assert triple.restarted_since(before) == set()
    assert "not ready (cp3" in found.result()["reason"]
    assert taken_off.result()["outcome"] == "restarted"
    assert result.rc == 0
    for node in (CP1, CP2):
        assert "not ready (cp3" in reasons(result)[node.name]
        assert apiserver_sees(node, name)
    assert "not running" in reasons(result)["cp3"]


def test_an_unreachable_control_plane_holds_the_roll(triple, name):
    before = triple.pids()

    with workloads.ssh_refused(CP2):
        result = triple.scale()
    with workloads.ssh_refused(CP1):
        lost_in_the_roll = triple.scale("--tags", "restart", rolling_restart_force=True)

    assert triple.restarted_since(before) == set()
    assert result.rc != 0
    assert result.report["nodes"]["unreachable"] == ["cp2"]
    for node in (CP1, CP3):
        assert "cp2 was unreachable" in reasons(result)[node.name]
        assert apiserver_sees(node, name)
    assert lost_in_the_roll.rc != 0
    assert "cp1 was unreachable" in reasons(lost_in_the_roll)["cp2"]


def test_the_run_stops_at_an_apiserver_that_does_not_come_back_and_leaves_no_other_stale(triple, name):
    before = triple.pids()
    # The running apiserver has read this key, and the next one can't start without it.
    CP1.run("rm /etc/kubernetes/pki/sa.pub")

    with observe.polling(CONTROL_PLANES) as polls:
        result = triple.scale(rolling_restart_timeout=30)

    assert result.rc != 0
    (failed,) = result.findings("restart_failed")
    assert failed["nodes"] == ["cp1"]
    assert "The apiserver did not come back within 30 s" in failed["detail"]
    assert triple.restarted_since(before) == {("cp1", "kubelet"), ("cp1", "kube-apiserver")}
    assert polls["cp2"].failures == polls["cp3"].failures == observe.avoidable_failures(polls, [CP1]) == []
    assert all(apiserver_sees(node, name) for node in (CP2, CP3))


def test_a_roll_that_is_killed_leaves_none_stale_and_a_rerun_passes_also_with_no_groups(triple, name, assert_rolled):
    triple.groups = {"ungrouped": [triple.cluster.worker, *CONTROL_PLANES]}
    before = triple.pids()

    with observe.polling(CONTROL_PLANES) as polls:
        # Without pipelining the module has a terminal, and so gets SIGHUP when the connection goes.
        command = playbooks.command("scale.yml", triple.inventory(), "-e", "ansible_pipelining=false")
        run = subprocess.Popen(
            command, cwd=REPO, env=playbooks.environment(), stdin=subprocess.DEVNULL, start_new_session=True
        )
        try:
            wait_for("the roll to reach cp2", lambda: polls["cp2"].failures, interval=0.05)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
        CP2.run("kill $(ps -o pid= --ppid $(systemctl show --value --property MainPID ssh)) || true")
        at_the_kill = triple.pids()
        assert apiserver_sees(CP3, name)
        # The module ends its restart by itself, and then gives the Lease back.
        wait_for("the end of cp2's turn", lambda: TRIPLE.request("GET", RESTART_LEASE) is None, interval=0.5)
        TRIPLE.wait_until_serving(CP2)
        result = triple.scale()

    assert result.rc == 0
    assert result.report["restarted"] == []
    assert triple.pids()["cp3", "kube-apiserver"] == before["cp3", "kube-apiserver"]
    assert triple.pids()["cp1", "kube-apiserver"] == at_the_kill["cp1", "kube-apiserver"]
    assert all(apiserver_sees(node, name) for node in CONTROL_PLANES)
    assert_rolled({name: polls[name] for name in ("lb", "cp1", "cp2")})
