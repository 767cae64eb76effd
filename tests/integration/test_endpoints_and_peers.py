"""What a control plane learns of the cluster's endpoint and of the other control planes."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import (
    endpoints,
    peers,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._system.processes import Process

from tests.support.tls_apiserver import apiserver, node, sign_in


@pytest.mark.parametrize(
    ("endpoint", "served"),
    [("192.0.2.1:{port}", True), ("192.0.2.1:1", False), ("192.0.2.2:{port}", False), ("127.0.0.1:{port}", False)],
)
def test_the_endpoint_is_served_here_only_on_this_nodes_address_and_this_port(
    serve, tmp_path, monkeypatch, endpoint, served
):
    monkeypatch.setattr(endpoints, "is_local", lambda address: address != "192.0.2.2")
    record = {"data": {}}
    port = serve(answers={"/api/v1/namespaces/kube-public/configmaps/cluster-info": [(200, record)]})
    record["data"]["kubeconfig"] = f"clusters:\n- cluster:\n    server: https://{endpoint.format(port=port)}\n"
    own = apiserver(port)

    assert bool(endpoints.served_endpoint(own, own.sign_in(str(tmp_path / "config")))) is served


def test_what_else_goes_by_name_is_found_in_the_flags_and_kubeadms_record(serve, tmp_path):
    record = {"data": {"ClusterConfiguration": "controlPlaneEndpoint: lb.test:6443\n"}}
    port = serve(answers={"/api/v1/namespaces/kube-system/configmaps/kubeadm-config": [(200, record)]})
    own = apiserver(port, "--etcd-servers=https://127.0.0.1:2379,https://localhost:2379")
    own.node.processes.append(
        Process(0, 0, "etcd", ("--initial-cluster=a=https://etcd-a:2380,b=https://[fd00::2]:2380",))
    )

    assert endpoints.uses_of_names(own, own.sign_in(str(tmp_path / "config"))) == [
        "etcd's members reach one another by name (etcd-a)",
        "the API's endpoint is a name (lb.test)",
    ]


def test_peers_are_the_labelled_nodes_and_the_endpoints(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(peers, "is_local", lambda address: address == "127.0.0.1")
    new, old = "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"
    nodes = [
        node("this", "127.0.0.1", new),
        node("known", "127.0.0.2", new),
        node("dead", "127.0.0.3", new, old),
        node("older", "127.0.0.4", old),
        node("demoted", "127.0.0.5", new),
        node("worker", "127.0.0.6"),
    ]
    serving = [{"ip": f"127.0.0.{number}"} for number in (1, 2, 4, 7, 8)]
    answers = {"/api/v1/namespaces/default/endpoints/kubernetes": [(200, {"subsets": [{"addresses": serving}]})]}
    port = serve(nodes=nodes, answers=answers)
    own = apiserver(port)
    own.advertised = "127.0.0.8"

    found = peers.discover(own, sign_in(tmp_path, port), [peers.Peer("cp2", "127.0.0.2")], ["demoted"])

    assert found == [("dead", "127.0.0.3"), ("older", "127.0.0.4"), ("an endpoint", "127.0.0.7")]
