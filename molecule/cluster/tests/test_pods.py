"""What pods on a worker see. Its kubelet has a root folder that is not the default."""

from concurrent.futures import ThreadPoolExecutor

from tools.lab import cluster, workloads
from tools.lab.cluster import SOLO, WA
from tools.lab.workloads import Pod

HEADER = "# Kubernetes-managed hosts file (host network).\n"
NODE_FILE = {"hostPath": {"path": "/etc/hosts", "type": "File"}}
REPLACE_BY_RENAME = "cp /etc/hosts /etc/hosts.new; mv /etc/hosts.new /etc/hosts"


def mounting(name, path="/etc/hosts", read_only=False):
    return Pod(name, WA, mounts=[(NODE_FILE, {"mountPath": path, "readOnly": read_only})])


def refreshed(result):
    return {pod["name"] for pod in result.report["refreshed"] if pod["node"] == "wa"}


def test_a_copy_is_rewritten_as_kubelet_would_write_it(single):
    locked_down = {
        "spec": {"hostAliases": [{"ip": "192.0.2.200", "hostnames": ["alias-a", "alias-b"]}]},
        "container": {"securityContext": {"readOnlyRootFilesystem": True, "runAsUser": 1000}},
    }
    (old,) = single.start(Pod("old", WA, **locked_down))
    name, address = single.add_name()

    result = single.scale()

    (new,) = single.start(Pod("new", WA, **locked_down))
    seen = old.run("busybox cat /etc/hosts")
    assert (result.rc, refreshed(result)) == (0, {"old"})
    assert seen == new.run("busybox cat /etc/hosts")
    assert f"{address} {name}" in seen
    assert "192.0.2.200\talias-a\talias-b" in seen


def test_files_that_are_not_the_nodes_are_left_alone(single):
    lookalike = HEADER + "192.0.2.201 theirs\n"
    single.kubectl("create", "configmap", "hosts", f"--from-literal=hosts={lookalike}")
    from_config_map = ({"configMap": {"name": "hosts"}}, {"mountPath": "/etc/hosts", "subPath": "hosts"})
    ordinary, configured, linking = single.start(
        Pod("ordinary", WA, host_network=False), Pod("configured", WA, mounts=[from_config_map]), Pod("linking", WA)
    )
    # Followed from the node, this link would lead to the node's own file of that name.
    WA.write("/root/bystander", lookalike)
    linking.run("busybox mv /etc /moved && busybox mkdir /etc && busybox ln -s /root/bystander /etc/hosts")
    before = ordinary.run("busybox stat -c %y /etc/hosts; busybox cat /etc/hosts")
    single.add_name()

    result = single.scale()

    assert result.rc == 0
    assert ordinary.run("busybox stat -c %y /etc/hosts; busybox cat /etc/hosts") == before
    assert configured.run("busybox cat /etc/hosts") == lookalike
    assert WA.read("/root/bystander") == lookalike
    assert refreshed(result) == {"linking"}
    assert linking.run("busybox cat /moved/hosts") == HEADER + WA.read("/etc/hosts")


def test_mounts_of_the_file_see_five_changes_in_a_row(single):
    mounts = single.start(mounting("read-only", read_only=True), mounting("read-write"))

    name, address = single.add_name()
    assert single.scale("--tags", "etchosts").rc == 0
    assert [pod.resolve(name) for pod in mounts] == [address, address]

    for address in (f"192.0.2.{number}" for number in range(101, 105)):
        assert single.module(WA, "hosts_block", block=f"{address} moving")["changed"]
        assert [pod.resolve("moving") for pod in mounts] == [address, address]


def test_an_orphaned_mount_is_repaired_if_writable_and_else_reported(single):
    (writable,) = single.start(mounting("writable", path="/host/hosts"))
    WA.run(REPLACE_BY_RENAME)
    (read_only,) = single.start(mounting("read-only", read_only=True))
    WA.run(REPLACE_BY_RENAME)

    harmless = single.audit()
    assert harmless.rc == 0
    assert {found["detail"].split()[0] for found in harmless.findings("orphaned_mount")} == {
        "default/writable",
        "default/read-only",
    }

    name, _ = single.add_name()
    result = single.scale()

    assert writable.run("busybox cat /host/hosts") == WA.read("/etc/hosts")
    assert read_only.resolve(name) == ""
    assert result.rc != 0
    (stale,) = result.findings("stale_pod")
    assert (stale["nodes"], stale["detail"].split()[0]) == (["wa"], "default/read-only")
    assert "kubectl -n default delete pod read-only" in stale["fix"]


def test_a_copy_that_someone_replaced_by_a_rename_is_still_repaired(single):
    (pod,) = single.start(Pod("edited", WA))
    WA.run(f"sed -i '$a # by hand' {cluster.KUBELET_ROOTS[WA]}/pods/*/etc-hosts")
    workloads.edit_hosts(WA, "$a 192.0.2.9 added")

    assert single.module(WA, "pod_hosts")["changed"]
    assert pod.resolve("added") == "192.0.2.9"


def test_pods_may_start_and_stop_meanwhile(single):
    (steady,) = single.start(Pod("steady", WA))
    passing = [Pod(f"passing-{number}", WA) for number in range(4)]

    def come_and_go():
        workloads.start(*passing)
        workloads.delete(*passing)

    with ThreadPoolExecutor(1) as pool:
        churn, number = pool.submit(come_and_go), 0
        while not churn.done():
            number += 1
            WA.run(f"echo '192.0.2.{number} churn-{number}' >>/etc/hosts")
            result = single.module(WA, "pod_hosts")
            assert result["rc"] == 0
            assert all(pod["in_sync"] for pod in result["pods"])
        churn.result()

    assert steady.resolve(f"churn-{number}") == f"192.0.2.{number}"


def test_without_root_it_fails_rather_than_finding_nothing(single):
    for name in ("pod_hosts", "control_plane_restart"):
        result = single.module(SOLO, name, "--user=ops", "--check")

        assert (result["rc"] != 0, "become" in result["msg"]) == (True, True)
