"""The API client against a TLS server on loopback, for what the lab's cluster is too small or too healthy to show."""

import datetime
import http.server
import json
import os
import ssl
import subprocess
import sys
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import cluster_info
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.apiserver import Apiserver
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import Installation
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.distribution import UNKNOWN
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Client
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.kubeconfig import Credentials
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


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url, body = urlsplit(self.path), {}
        if url.path == "/api/v1/nodes":
            query = parse_qs(url.query)
            start = int(query.get("continue", ["0"])[0])
            end = start + int(query["limit"][0])
            body = {
                "items": [{"metadata": {"name": name}} for name in self.server.nodes[start:end]],
                "metadata": {"continue": str(end)} if end < len(self.server.nodes) else {},
            }
        elif "/silent" in url.path:
            self.server.closing.wait()
            return
        elif "/proxy/" in url.path:
            body = {"node": {"nodeName": url.path.split("/")[4]}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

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

    def start(name="kubernetes.default.svc", nodes=()):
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


def check_kubelets(folder, port, timeout):
    process = Process(os.getpid(), 0, "kube-apiserver", (f"--secure-port={port}",))
    query = cluster_info.Query(str(folder / "config"), kubelets=True, timeout=timeout)
    return cluster_info.ask(Apiserver(process, Installation(UNKNOWN, [])), query).nodes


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

    nodes = check_kubelets(tmp_path, serve(nodes=names), timeout=300)

    assert [node.name for node in nodes if node.status == "ok"] == names


def test_kubelets_that_the_time_did_not_cover_are_unchecked_not_fine(serve, tmp_path):
    nodes = check_kubelets(tmp_path, serve(nodes=[f"silent{number}" for number in range(100)]), timeout=4)

    assert [node.status for node in nodes] == ["unchecked"] * 100
