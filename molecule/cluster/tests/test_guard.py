"""The guard beside real pods and apiservers."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tools.lab import guard, nodes
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import CP1, W2, WA
from tools.lab.workloads import Pod

OBJECTS = ("secret,serviceaccount,clusterrole,clusterrolebinding", "--namespace=kube-system")
OURS = "--selector=app.kubernetes.io/name=kubehosts-guard"
NODE_FILE = ({"hostPath": {"path": "/etc/hosts", "type": "File"}}, {"mountPath": "/etc/hosts"})
DAMAGE = {
    "emptied": ": >/etc/hosts",
    "overwritten": "cat /root/old-hosts >/etc/hosts",
    "renamed": "cp /root/old-hosts /etc/hosts.tmp; mv /etc/hosts.tmp /etc/hosts",
    "deleted": "rm /etc/hosts",
}


def guarded(admin):
    admin.variables["etchosts_guard"] = True
    yield admin
    for node in admin.cluster.members:
        print(node.name, *guard.journal(node), sep="\n  ")  # pytest shows it if the test fails
    nodes.each(guard.wipe_out, admin.cluster.members)
    admin.kubectl("delete", *OBJECTS, OURS)
    admin.kubectl("delete", "node", "--selector=made-up")


@pytest.fixture
def one(single):
    yield from guarded(single)


@pytest.fixture
def three(triple):
    yield from guarded(triple)


def make_up_nodes(admin, **addresses):
    items = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"made-up": "yes"}},
            "status": {"addresses": [{"type": "InternalIP", "address": address}]},
        }
        for name, address in addresses.items()
    ]
    admin.kubectl("create", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def token_of(node):
    return json.loads(node.read(f"{guard.FOLDER}/access.json"))["data"]["token"]


def test_pods_follow_each_repair_and_the_apiserver_needs_no_roll(one):
    pods = one.start(Pod("copy", WA), Pod("mount", WA, mounts=[NODE_FILE]))
    WA.run("cp /etc/hosts /root/old-hosts")
    name, address = one.add_name()
    before, drop_in = one.pids(), f"/etc/systemd/system/{guard.UNIT}.d/test.conf"
    WA.write(drop_in, "[Service]\nReadOnlyPaths=/srv/kubelet\n")
    one.control_planes[0].write(drop_in, "[Service]\nCapabilityBoundingSet=~CAP_SYS_PTRACE\n")

    hampered = one.scale(etchosts_guard_metrics="/var/lib/textfile")

    causes = " ".join(finding["detail"] for finding in hampered.findings("guard_failing"))
    assert (hampered.rc, "CAP_SYS_PTRACE" in causes, "may not write /srv/kubelet" in causes) == (2, True, True)
    assert 'problem{part="pods"' in WA.read("/var/lib/textfile/kubehosts_guard.prom")
    nodes.each(lambda node: node.run(f"rm {drop_in}; systemctl daemon-reload"), one.nodes)

    result = one.scale(etchosts_guard_metrics=False)

    assert (result.rc, result.report["restarted"], one.restarted_since(before)) == (0, [], set())
    assert name in one.control_planes[0].run("cat /proc/$(pidof kube-apiserver)/root/etc/hosts")
    for kind, script in DAMAGE.items():
        time.sleep(1)
        # The new line shows when a pod has the mended file, also through a mount that the damage has cut off.
        WA.run(f"{script}; sleep 0.7; echo '192.0.2.77 {kind}' >>/etc/hosts")
        for pod in pods:
            wait_for(f"{pod.name} to see the file that was {kind}", lambda: pod.resolve(kind), timeout=30)  # noqa: B023
            assert (pod.resolve(name), pod.resolve("localhost")) in ((address, "127.0.0.1"), (address, "::1"))


def test_a_worker_joins_and_logs_work_with_nothing_run(three, measured):
    three.variables["etchosts_follow_nodes"] = ["w?", "worker-*"]
    first = three.scale("-vvv")
    assert (first.rc, first.kinds("warning"), token_of(CP1) in first.output) == (0, set(), False)
    allowed = three.kubectl("auth", "can-i", "--list", "--as=system:serviceaccount:kube-system:kubehosts-guard")
    usual = three.kubectl("auth", "can-i", "--list", "--as=system:serviceaccount:kube-system:nobody")
    more = {" ".join(line.split()) for line in allowed.splitlines()} - {
        " ".join(line.split()) for line in usual.splitlines()
    }
    assert more == {"nodes [] [] [list watch]"}
    before, pod = three.pids(), Pod("app", W2, host_network=False)

    def reach(via):
        """Return the seconds from the Node's appearing until this apiserver reaches its kubelet."""
        wait_for("the Node", lambda: three.kubectl("get", "node", W2.name, via=via), interval=0.5)
        appeared = time.monotonic()
        # The pod is created only now, or it would be collected as an orphan.
        if via == CP1:
            three.start(pod)
        wait_for("logs", lambda: "hello" in three.kubectl("logs", pod.name, via=via), timeout=90, interval=0.5)
        return time.monotonic() - appeared

    with ThreadPoolExecutor() as pool:
        waits = pool.map(reach, three.control_planes)
        three.cluster.join(W2)
        measured("from the Node to logs: " + ", ".join(f"{seconds:.1f} s" for seconds in waits))

    assert three.restarted_since(before) == set()
    found = three.audit()
    assert (found.rc, found.kinds("warning"), found.report["followed_nodes"]) == (0, set(), [W2.name])
    assert "only the control planes know w2" in "".join(found.summary)

    three.nodes.append(W2)
    taken_over = three.scale()
    assert (taken_over.rc, taken_over.report["restarted"], taken_over.report["followed_nodes"]) == (0, [], [])
    assert CP1.read("/etc/hosts").count(f"{W2.address} ") == 1

    # One control plane's guard goes, and the others keep their token.
    three.play("playbooks/uninstall.yml", "--limit=cp3")
    assert len(three.kubectl("get", *OBJECTS, OURS, "--output=name").split()) == 4
    assert three.play("playbooks/uninstall.yml").rc == 0
    assert three.kubectl("get", *OBJECTS, OURS, "--output=name") == ""
    assert nodes.each(guard.traces, three.nodes) == [[]] * 5


def test_following_outlasts_a_restart_and_a_revoked_token_and_overrides_nothing(one):
    (node,) = one.control_planes
    node.run("echo '192.0.2.9 worker-wiki' >>/etc/hosts")
    one.variables["etchosts_follow_nodes"] = ["worker-*"]
    # After a roll, the controller-manager can take minutes to lead again.
    node.run("kill -STOP $(pidof kube-controller-manager)")
    try:
        assert one.scale().rc == 0
    finally:
        node.run("kill -CONT $(pidof kube-controller-manager)")
    copy = "cat /proc/$(pidof kube-apiserver)/root/etc/hosts"

    make_up_nodes(one, **{"worker-1.example.test": "10.98.2.91", "worker-wiki": "10.98.2.92", "worker-2": "10.98.2.93"})
    wait_for("the apiserver's copy", lambda: "10.98.2.93 worker-2\n" in node.run(copy), timeout=30)
    assert [line for line in node.read("/etc/hosts").splitlines() if "worker-" in line] == [
        "192.0.2.9 worker-wiki",
        "10.98.2.93 worker-2",
    ]
    one.kubectl("delete", "node", "worker-1.example.test", "worker-wiki")

    revoked, pid = token_of(node), guard.pid(node)
    one.kubectl("delete", "secret", "--namespace=kube-system", OURS)
    node.run("kill -KILL $(pidof kube-apiserver); systemctl restart kubelet")
    wait_for("a 401", lambda: any("HTTP 401" in line for line in guard.journal(node)))
    one.cluster.wait_until_serving(node)
    one.kubectl("delete", "node", "worker-2")
    found = one.audit()
    assert (found.rc, found.kinds("error"), "worker-2" in node.read("/etc/hosts")) == (2, {"guard_no_access"}, True)

    assert one.scale().rc == 0
    assert (token_of(node) != revoked, guard.pid(node)) == (True, pid)
    wait_for("the line to leave the apiserver's copy", lambda: "worker-2" not in node.run(copy), timeout=30)
    assert one.scale().recap("changed") == set()

    dry = one.scale("--check", etchosts_follow_nodes=[])
    assert "ServiceAccount kube-system/kubehosts-guard is removed" in dry.findings("guard_changed")[0]["detail"]
    assert len(one.kubectl("get", *OBJECTS, OURS, "--output=name").split()) == 4
    assert one.scale(etchosts_follow_nodes=[]).rc == 0
    assert one.kubectl("get", *OBJECTS, OURS, "--output=name") == ""
    with pytest.raises(LabError, match="No such file"):
        token_of(node)
