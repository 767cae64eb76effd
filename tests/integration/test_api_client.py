"""The API client against a TLS server on loopback, for what the lab's cluster is too small or too healthy to show."""

import datetime
import http.server
import json
import os
import ssl
import subprocess
import sys
import threading
import time
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import (
    cluster_info,
    endpoints,
    kubelet_check,
    peers,
    readiness,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.apiserver import Apiserver
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import Installation
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import UNKNOWN
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Client
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.kubeconfig import Credentials
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.nodes import list_nodes
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import processes
from ansible_collections.kubehosts.cluster.plugins.module_utils._system.processes import Process
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tools.run_module import COLLECTIONS

PEM = serialization.Encoding.PEM


def issue(folder, name, authority=None):
    """Write NAME.crt and NAME.key. With no authority, the certificate is one."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    issuer, signer = authority or (subject, key)
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.BasicConstraints(ca=authority is None, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(signer, hashes.SHA256())
    )
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(PEM))
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / f"{name}.key").write_bytes(private)
    return subject, key


def node(name, address=None, *labels):
    addresses = [{"type": "Hostname", "address": name}, *[{"type": "InternalIP", "address": address}] * bool(address)]
    return {"metadata": {"name": name, "labels": labels}, "status": {"addresses": addresses}}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if "/silent" in url.path:
            self.server.closing.wait()
            return
        # The last of a path's answers is given from then on.
        answers = self.server.answers.get(url.path) or [(200, self.usual(url))]
        status, body = answers.pop(0) if len(answers) > 1 else answers[0]
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", body)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def usual(self, url):
        if "/proxy/" in url.path:
            return {"node": {"nodeName": url.path.split("/")[4]}}
        if url.path != "/api/v1/nodes":
            return {}
        query = parse_qs(url.query)
        nodes = [one for one in self.server.nodes if {*query.get("labelSelector", ())} <= {*one["metadata"]["labels"]}]
        start = int(query.get("continue", ["0"])[0])
        end = start + int(query["limit"][0])
        return {"items": nodes[start:end], "metadata": {"continue": str(end)} if end < len(nodes) else {}}

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


@pytest.fixture
def serve(tmp_path):
    """serve(name) starts a server that has a certificate for that name, and wants one from its clients."""
    authority = issue(tmp_path, "ca")
    issue(tmp_path, "admin", authority)
    config = {
        "clusters": [{"cluster": {"certificate-authority": "ca.crt"}}],
        "users": [{"user": {"client-certificate": "admin.crt", "client-key": "admin.key"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    server = Server(("127.0.0.1", 0), Handler)
    server.closing = threading.Event()

    def start(name="kubernetes.default.svc", nodes=(), answers=()):
        server.answers = dict(answers)
        issue(tmp_path, name, authority)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / f"{name}.crt", tmp_path / f"{name}.key")
        context.load_verify_locations(tmp_path / "ca.crt")
        context.verify_mode = ssl.CERT_REQUIRED
        server.socket, server.nodes = context.wrap_socket(server.socket, server_side=True), list(nodes)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        return server.server_address[1]

    yield start
    server.closing.set()
    server.shutdown()
    server.server_close()


def apiserver(port, *flags, distribution=UNKNOWN):
    process = Process(os.getpid(), 0, "kube-apiserver", (f"--secure-port={port}", *flags))
    return Apiserver(process, Installation(distribution, []))


def sign_in(folder, port):
    return apiserver(port).sign_in(str(folder / "config")).api


def ask(folder, port, **query):
    return cluster_info.ask(apiserver(port), cluster_info.Query(str(folder / "config"), **query))


def check_kubelets(folder, port, timeout=60):
    return ask(folder, port, kubelets=True, timeout=timeout).nodes


def test_the_nodes_python_signs_in_with_no_proxy_and_no_file(serve, tmp_path):
    script = f"""
import resource
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import client as _api
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig as _kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import cluster_info
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import restart
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(_api.Client(_kubeconfig.load("config")).get("127.0.0.1", {serve()}, "/readyz", 30).status)
"""
    python = os.environ.get("KUBEHOSTS_NODE_PYTHON") or sys.executable
    env = {**os.environ, "PYTHONPATH": str(COLLECTIONS), "https_proxy": "http://127.0.0.1:1", "no_proxy": ""}

    assert subprocess.check_output([python, "-S", "-B", "-c", script], cwd=tmp_path, env=env, text=True) == "200\n"


@pytest.mark.parametrize(("name", "authority"), [("kubernetes.default.svc", "other"), ("some-kubelet", "ca")])
def test_only_an_apiserver_of_this_cluster_is_trusted(serve, tmp_path, name, authority):
    issue(tmp_path, "other")
    files = (tmp_path / file for file in (f"{authority}.crt", "admin.crt", "admin.key"))
    client = Client(Credentials("", *(file.read_bytes() for file in files)))

    answer = client.get("127.0.0.1", serve(name), "/readyz", 30)

    assert (answer.status, answer.distrusted) == (0, True)


def test_every_page_of_nodes_is_checked(serve, tmp_path):
    names = [f"w{number}" for number in range(260)]

    nodes = check_kubelets(tmp_path, serve(nodes=map(node, names)), timeout=300)

    assert [one.name for one in nodes if one.status == "ok"] == names


def test_kubelets_that_the_time_did_not_cover_are_unchecked_not_fine(serve, tmp_path):
    nodes = check_kubelets(tmp_path, serve(nodes=[node(f"silent{number}") for number in range(100)]), timeout=4)

    assert [one.status for one in nodes] == ["unchecked"] * 100


def test_the_time_for_kubelets_grows_with_the_cluster(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_info, "_SECONDS_BESIDES_KUBELETS", 3)
    monkeypatch.setattr(kubelet_check, "_THREADS", 1)
    usual = Handler.usual
    # Together, these kubelets take longer than the time that does not depend on their number.
    monkeypatch.setattr(
        Handler, "usual", lambda self, url: time.sleep(0.1 * ("/proxy/" in url.path)) or usual(self, url)
    )

    nodes = check_kubelets(tmp_path, serve(nodes=[node(f"w{number}") for number in range(40)]), timeout=None)

    assert [one.status for one in nodes] == ["ok"] * 40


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


SUMMARY = "/api/v1/nodes/w1/proxy/stats/summary"
FORBIDDEN = (403, {"kind": "Status", "message": "forbidden"})


def test_a_busy_apiserver_is_asked_again(serve, tmp_path):
    answers = {
        "/readyz": [(429, "0"), (200, "ok")],
        "/api/v1/nodes": [(429, "1"), (200, {"items": [node("w1")]})],
        SUMMARY: [(429, "0"), (429, "0"), (200, {"node": {"nodeName": "w1"}})],
    }

    assert [one.status for one in check_kubelets(tmp_path, serve(answers=answers))] == ["ok"]


def test_but_not_after_the_time_allowed(serve, tmp_path):
    info = ask(tmp_path, serve(answers={"/api/v1/nodes": [(429, "3600")]}), kubelets=True)

    assert not info.available
    assert "HTTP 429" in info.reason


def test_a_kubelet_with_no_summary_is_known_by_its_metrics(serve, tmp_path):
    answers = {
        SUMMARY: [(500, "Internal Error: failed to list pod stats")],
        "/api/v1/nodes/w1/proxy/metrics": [(200, 'kubelet_node_name{node="w2"} 1\n')],
    }

    (found,) = check_kubelets(tmp_path, serve(nodes=[node("w1")], answers=answers))

    assert (found.status, found.answered_by) == ("wrong_node", "w2")


@pytest.mark.parametrize(
    ("seen", "wanted", "stale"),
    [
        ({"127.0.0.21"}, set(), True),
        ({"127.0.0.21", "fd00::21"}, {"127.0.0.21", "fd00::21"}, True),
        ({"127.0.0.21", "127.0.0.22"}, {"127.0.0.21"}, False),
        ({"127.0.0.22"}, {"127.0.0.22"}, False),
        (set(), {"127.0.0.21"}, False),
    ],
)
def test_a_connection_is_stale_only_if_a_new_one_would_be_right(serve, tmp_path, seen, wanted, stale):
    nodes = [node("w1", "127.0.0.21"), node("w2", "127.0.0.22")]
    api = sign_in(tmp_path, serve(nodes=nodes, answers={SUMMARY: [(200, {"node": {"nodeName": "w2"}})]}))
    names = kubelet_check.Names({"w1": seen}, {"w1": wanted})

    first, second = kubelet_check.check_kubelets(api, list_nodes(api, 60), ["Hostname"], names, 60)

    assert (first.status, first.stale_connection, second.status) == ("wrong_node", stale, "ok")


@pytest.mark.parametrize("given", [True, False])
def test_a_kubeconfig_with_only_a_credential_plugin_is_passed_over(serve, tmp_path, given):
    plugin = tmp_path / "plugin"
    config = json.loads((tmp_path / "config").read_text())
    plugin.write_text(json.dumps({**config, "users": [{"user": {"exec": {"command": "kubelogin"}}}]}))
    distribution = UNKNOWN._replace(name="some", kubeconfigs=(str(plugin), str(tmp_path / "config")))

    access = apiserver(serve(), distribution=distribution).sign_in(str(plugin) if given else None)

    assert access.api.readiness() == ""
    assert access.notes == [
        f"{plugin} is not usable: it has no client certificate and no token, and credential plugins are not run. "
        f"{tmp_path}/config is used instead."
    ]


def test_credentials_for_services_alone_still_give_those(serve, tmp_path):
    service = (200, {"spec": {"clusterIP": "192.0.2.5"}})
    port = serve(answers={"/api/v1/nodes": [FORBIDDEN], "/api/v1/namespaces/a/services/b": [service]})

    info = ask(tmp_path, port, nodes=True, services=[cluster_info.Service("a", "b")])

    assert (info.available, info.services[0].cluster_ips, len(info.notes)) == (True, ["192.0.2.5"], 1)
    assert not ask(tmp_path, port, nodes=True).available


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


def test_a_kubelets_certificate_names_its_node(tmp_path):
    issue(tmp_path, "system:node:ip-1.internal", issue(tmp_path, "ca"))
    certificates = [(tmp_path / f"{name}.crt").read_bytes() for name in ("system:node:ip-1.internal", "ca")]

    assert [kubeconfig.Credentials("", b"", one).node_name() for one in certificates] == ["ip-1.internal", ""]


def pod(name, ready="True", since="before", phase="Running", reason="", **container):
    condition = {"type": "Ready", "status": ready, "lastTransitionTime": since}
    return {
        "metadata": {"uid": name, "namespace": "default", "name": name},
        "spec": {"containers": [container]},
        "status": {"phase": phase, "reason": reason, "conditions": [condition]},
    }


def watch(folder, serve, *lists, version="v1.34.3"):
    lease = [(200, {"spec": {"renewTime": f"{year}-01-01T00:00:00.000000Z"}}) for year in (1969, 2000)]
    answers = {
        "/api/v1/pods": [(200, {"items": pods}) for pods in lists],
        "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/w1": lease,
        "/api/v1/nodes/w1": [(200, {"status": {"nodeInfo": {"kubeletVersion": version}}})],
    }
    return readiness.ReadyPods(sign_in(folder, serve(answers=answers)), "w1"), answers["/api/v1/pods"]


@pytest.fixture
def clock(monkeypatch):
    """The waits' own clock, which moves only when they sleep."""
    now = [0.0]
    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=lambda seconds: now.insert(0, now[0] + seconds))
    for module in (readiness, processes):
        monkeypatch.setattr(module, "time", SimpleNamespace(**{**vars(time), **vars(clock)}))
    return clock


READINESS, STARTUP = ({kind: {"periodSeconds": 1}} for kind in ("readinessProbe", "startupProbe"))
OLD, RESET = pod("late", **READINESS), pod("late", since="now", **READINESS)


@pytest.mark.parametrize("version", ["v1.34.3", "v1.9.11", "v1.30.2+k3s1", ""])
@pytest.mark.parametrize("beside", [[], [pod("early", since="now", **READINESS)]], ids=["alone", "beside another"])
def test_the_old_kubelets_ready_does_not_count_however_long_it_stays(serve, tmp_path, clock, version, beside):
    broken = pod("late", "False", "now", **READINESS)
    lists = [OLD, pod("early", **READINESS)], *[[OLD, *beside]] * 20, [broken, *beside]
    pods, _ = watch(tmp_path, serve, *lists, version=version)

    with pytest.raises(Error, match="within 15 s: default/late"):
        pods.await_new_kubelet(0, timeout=15)


def test_a_startup_probe_has_a_period_from_the_new_kubelets_first_reset(serve, tmp_path, clock):
    fine, broken = pod("starts", **STARTUP), pod("starts", "False", "now", **STARTUP)
    pods, _ = watch(tmp_path, serve, *[[OLD, fine]] * 20, *[[RESET, fine]] * 4, [RESET, broken])

    with pytest.raises(Error, match="within 20 s: default/starts"):
        pods.await_new_kubelet(0, timeout=20)


@pytest.mark.parametrize(
    ("version", "after", "waited"),
    [("v1.34.3", RESET, 4.5), ("v1.35.0", OLD, 4.5), ("v1.34.3", OLD, 15)],
    ids=["reset", "kept, as this version does", "never reset"],
)
def test_a_pod_that_is_ready_holds_up_a_restart_only_while_a_reset_may_come(
    serve, tmp_path, clock, version, after, waited
):
    pods, _ = watch(tmp_path, serve, [OLD], [after], version=version)

    pods.await_new_kubelet(0, timeout=15)

    assert clock.monotonic() == waited


def test_only_pods_that_were_ready_and_should_be_again_are_named(serve, tmp_path):
    before = [*map(pod, ("stuck", "refused", "finished", "deleted", "fine")), pod("never", "False")]
    after = [
        pod("stuck", "False"),
        pod("refused", "False", phase="Failed", reason="NodeAffinity"),
        pod("finished", "False", phase="Succeeded"),
        pod("fine"),
        pod("never", "False"),
        pod("new", "False"),
    ]
    pods, _ = watch(tmp_path, serve, before, after)

    with pytest.raises(Error, match=r"within 0.1 s: default/refused, default/stuck\. See"):
        pods.await_new_kubelet(0, timeout=0.1)
