"""A cluster laid out as Kubespray's are: etcd as a unit, a proxy pod on each worker, and no load balancer."""

import pytest

from tools.lab import guard, observe
from tools.lab.admin import Admin
from tools.lab.base import LabError, wait_for
from tools.lab.variants import KUBESPRAY
from tools.lab.workloads import Pod

FIRST, SECOND = KUBESPRAY.control_planes
WORKER = KUBESPRAY.worker


@pytest.fixture(scope="module")
def cluster(request):
    request.addfinalizer(KUBESPRAY.destroy)
    KUBESPRAY.create()
    return KUBESPRAY


@pytest.fixture
def admin(cluster, tmp_path):
    """Its nodes have nothing of ours, before and after each test."""
    admin = Admin(cluster, tmp_path)
    admin.groups = {"kube_control_plane": [FIRST, SECOND], "etcd": [FIRST], "kube_node": [WORKER]}
    before = [node.read("/etc/hosts") for node in cluster.members]
    yield admin
    assert admin.play("playbooks/uninstall.yml").rc == 0
    assert [node.read("/etc/hosts") for node in cluster.members] == before
    assert [guard.traces(node) for node in cluster.members] == [[], [], []]


def proxys_hosts():
    return WORKER.run("cat /proc/$(pidof haproxy)/root/etc/hosts")


def test_logs_come_to_work_and_neither_the_endpoint_nor_etcd_nor_the_proxy_is_stopped(admin):
    (pod,) = admin.start(Pod("app", WORKER, host_network=False))
    with pytest.raises(LabError, match="no such host"):
        admin.kubectl("logs", pod.name)
    bystanders, apiservers = admin.pids("etcd", "haproxy"), admin.pids("kube-apiserver")
    assert set(bystanders) == {(FIRST.name, "etcd"), (WORKER.name, "haproxy")}

    with observe.polling([FIRST]) as polls:
        result = admin.scale()

    assert (result.rc, result.report["skipped_checks"], polls[FIRST.name].failures) == (0, [], [])
    assert [admin.kubectl("logs", pod.name, via=node) for node in (FIRST, SECOND)] == ["hello\n"] * 2
    assert admin.pids("etcd", "haproxy") == bystanders
    assert [name for (name, _), _ in apiservers.items() - admin.pids("kube-apiserver").items()] == [SECOND.name]
    assert f"{SECOND.address} {SECOND.name}.cluster.local" in proxys_hosts()
    assert admin.audit().rc == 0


def test_the_guard_mends_a_worker_and_its_proxy_pod(admin):
    name, address = admin.add_name()
    assert admin.scale("--skip-tags", "restart", etchosts_guard=True).rc == 0

    WORKER.run("sed -i '/^# BEGIN/,/^# END/d' /etc/hosts")

    guard.wait_for_text(WORKER, f"{address} {name}")
    wait_for("the proxy's copy", lambda: f"{address} {name}" in proxys_hosts(), timeout=30)
