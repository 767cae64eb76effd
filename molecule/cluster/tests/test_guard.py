"""The guard beside real pods and apiservers."""

import time

import pytest

from tools.lab import guard, nodes
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import WA
from tools.lab.workloads import Pod

OBJECTS, OURS = guard.OBJECTS, guard.OURS
NODE_FILE = ({"hostPath": {"path": "/etc/hosts", "type": "File"}}, {"mountPath": "/etc/hosts"})
DAMAGE = {
    "emptied": ": >/etc/hosts",
    "overwritten": "cat /root/old-hosts >/etc/hosts",
    "renamed": "cp /root/old-hosts /etc/hosts.tmp; mv /etc/hosts.tmp /etc/hosts",
    "deleted": "rm /etc/hosts",
}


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

    one.make_up_nodes(**{"worker-1.example.test": "10.98.2.91", "worker-wiki": "10.98.2.92", "worker-2": "10.98.2.93"})
    wait_for("the apiserver's copy", lambda: "10.98.2.93 worker-2\n" in node.run(copy), timeout=30)
    assert [line for line in node.read("/etc/hosts").splitlines() if "worker-" in line] == [
        "192.0.2.9 worker-wiki",
        "10.98.2.93 worker-2",
    ]
    one.kubectl("delete", "node", "worker-1.example.test", "worker-wiki")

    revoked, pid = guard.token(node), guard.pid(node)
    one.kubectl("delete", "secret", "--namespace=kube-system", OURS)
    node.run("kill -KILL $(pidof kube-apiserver); systemctl restart kubelet")
    wait_for("a 401", lambda: any("HTTP 401" in line for line in guard.journal(node)))
    one.cluster.wait_until_serving(node)
    one.kubectl("delete", "node", "worker-2")
    found = one.audit()
    assert (found.rc, found.kinds("error"), "worker-2" in node.read("/etc/hosts")) == (2, {"guard_no_access"}, True)

    renewal = one.scale()
    assert (renewal.rc, renewal.recap("changed")) == (0, {node.name})
    assert any("the guard is given its token" in line for line in renewal.summary)
    assert (guard.token(node) != revoked, guard.pid(node)) == (True, pid)
    wait_for("the line to leave the apiserver's copy", lambda: "worker-2" not in node.run(copy), timeout=30)
    assert one.scale().recap("changed") == set()

    dry = one.scale("--check", etchosts_follow_nodes=[])
    assert "ServiceAccount kube-system/kubehosts-guard is removed" in dry.findings("guard_changed")[0]["detail"]
    assert len(one.kubectl("get", *OBJECTS, OURS, "--output=name").split()) == 4
    assert one.scale(etchosts_follow_nodes=[]).rc == 0
    assert one.kubectl("get", *OBJECTS, OURS, "--output=name") == ""
    with pytest.raises(LabError, match="No such file"):
        guard.token(node)
