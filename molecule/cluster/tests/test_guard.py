"""The guard beside real pods and apiservers."""

import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPSConnection

import pytest

from tools.lab import coredns, guard, nodes, workloads
from tools.lab.base import LabError, wait_for
from tools.lab.cluster import APISERVER_PORT, CP1, W1, W2, W3, WA
from tools.lab.workloads import Pod

OBJECTS, OURS = guard.OBJECTS, guard.OURS
TABLE = "/api/v1/namespaces/kubehosts/configmaps/kubehosts-table"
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
    admin.kubectl("delete", *OBJECTS, OURS, "--wait=false")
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


def token_of(node, name="access.json"):
    return json.loads(node.read(f"{guard.FOLDER}/{name}"))["data"]["token"]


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


def rights(admin, token):
    """Return what the real API lets this token do beyond any other account, in each namespace that matters."""

    def listed(namespace, *who):
        text = admin.kubectl("auth", "can-i", "--list", f"--namespace={namespace}", *who)
        return {" ".join(line.split()) for line in text.splitlines()}

    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    user = admin.kubectl(
        "create", "--filename=-", "--output=jsonpath={.status.user.username}", stdin=json.dumps(review)
    )
    return {
        namespace: listed(namespace, f"--as={user}") - listed(namespace, "--as=system:serviceaccount:default:nobody")
        for namespace in ("default", "kubehosts", "kube-system")
    }


def status_for(admin, token, method, path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=CP1.read("/etc/kubernetes/pki/ca.crt"))
    with closing(HTTPSConnection(CP1.address, APISERVER_PORT, context=context, timeout=30)) as connection:
        body = json.dumps(admin.cluster.request("GET", path)) if method == "PUT" else None
        connection.request(method, path, body, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
        return connection.getresponse().status


def check_tokens(three, dns, output):
    reader, writer = token_of(W1, "access-table.json"), token_of(CP1)
    assert [token.rpartition(".")[2] in output for token in (reader, writer)] == [False, False]
    assert reader not in W1.run("journalctl --no-pager")
    reads = {"configmaps [] [kubehosts-table] [get list watch]"}
    assert rights(three, reader) == {"default": set(), "kubehosts": reads, "kube-system": set()}
    watches = "nodes [] [] [list watch]"
    assert rights(three, writer) == {
        "default": {watches},
        "kubehosts": {watches, "configmaps [] [kubehosts-table] [get update]"},
        "kube-system": {
            watches,
            *(f"configmaps [] [{name}] [get update]" for name in ("coredns", "kubehosts-coredns")),
            *(f"pods/status [] [{pod['metadata']['name']}] [patch]" for pod in dns.pods()),
        },
    }
    other = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
    requests = [("GET", TABLE), ("PUT", TABLE), ("DELETE", TABLE), ("GET", "/api/v1/nodes"), ("PUT", other)]
    requests += [("GET", f"/api/v1/namespaces/kubehosts/{kind}") for kind in ("configmaps", "secrets")]
    assert [status_for(three, reader, *one) for one in requests] == [200, 403, 403, 403, 403, 403, 403]
    assert [status_for(three, writer, *one) for one in requests] == [200, 200, 403, 200, 403, 403, 403]


def seconds_until(since, **conditions):
    """Wait for all at once, and say how long each took."""

    def wait(what):
        wait_for(what, conditions[what], timeout=150, interval=0.5)
        return f"{what.replace('_', ' ')} {time.monotonic() - since:.1f} s"

    with ThreadPoolExecutor() as pool:
        return ", ".join(pool.map(wait, conditions))


def resolves(node, name):
    return node.run(f"getent -s files hosts {name} || true").partition(" ")[0]


def test_every_node_and_pod_follows_a_worker_that_joins_and_leaves_with_nothing_run(three, measured):
    three.variables.update(etchosts_follow_nodes=["w?"], etchosts_follow_cluster=True, etchosts_coredns=True)
    members = list(three.nodes)
    with coredns.deployed(three.cluster) as dns:
        ordinary, on_host = three.start(Pod("ordinary", CP1, host_network=False), Pod("on-host", W1))
        first = three.scale("-vvv")
        assert (first.rc, first.kinds("warning")) == (0, set())
        check_tokens(three, dns, first.output + json.dumps(first.report))
        before = three.pids()

        def everywhere(address):
            return seconds_until(
                time.monotonic(),
                every_node=lambda: set(nodes.each(lambda node: resolves(node, W2.name), members)) == {address},
                host_network_pods=lambda: (
                    {on_host.resolve(W2.name), *map(in_apiserver, three.control_planes)} == {address}
                ),
                an_ordinary_pod=lambda: ordinary.resolve(f"{W2.name}.") == address,
            )

        def in_apiserver(node):
            return W2.address * (f"{W2.address} {W2.name}\n" in workloads.apiserver_hosts(node))

        with ThreadPoolExecutor() as pool:
            joining = pool.submit(three.cluster.join, W2)
            wait_for("the Node", lambda: three.cluster.request("GET", f"/api/v1/nodes/{W2.name}"), interval=0.1)
            measured(f"from the Node's appearing to its name: {everywhere(W2.address)}")
            joining.result()
        (pod,) = three.start(Pod("app", W2, host_network=False))
        assert {"hello" in three.kubectl("logs", pod.name, via=via) for via in three.control_planes} == {True}
        again = three.scale()
        assert (again.rc, again.kinds("warning"), again.recap("changed")) == (0, set(), set())
        assert (again.report["followed_nodes"], three.restarted_since(before)) == ([W2.name], set())

        nodes.remove(W2)
        three.kubectl("delete", "node", W2.name)
        measured(f"from the Node's deletion to no name: {everywhere('')}")


def test_a_node_that_was_off_or_left_out_catches_up_and_none_needs_the_api_for_a_repair(three, measured):
    three.variables.update(etchosts_follow_nodes=["worker-*"], etchosts_follow_cluster=True)
    assert three.scale().rc == 0
    assert status_for(three, token_of(W1, "access-table.json"), "GET", TABLE) == 200

    nodes.stop(W1)
    three.cluster.join(W2)
    three.nodes.append(W2)
    assert three.scale(etchosts_known_down=[W1.name]).rc == 0
    nodes.start(W1)
    measured(seconds_until(time.monotonic(), from_the_boot_to_the_new_name=lambda: resolves(W1, W2.name)))

    # Another worker is only listed, by a run on one node that finds one guard stopped.
    three.groups = {"kube_control_plane": three.control_planes, "kube_node": [W1, W2], "others": [W3]}
    three.variables["etchosts_hosts"] = "all"
    W2.run(f"systemctl stop {guard.UNIT}")
    limited = three.scale("--limit", W1.name)
    assert limited.findings("node_has_followed")[0]["nodes"] == [node.name for node in three.control_planes]
    assert (limited.findings("left_out")[0]["nodes"], resolves(CP1, W3.name)) == ([W2.name], W3.address)
    three.kubectl("delete", "configmap", "--namespace=kubehosts", "kubehosts-table")
    found = three.audit()
    assert "is missing" in found.findings("table_not_stored")[0]["detail"]
    assert {node for one in found.findings("node_behind") for node in one["nodes"]} == {one.name for one in three.nodes}
    assert three.scale().rc == 0

    make_up_nodes(three, **{"worker-9": "10.98.0.99"})
    guard.wait_for_text(W1, "worker-9")
    good = W1.read("/etc/hosts").partition("# BEGIN")[2]
    nodes.each(
        lambda node: node.run("systemctl stop kubelet; kill -KILL $(pidof kube-apiserver)"), three.control_planes
    )
    try:
        W1.run(f": >/etc/hosts; systemctl restart {guard.UNIT}")
        wait_for("the repair", lambda: W1.read("/etc/hosts").endswith(good), timeout=30)
    finally:
        nodes.each(lambda node: node.run("systemctl start kubelet"), three.control_planes)
    three.cluster.wait_until_serving(*three.control_planes)
    three.kubectl("delete", "node", "worker-9")
    guard.wait_for_text(W1, "worker-9", present=False)

    # One control plane's guard goes, and the others keep their tokens.
    objects = three.kubectl("get", *OBJECTS, OURS, "--output=name")
    three.play("playbooks/uninstall.yml", "--limit=cp3")
    assert three.kubectl("get", *OBJECTS, OURS, "--output=name") == objects
    assert three.play("playbooks/uninstall.yml").rc == 0
    # The namespace takes a controller-manager, which has just lost its apiservers.
    assert set(three.kubectl("get", *OBJECTS, OURS, "--output=name").split()) <= {"namespace/kubehosts"}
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
