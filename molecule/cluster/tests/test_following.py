"""Guards that follow the cluster's table, on the real API."""

import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPSConnection

from tools.lab import coredns, guard, nodes, workloads
from tools.lab.base import wait_for
from tools.lab.cluster import APISERVER_PORT, CP1, W1, W2, W3
from tools.lab.observe import resolves, seconds_until
from tools.lab.workloads import Pod

OBJECTS, OURS = guard.OBJECTS, guard.OURS
TABLE = "/api/v1/namespaces/kubehosts/configmaps/kubehosts-table"
NAMESPACES = ("default", "kubehosts", "kube-system")
NOBODY = "--as=system:serviceaccount:default:nobody"
READS_TABLE = "configmaps [] [kubehosts-table] [get list watch]"


def listed_rights(admin, namespace, *who):
    text = admin.kubectl("auth", "can-i", "--list", f"--namespace={namespace}", *who)
    return {" ".join(line.split()) for line in text.splitlines()}


def rights(admin, token):
    """Return what the real API lets this token do beyond any other account, in each namespace that matters."""
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    user = admin.kubectl(
        "create", "--filename=-", "--output=jsonpath={.status.user.username}", stdin=json.dumps(review)
    )
    return {
        namespace: listed_rights(admin, namespace, f"--as={user}") - listed_rights(admin, namespace, NOBODY)
        for namespace in NAMESPACES
    }


def status_for(admin, token, method, path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=CP1.read("/etc/kubernetes/pki/ca.crt"))
    with closing(HTTPSConnection(CP1.address, APISERVER_PORT, context=context, timeout=30)) as connection:
        body = json.dumps(admin.cluster.request("GET", path)) if method == "PUT" else None
        connection.request(method, path, body, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
        return connection.getresponse().status


def statuses_for_kubelet(node, requests):
    """Send the requests from the node, with nothing but its kubelet's certificate."""
    script = f"""
import http.client, ssl
context = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
context.load_cert_chain("/var/lib/kubelet/pki/kubelet-client-current.pem")
for method, path in {requests!r}:
    connection = http.client.HTTPSConnection("{CP1.address}", {APISERVER_PORT}, context=context)
    connection.request(method, path, "{{}}", {{"Content-Type": "application/json"}})
    print(connection.getresponse().status)
"""
    return list(map(int, node.run("python3", stdin=script).split()))


def kubelets_rights(admin):
    """Return all that roles give to the group of kubelets. The Node authorizer gives the rest, and lists nothing."""
    who = ("--as=nobody", "--as-group=system:authenticated")
    return {
        namespace: listed_rights(admin, namespace, *who, "--as-group=system:nodes")
        - listed_rights(admin, namespace, *who)
        for namespace in NAMESPACES
    }


def check_rights(three, dns, output):
    writer = guard.token(CP1)
    assert writer.rpartition(".")[2] not in output
    assert (guard.files_with_tokens(W1), guard.files_with_tokens(CP1)) == ([], [f"{guard.FOLDER}/access.json"])
    watches = "nodes [] [] [list watch]"
    assert rights(three, writer) == {
        "default": {watches},
        "kubehosts": {watches, "configmaps [] [kubehosts-table] [get list watch update]"},
        "kube-system": {
            watches,
            *(f"configmaps [] [{name}] [get update]" for name in ("coredns", "kubehosts-coredns")),
            *(f"pods/status [] [{pod['metadata']['name']}] [patch]" for pod in dns.pods()),
        },
    }
    other = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
    requests = [("GET", TABLE), ("PUT", TABLE), ("DELETE", TABLE), ("PUT", other)]
    requests += [("GET", f"/api/v1/namespaces/kubehosts/{kind}") for kind in ("configmaps", "secrets")]
    assert statuses_for_kubelet(W1, requests) == [200, 403, 403, 403, 403, 403]
    assert [status_for(three, writer, *one) for one in requests] == [200, 200, 403, 403, 403, 403]


def test_every_node_and_pod_follows_a_worker_that_joins_and_leaves_with_nothing_run(three, measured):
    three.variables.update(etchosts_follow_nodes=["w?"], etchosts_follow_cluster=True, etchosts_coredns=True)
    members = list(three.nodes)
    with coredns.deployed(three.cluster) as dns:
        ordinary, on_host = three.start(Pod("ordinary", CP1, host_network=False), Pod("on-host", W1))
        kubelets_had = kubelets_rights(three)
        first = three.scale("-vvv")
        assert (first.rc, first.kinds("warning")) == (0, set())
        check_rights(three, dns, first.output + json.dumps(first.report))
        gained = {namespace: now - kubelets_had[namespace] for namespace, now in kubelets_rights(three).items()}
        assert gained == {"default": set(), "kubehosts": {READS_TABLE}, "kube-system": set()}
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
    assert {node for one in found.findings("node_behind") for node in one["nodes"]} == {"cp1", "cp2", "cp3", "w1"}
    assert found.findings("guard_stopped")[0]["nodes"] == [W2.name]
    assert three.scale().rc == 0

    three.make_up_nodes(**{"worker-9": "10.98.0.99"})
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
