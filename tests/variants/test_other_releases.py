"""The main job on other releases of Debian and Kubernetes, and an upgrade from one release to the next."""

import pytest

from tools.lab import coredns, guard, images, variants
from tools.lab.base import LabError, wait_for
from tools.lab.nodes import Node
from tools.lab.workloads import Pod


@pytest.mark.parametrize(
    ("cluster", "debian", "kubernetes"),
    [(variants.DEBIAN_13, "13.", images.KUBERNETES), (variants.OLDEST, "12.", variants.OLDEST.release)],
    ids=["Debian 13", "oldest Kubernetes"],
)
def test_one_run_makes_logs_work_and_the_guard_keeps_them_working(build, cluster, debian, kubernetes):
    admin = build(cluster)
    assert cluster.worker.read("/etc/debian_version").startswith(debian)
    assert cluster.request("GET", "/version")["gitVersion"].startswith(f"v{kubernetes}")

    do_the_main_job(admin)


def test_the_same_with_newer_parts_as_an_ordinary_user(build):
    admin = build(variants.NEWER_PARTS)
    admin.user = "ops"
    admin.variables["ansible_python_interpreter"] = "/usr/bin/python3.14"
    versions = admin.control_planes[0].run("""
        containerd --version; /proc/$(pidof etcd)/exe --version; sudo --version 2>&1; cat --version
    """)
    print(versions)
    assert [part for part in (" 2.", "etcd Version: 3.5", "sudo-rs", "uutils") if part not in versions] == []

    do_the_main_job(admin)


def do_the_main_job(admin):
    cluster, (control_plane,) = admin.cluster, admin.control_planes
    pristine = [node.read("/etc/hosts") for node in cluster.members]
    (pod,) = admin.start(Pod("app", cluster.worker))
    with pytest.raises(LabError, match="no such host"):
        admin.kubectl("logs", pod.name)
    assert admin.audit().findings("apiserver_cannot_resolve")[0]["nodes"] == [control_plane.name]

    result = admin.scale(etchosts_guard=True)

    assert (result.rc, result.kinds("warning"), result.report["skipped_checks"]) == (0, set(), [])
    assert (admin.kubectl("logs", pod.name), pod.resolve(control_plane.name)) == ("hello\n", control_plane.address)
    cluster.worker.run(": >/etc/hosts")
    guard.wait_for_text(cluster.worker, f"{control_plane.address} ")
    assert admin.audit().rc == 0
    assert admin.play("playbooks/uninstall.yml").rc == 0
    assert (control_plane.read("/etc/hosts"), guard.traces(control_plane)) == (pristine[0], [])


def uids(dns):
    return {pod["metadata"]["uid"] for pod in dns.pods()}


def test_kubeadm_upgrades_a_cluster_that_has_everything_of_ours(build):
    cluster = variants.PREVIOUS
    admin, (control_plane,), worker = build(cluster), cluster.control_planes, cluster.worker
    # The worker is only a followed Node.
    admin.nodes.remove(worker)
    admin.groups = {"kube_control_plane": [control_plane], "others": [Node("storage", "fd00::11")]}
    admin.variables.update(etchosts_guard=True, etchosts_follow_nodes=[worker.name], etchosts_coredns=True)
    with coredns.deployed(cluster, coredns.QUICK) as dns:
        client, app = admin.start(Pod("client", control_plane, host_network=False), Pod("app", worker))
        assert admin.scale().rc == 0
        assert "fd00:0::11 storage" in dns.corefile
        assert cluster.versions() == {f"v{cluster.release}"}
        guard_pid, hosts, old_pods = guard.pid(control_plane), control_plane.read("/etc/hosts"), uids(dns)

        printed = cluster.upgrade(coredns.VERSION)

        print(printed)  # pytest shows it if the test fails
        wait_for("the old CoreDNS pods to go", lambda: old_pods.isdisjoint(uids(dns)), interval=1)
        dns.wait_until_ready()
        wait_for("an answer", lambda: "Address: fd00::11" in client.run("busybox nslookup -type=aaaa storage."))
        assert (guard.pid(control_plane), control_plane.read("/etc/hosts")) == (guard_pid, hosts)
        assert admin.kubectl("logs", app.name) == "hello\n"
        found = admin.audit()
        assert (found.rc, found.kinds("warning"), found.report["followed_nodes"]) == (0, set(), [worker.name])
        about_dns = [line for line in printed.splitlines() if "Corefile" in line or "CoreDNS" in line]
        assert about_dns == ["[addons] Applied essential addon: CoreDNS"]
